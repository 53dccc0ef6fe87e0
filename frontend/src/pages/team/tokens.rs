//! The signed-in member's API tokens.

use leptos::prelude::*;
use wolfcheck_shared::team::{Secret, Token};

use super::{day, shown_once};
use crate::{
    api,
    components::{
        confirmed,
        forms::{input, on_submit},
    },
    remote::Remote,
    task::Task,
};

pub fn section() -> AnyView {
    let (tokens, task) = (Remote::new(|| Some(api::tokens())), Task::default());
    let (purpose, new_token) = (RwSignal::new(String::new()), RwSignal::new(None::<String>));
    let create = on_submit(move || {
        task.run("Making a token…", api::create_token(purpose.get()), move |Secret { secret }| {
            new_token.set(Some(secret));
            purpose.set(String::new());
            tokens.reload();
        })
    });
    let row = move |Token { id, name, created }: Token| {
        let revoke = Callback::new(move |task: Task| {
            task.run("Revoking…", api::revoke_token(id.clone()), move |_| tokens.reload())
        });
        let details = format!("made {}", day(&created));
        view! {
            <div class="row apart entry">
                <p>{name} " " <span class="note">{details}</span></p>
                {confirmed("Revoke", revoke)}
            </div>
        }
    };
    view! {
        <section id="tokens" class="card stack">
            <h2>"API tokens"</h2>
            <p class="note">"A token has your rights. A script sends it as " <code>"Authorization: Bearer TOKEN"</code> "."</p>
            <form class="row bottom" on:submit=create>
                {input("What it is for", "text", "token-name", purpose)}
                <button type="submit">"Make a token"</button>
            </form>
            {task.status()}
            {move || new_token.get().map(shown_once)}
            {tokens.problem()}
            {move || tokens.value().map(|list| list.tokens.into_iter().map(row).collect_view())}
        </section>
    }
    .into_any()
}
