//! One dataset on the Datasets page.

use leptos::prelude::*;
use wolfcheck_shared::{limits::thousands, team::StoredDataset};

use super::{mapping::mapping_editor, reviews::join_reviews};
use crate::{
    api,
    app::Session,
    components::{
        deletion,
        forms::{badge, button, note, problem},
    },
    remote::Remote,
    task::Task,
};

/// A dataset's counts and warnings, with its preview and mapping behind a disclosure.
#[component]
pub fn DatasetCard(
    is_open: bool,
    dataset: StoredDataset,
    datasets: Remote<Vec<StoredDataset>>,
) -> impl IntoView {
    let removal = deletion("Delete", "datasets", dataset.id.clone(), move || datasets.reload());
    let (is_open, name) = (is_open || dataset.report.problem.is_some(), dataset.name.clone());
    let reviews = dataset.report.may_hold_reviews().then(|| join_reviews(dataset.id.clone(), datasets));
    let (dataset, task) = (RwSignal::new(dataset), Task::default());

    let session: Session = expect_context();
    let gate_role = move || {
        let StoredDataset { id, report, regression_set, .. } = dataset.get();
        let mark = move || {
            let request = api::mark_regression_set(id.clone(), !regression_set);
            task.run("Saving…", request, move |marked| dataset.set(marked))
        };
        let (action, effect) = if regression_set {
            (
                "Stop using it as a regression set",
                "A clear loss on it stops a promotion. Rows that a detector trains on no longer count.",
            )
        } else {
            ("Use as a regression set", "Every candidate is then compared with the live detector on it.")
        };
        let change = (!regression_set || session.is_administrator()).then(|| button(action, mark));
        (report.rows > 0).then(
            || view! { <div class="row regression-set">{change}<span class="note">{effect}</span></div> },
        )
    };
    let summary = move || {
        let StoredDataset { id, report, mapping, .. } = dataset.get();
        let counts = report.labels.iter().map(|(label, &count)| {
            view! { <span><strong>{thousands(count)}</strong> {format!(" labelled “{label}”")} {report.deceptive.contains(label).then_some(" (deceptive)")}</span> }
        });
        let rewrites =
            (!report.rewrites.is_empty()).then(|| format!("with rewrites: {}", report.rewrites.join(", ")));
        let files = (!report.files.is_empty()).then(|| format!(" Files read: {}.", report.files.join(", ")));
        let source = report.source().map(|source| note(format!("{source}.{}", files.unwrap_or_default())));
        let corrected = (!mapping.corrections.is_empty()).then(|| {
            note(format!("Rows that have the label of a later ruling: {}.", mapping.corrections.len()))
        });
        let as_rewrites = report
            .may_be_rewrites()
            .then(|| note("If it holds rewrites, it needs no labels, and a study can use it as it is."));
        let next_step = match report.problem {
            Some(message) => problem(without_flag(&message)),
            None => view! { <p><a href=format!("/train?dataset={id}")>"Train on this dataset →"</a></p> }
                .into_any(),
        };
        view! {
            <p class="scores"><span><strong>{thousands(report.rows)}</strong> {if report.rows == 1 { " row" } else { " rows" }}</span>{counts.collect_view()}<span>{rewrites}</span></p>
            {source}
            {corrected}
            {report.warnings.into_iter().map(|warning| view! { <p class="warning">{warning} "."</p> }).collect_view()}
            {next_step}
            {as_rewrites}
        }
    };

    view! {
        <section class="card stack dataset">
            <div class="row apart"><div class="row"><h2>{name}</h2>{move || dataset.read().regression_set.then(|| badge("regression set"))}</div>{removal}</div>
            {summary}
            {gate_role}
            {task.status()}
            <details open=is_open><summary>"Preview and mapping"</summary><div class="stack">{mapping_editor(dataset)}</div></details>
            {reviews}
        </section>
    }
}

/// A problem may end by naming the command line's flag. Here the same choice is in the mapping.
fn without_flag(problem: &str) -> String {
    problem.rsplit_once(" with --").map_or(format!("{problem}."), |(cause, _)| format!("{cause} below."))
}
