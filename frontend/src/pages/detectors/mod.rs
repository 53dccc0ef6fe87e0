//! The Detectors page: cards, the gate, promotions, exports and imports.

mod card;
mod comparison;
mod gate;
mod history;
mod live;

use leptos::prelude::*;
use leptos_router::hooks::use_query_map;

use self::{card::DetectorCard, history::history, live::live_notice};
use crate::{
    api,
    app::Session,
    components::{
        HubImport,
        forms::{dataset_select, file_input, heading, input, non_empty},
        label_question, watch_detectors,
    },
    remote::Remote,
    task::Task,
};

#[component]
pub fn DetectorsPage() -> impl IntoView {
    let session: Session = expect_context();
    watch_detectors();
    let live_reply = Remote::new(move || session.server.value().map(|_| api::live()));
    let live = Memo::new(move |_| live_reply.value());
    let datasets = Remote::new(|| Some(api::datasets()));
    let [chosen_id, new_name] = [(); 2].map(|()| RwSignal::new(String::new()));
    let importing = Task::default();

    let chosen = Memo::new(move |_| datasets.value()?.into_iter().find(|each| chosen_id.read() == each.id));
    let test_set =
        Memo::new(move |_| chosen.get().filter(|it| !it.report.has_unresolved_labels()).map(|it| it.id));
    let question = move || {
        let unresolved = chosen.get().filter(|it| it.report.has_unresolved_labels())?;
        Some(label_question(unresolved, move |_| datasets.reload()))
    };
    let promotions_reply = Remote::new(move || session.server.value().map(|_| api::promotions()));
    let promotions = Memo::new(move |_| promotions_reply.value());
    let history = move || history(promotions.get()?.promotions);
    let test_sets = move || {
        Some(dataset_select(
            "Also compare on one dataset (optional)",
            "Choose a dataset",
            datasets.value()?,
            chosen_id,
        ))
    };
    let import = move |file| {
        let name = non_empty(&new_name.get_untracked());
        importing.run("Importing…", api::import_detector(file, name), move |_| session.server.reload());
    };
    let candidate = StoredValue::new(use_query_map().get_untracked().get("candidate"));
    let is_candidate = move |id: &str| candidate.read_value().as_deref() == Some(id);
    // The one that the address names comes first, and trained detectors come before the starters.
    let detectors = move || {
        let mut detectors: Vec<_> = session.detectors().into_iter().rev().collect();
        detectors.sort_by_key(|detector| !is_candidate(&detector.id));
        detectors
    };

    view! {
        <div class="page medium">
            {heading("Detectors", "Check a candidate against the live detector, and then promote it. A clear loss stops the promotion.")}
            <section class="card stack">{live_notice(live)} {live_reply.problem()} {history} {test_sets} {question} {datasets.problem()}</section>
            <For each=detectors key=|detector| detector.id.clone() let:detector>
                <DetectorCard is_candidate=is_candidate(&detector.id) detector test_set live />
            </For>
            <Show when=move || session.is_administrator()><section class="card stack">
                <h2>"Import a detector"</h2>
                <div class="row">{input("Under another name (optional)", "text", "import-name", new_name)} {file_input("An exported archive", ".tar", import)}</div>
                {importing.status()}
            </section><HubImport /></Show>
        </div>
    }
}
