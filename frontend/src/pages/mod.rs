mod attack;
mod check;

use leptos::prelude::*;

pub use self::{attack::AttackPage, check::CheckPage};

fn set_title(page: &str) {
    document().set_title(&format!("{page} · Wolfcheck"));
}

#[component]
pub fn MissingPage() -> impl IntoView {
    set_title("Not found");
    view! {
        <div class="page narrow">
            <h1>"There is no page here"</h1>
            <p>"You can " <a href="/">"check an article"</a> " or " <a href="/attack">"attack one"</a> "."</p>
        </div>
    }
}
