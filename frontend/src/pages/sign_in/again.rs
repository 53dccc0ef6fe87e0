//! A bar that asks for the password when the session has ended. The page below it stays as it is.

use leptos::{ev, html::Input, prelude::*, task::spawn_local};
use wolfcheck_shared::team::{Credentials, Member};

use super::links::guard_file_links;
use crate::{
    api,
    app::Session,
    components::forms::{button, on_submit},
    ended_session::{drop_requests, has_ended, resume_requests},
    task::Task,
};

#[component]
pub fn SignInAgain() -> impl IntoView {
    let session: Session = expect_context();
    guard_file_links();
    Effect::new(move || {
        if has_ended() && !session.is_signed_in() {
            drop_requests();
        }
    });
    view! { <Show when=move || has_ended() && session.is_signed_in()>{bar(session)}</Show> }
}

fn bar(session: Session) -> AnyView {
    let (task, password, field) = (Task::default(), RwSignal::new(String::new()), NodeRef::<Input>::new());
    let name = untrack(|| session.name()).unwrap_or_default();
    let credentials = Credentials { name: name.clone(), password: String::new() };
    let submit = on_submit(move || {
        let request = api::sign_in(Credentials { password: password.get(), ..credentials.clone() });
        task.run("Signing in…", request, move |member| go_on(session, member));
    });
    // The member may have signed in, or opened a reset link, in another tab.
    let listener = window_event_listener(ev::focus, move |_| {
        spawn_local(async move {
            if let Some(member) = api::member().await {
                go_on(session, member);
            }
        })
    });
    on_cleanup(move || listener.remove());
    field.on_load(|field| {
        // A request in the background must not take the keys from someone who is typing.
        let focused = document().active_element().map(|element| element.tag_name());
        if !matches!(focused.as_deref(), Some("INPUT" | "TEXTAREA")) {
            let _ = field.focus();
        }
    });
    let words =
        format!("Your session has ended. Sign in again as {name} to go on. Nothing on this page is lost.");
    view! {
        <form id="sign-in-again" class="card stack" on:submit=submit>
            <p role="alert">{words}</p>
            <input type="text" autocomplete="username" hidden prop:value=name />
            <div class="row bottom">
                <label class="field">"Password" <input type="password" autocomplete="current-password" node_ref=field bind:value=password /></label>
                <button class="primary" type="submit">"Sign in and go on"</button>
                {button("Stay signed out", move || session.member.set(None))}
            </div>
            {task.status()}
        </form>
    }
    .into_any()
}

fn go_on(session: Session, member: Member) {
    let before = untrack(|| session.member.value()).flatten();
    if before.as_ref().is_some_and(|before| before.name == member.name) {
        resume_requests();
    } else {
        drop_requests();
    }
    // Parts of a page are drawn again when this is set, and would lose what is typed in them.
    if before.as_ref() != Some(&member) {
        session.member.set(Some(member));
    }
}
