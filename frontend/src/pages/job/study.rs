//! A study's cells as they are scored, and then its report and its detectors.

use leptos::prelude::*;
use wolfcheck_shared::{
    study::{Defence, KeepRequest, Study, variant_title},
    training::JobState,
};

use super::{feed::Feed, status::gate_link};
use crate::{
    api,
    app::Session,
    components::forms::{input, on_submit, select},
    task::Task,
};

const DOWNLOADS: [(&str, &str); 5] = [
    ("report.html", "HTML"),
    ("report.json", "JSON"),
    ("cells.csv", "Cells, CSV"),
    ("differences.csv", "Differences, CSV"),
    ("answers.csv", "Answers, CSV"),
];

#[component]
pub fn StudyProgress(id: String, study: Study, feed: Feed) -> impl IntoView {
    let variants = study.variants().map(|(subject, defence)| (subject.name().to_owned(), defence));
    let variants: Vec<_> = variants.collect();
    let trained: Vec<_> =
        variants.iter().filter_map(|(subject, defence)| Some((subject.clone(), (*defence)?))).collect();
    let (test_sets, all_runs) = (study.scored_sets(), study.runs);
    let row = |(subject, defence): &(String, Option<Defence>)| {
        let cells = test_sets.iter().map(|&test_set| {
            let cell = (subject.clone(), *defence, test_set);
            let error = move || match feed.cells.read().get(&cell) {
                Some((runs, error)) if *runs < all_runs => format!("{error} (run {runs} of {all_runs})"),
                Some((_, error)) => error.clone(),
                None => "…".to_owned(),
            };
            view! { <td>{error}</td> }
        });
        view! { <tr><td>{variant_title(subject, *defence)}</td>{cells.collect_view()}</tr> }
    };
    let header = test_sets.iter().map(|test_set| view! { <th>{test_set.title()}</th> }).collect_view();
    let rows = variants.iter().map(row).collect_view();
    let is_finished = Memo::new(move |_| matches!(*feed.state.read(), Some((JobState::Finished, _))));
    let own_id = id.clone();
    let keep_form = move || {
        (is_finished.get() && !trained.is_empty()).then(|| keep_form(own_id.clone(), trained.clone()))
    };

    view! {
        {move || is_finished.get().then(|| report_links(&id))}
        <section id="cells" class="card stack">
            <div><h2>"Errors"</h2><p class="note">"The share of test rows with a wrong answer. The report adds intervals, charts and examples."</p></div>
            <div class="scrolls" tabindex="0"><table class="figures"><thead><tr><th>"Subject"</th>{header}</tr></thead><tbody>{rows}</tbody></table></div>
        </section>
        {keep_form}
    }
}

fn report_links(id: &str) -> AnyView {
    let address = |file: &str| format!("/api/v1/studies/{id}/files/{file}");
    let downloads = DOWNLOADS
        .map(|(file, label)| view! { <a class="button" href=address(file) download=file>{label}</a> });
    view! {
        <section id="report" class="card stack">
            <h2><a href=address(DOWNLOADS[0].0) rel="external">"Open the report →"</a></h2>
            <div class="row"><span class="note">"Download:"</span>{downloads}</div>
        </section>
    }
    .into_any()
}

fn keep_form(id: String, trained: Vec<(String, Defence)>) -> AnyView {
    let (task, chosen, name) = (Task::default(), RwSignal::new("0".to_owned()), RwSignal::new(String::new()));
    let (session, kept): (Session, _) = (expect_context(), RwSignal::new(None::<String>));
    let titles = trained.iter().map(|(subject, defence)| variant_title(subject, Some(*defence)));
    let options = titles.enumerate().map(|(index, title)| (index.to_string(), title)).collect();
    let keep = on_submit(move || {
        let (subject, defence) = trained[chosen.read().parse::<usize>().unwrap_or_default()].clone();
        let request = KeepRequest { subject, defence, name: name.read().trim().to_owned() };
        kept.set(None);
        task.run("Storing…", api::keep(id.clone(), request), move |stored| {
            kept.set(Some(stored.detector));
            session.server.reload();
        });
    });
    let result = move || {
        kept.get().map(|id| view! { <p id="kept">"It was kept as " <strong>{id.clone()}</strong> ". " {gate_link(&id)}</p> })
    };
    view! {
        <form id="keep" class="card stack" on:submit=keep>
            <h2>"Keep a detector"</h2>
            <div class="row bottom">
                {select("From the first run", options, chosen, move |index| chosen.set(index))}
                {input("Its name", "text", "detector-name", name)}
                <button type="submit">"Keep"</button>
            </div>
            {task.status()}
            {result}
        </form>
    }
    .into_any()
}
