//! Who is signed in, signing out, and changing one's password.

use leptos::prelude::*;
use wolfcheck_shared::{accounts::PasswordChange, team::SHORTEST_PASSWORD};

use crate::{
    api,
    app::Session,
    components::forms::{button, input, note, on_submit},
    task::Task,
};

pub fn section() -> AnyView {
    let (session, task): (Session, _) = (expect_context(), Task::default());
    let sign_out = move || task.run("Signing out…", api::sign_out(), move |()| session.member.set(None));
    view! {
        <section id="account" class="card stack">
            <div class="row apart">
                <p>"Signed in as " <strong>{move || session.name()}</strong></p>
                {button("Sign out", sign_out)}
            </div>
            {task.status()}
            <details><summary>"Change your password"</summary>{password_form(session)}</details>
        </section>
    }
    .into_any()
}

fn password_form(session: Session) -> AnyView {
    let (task, is_changed) = (Task::default(), RwSignal::new(false));
    let [current, new] = [(); 2].map(|()| RwSignal::new(String::new()));
    let submit = on_submit(move || {
        is_changed.set(false);
        let change = PasswordChange { current_password: current.get(), new_password: new.get() };
        task.run("Changing your password…", api::change_password(change), move |_| {
            current.set(String::new());
            new.set(String::new());
            is_changed.set(true);
        });
    });
    view! {
        <form class="stack" on:submit=submit>
            // It tells a password manager which account this is.
            <input type="text" autocomplete="username" hidden prop:value=move || session.name().unwrap_or_default() />
            <div class="row bottom">
                {input("Current password", "password", "current-password", current)}
                {input("New password", "password", "new-password", new)}
                <button type="submit">"Change password"</button>
            </div>
            {note(format!("A password has at least {SHORTEST_PASSWORD} characters. Changing it signs you out in every other browser. Your API tokens keep working."))}
            {task.status()}
            <p class="optional" role="status">{move || is_changed.get().then_some("Your password has been changed.")}</p>
        </form>
    }
    .into_any()
}
