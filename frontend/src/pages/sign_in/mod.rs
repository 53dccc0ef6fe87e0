//! Signing in with a password, or from a set-up, invitation or reset link.

mod again;
mod links;

use leptos::prelude::*;
use leptos_router::hooks::use_navigate;
use wolfcheck_shared::{
    accounts::PasswordReset,
    team::{Credentials, NewAccount, SHORTEST_PASSWORD},
};

pub use self::again::SignInAgain;
use crate::{
    api,
    app::Session,
    components::forms::{heading, input, on_submit},
    task::Task,
};

/// The page, or the sign-in form in its place.
pub fn for_members(page: fn() -> AnyView) -> AnyView {
    let session: Session = expect_context();
    // Another member starts with a fresh page.
    let name = Memo::new(move |_| session.member.value().map(|member| member.map(|member| member.name)));
    let shown = move || {
        name.get().map(|name| untrack(if name.is_some() { page } else { || SignInPage().into_any() }))
    };
    shown.into_any()
}

#[component]
fn SignInPage() -> impl IntoView {
    let (session, task): (Session, _) = (expect_context(), Task::default());
    let sign_in = move |credentials| {
        task.run("Signing in…", api::sign_in(credentials), move |member| session.member.set(Some(member)))
    };
    view! {
        <div class="page slim">
            {heading("Sign in", "Team members train, compare and promote detectors.")}
            {credentials_form("Sign in", "current-password", task, sign_in)}
            <p class="note">"No account? Ask an administrator for an invitation. The link for the first account is printed when the server starts."</p>
            <p class="note">"Forgot your password? An administrator can reset it on the Team page, and so can " <code>"wolfcheck reset-password"</code> " on the server."</p>
        </div>
    }
}

#[component]
pub fn JoinPage() -> impl IntoView {
    let (session, task, navigate): (Session, _, _) = (expect_context(), Task::default(), use_navigate());
    let join = move |credentials| {
        let navigate = navigate.clone();
        let request = api::create_account(NewAccount { invitation: link_secret(), credentials });
        task.run("Creating your account…", request, move |member| {
            session.member.set(Some(member));
            navigate("/datasets", Default::default());
        });
    };
    view! {
        <div class="page slim">
            {heading("Create your account", "This link works once.")}
            {credentials_form("Create account", "new-password", task, join)}
            <p class="note">{format!("A password has at least {SHORTEST_PASSWORD} characters.")}</p>
        </div>
    }
}

#[component]
pub fn ResetPage() -> impl IntoView {
    let (session, task, navigate): (Session, _, _) = (expect_context(), Task::default(), use_navigate());
    let password = RwSignal::new(String::new());
    let submit = on_submit(move || {
        let navigate = navigate.clone();
        let request =
            api::finish_reset(PasswordReset { secret: link_secret(), new_password: password.get() });
        task.run("Setting your password…", request, move |member| {
            session.member.set(Some(member));
            navigate("/team", Default::default());
        });
    });
    view! {
        <div class="page slim">
            {heading("Choose a new password", "This link works once.")}
            <form class="card stack" on:submit=submit>
                {input("New password", "password", "new-password", password)}
                <button class="primary" type="submit">"Set password and sign in"</button>
                {task.status()}
            </form>
            <p class="note">{format!("A password has at least {SHORTEST_PASSWORD} characters.")}</p>
        </div>
    }
}

/// It follows a #, so that it reaches no server's log.
fn link_secret() -> String {
    window().location().hash().unwrap_or_default().replace('#', "")
}

fn credentials_form(
    action: &'static str,
    password_kind: &'static str,
    task: Task,
    submit: impl Fn(Credentials) + 'static,
) -> AnyView {
    let [name, password] = [(); 2].map(|()| RwSignal::new(String::new()));
    let submit = on_submit(move || submit(Credentials { name: name.get(), password: password.get() }));
    view! {
        <form class="card stack" on:submit=submit>
            {input("Name", "text", "username", name)}
            {input("Password", "password", password_kind, password)}
            <button class="primary" type="submit">{action}</button>
            {task.status()}
        </form>
    }
    .into_any()
}
