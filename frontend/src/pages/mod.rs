//! One module for each page.

mod attack;
mod check;
mod datasets;
mod detectors;
mod evaluate;
mod fact_checks;
mod job;
mod many;
mod reviews;
mod sign_in;
mod storage;
mod team;
mod train;

use leptos::prelude::*;

pub use self::{
    attack::{AttackPage, EmbeddedAttack, GalleryPage},
    check::CheckPage,
    datasets::DatasetsPage,
    detectors::DetectorsPage,
    evaluate::EvaluatePage,
    fact_checks::FactChecksPage,
    job::JobPage,
    many::ManyPage,
    reviews::ReviewsPage,
    sign_in::{JoinPage, ResetPage, SignInAgain, for_members},
    storage::StoragePage,
    team::{AuditLogPage, TeamPage},
    train::TrainPage,
};

pub fn set_title(page: &str) {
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
