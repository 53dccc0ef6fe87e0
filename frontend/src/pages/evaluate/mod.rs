//! The Evaluate page: the form that launches a study, and the list of studies.

mod fields;
mod subjects;

use leptos::{ev::SubmitEvent, prelude::*};
use leptos_router::hooks::use_navigate;
use serde_json::{Value, json};
use wolfcheck_shared::{
    limits::thousands,
    study::{Defence, Study, StudyAttack},
    team::StoredDataset,
};

use self::{
    fields::{Field, Fields, Kind::*, field, ticks},
    subjects::{SORTS, Subjects},
};
use crate::{
    api,
    app::Session,
    components::{
        forms::{heading, input, select},
        job_list,
    },
    remote::Remote,
    task::Task,
};

const SETTINGS: [Field; 8] = [
    field("rate", "Share attacked, 0 to 1", Number, "", "0.25"),
    field("search_budget", "A search's queries", Count, "", "60"),
    field("runs", "Runs", Count, "", "1"),
    field("seed", "Seed", Count, "", "0"),
    field("test_rows", "Test rows", Count, "", "All"),
    field("train_rows", "Training rows", Count, "", "All"),
    field("most_words", "Most words in a row", Count, "", "Any"),
    field("token_budget", "Pause at LLM tokens", Count, "", "Never"),
];

#[component]
pub fn EvaluatePage() -> impl IntoView {
    let datasets = Remote::new(|| Some(api::datasets()));
    let form = move || {
        let datasets: Vec<_> =
            datasets.value()?.into_iter().filter(|dataset| dataset.report.rows > 0).collect();
        Some(if datasets.is_empty() {
            view! { <p class="card">"There is nothing to test on yet. " <a href="/datasets">"Upload or fetch a dataset."</a></p> }.into_any()
        } else {
            view! { <StudyForm datasets /> }.into_any()
        })
    };
    view! {
        <div class="page medium">
            {heading("Evaluate robustness", "Attack detectors on a dataset, try defences, and get a report with intervals and examples.")}
            {datasets.problem()}
            {form}
            {job_list("Studies", |job| job.request.study.is_some())}
        </div>
    }
}

#[component]
fn StudyForm(datasets: Vec<StoredDataset>) -> impl IntoView {
    let (session, task, navigate): (Session, _, _) = (expect_context(), Task::default(), use_navigate());
    session.server.reload();
    let (settings, subjects, usual) = (Fields::new(&SETTINGS), Subjects::default(), json!(Study::default()));
    let [name, test, train] = ["Study".to_owned(), datasets[0].id.clone(), String::new()].map(RwSignal::new);
    let [detectors, attacks, defences, binary] = ["detectors", "attacks", "defences", "binary"]
        .map(|list| RwSignal::new(usual[list].as_array().cloned().unwrap_or_default()));
    let (is_cleaned, has_methods) = (RwSignal::new(false), Memo::new(move |_| subjects.has_methods()));

    let needs_rows = Memo::new(move |_| {
        let has_examples = subjects.list("llm").is_ok_and(|judges| {
            judges.as_array().into_iter().flatten().any(|judge| judge["examples"].as_u64() > Some(0))
        });
        has_methods.get() || has_examples || attacks.read().contains(&json!(StudyAttack::Paraphraser))
    });
    let is_attacker_other = RwSignal::new(false);

    let more = settings.view();
    let study = move || {
        let mut study = settings.object()?;
        for (key, ticked) in
            [("detectors", detectors), ("attacks", attacks), ("defences", defences), ("binary", binary)]
        {
            study[key] = Value::Array(ticked.get());
        }
        for sort in &SORTS {
            study[sort.list] = subjects.list(sort.list)?;
        }
        let study = Study {
            name: name.read().trim().to_owned(),
            test: test.get(),
            train: Some(train.get()).filter(|id| needs_rows.get() && !id.is_empty()),
            clean: is_cleaned.get(),
            other_attacker: is_attacker_other.get(),
            ..serde_json::from_value(study).map_err(|error| format!("A field is not filled in: {error}."))?
        };
        study.validate().map(|()| study)
    };
    let launch = move |event: SubmitEvent| {
        event.prevent_default();
        let (study, navigate) = (study(), navigate.clone());
        task.run("Launching…", async { api::launch_study(study?).await }, move |job| {
            navigate(&format!("/jobs/{}", job.id), Default::default())
        });
    };

    let choices = datasets
        .iter()
        .map(|each| (each.id.clone(), format!("{} ({} rows)", each.name, thousands(each.report.rows))));
    let choices: Vec<_> = choices.collect();
    let training_choices = [vec![(String::new(), "Choose a dataset".to_owned())], choices.clone()].concat();
    let training = move || {
        let options = Defence::ALL
            .map(|defence| (json!(defence), format!("{}: {}", defence.title(), defence.meaning())));
        needs_rows.get().then(|| {
            let rows = select("Train on", training_choices.clone(), train, move |id| train.set(id));
            view! { <div class="stack training">{rows} {has_methods.get().then(|| ticks("Defences", options.into(), defences))}</div> }
        })
    };
    let stored = move || {
        ticks(
            "Stored detectors",
            session.detectors().into_iter().map(|each| (json!(each.id), each.id)).collect(),
            detectors,
        )
    };
    let sub_task = move || {
        let labels = &datasets.iter().find(|each| test.read() == each.id)?.report.labels;
        let options = labels.keys().map(|label| (json!(label), label.clone())).collect();
        (labels.len() > 2).then(|| ticks("Binary sub-task: these labels against the rest", options, binary))
    };
    let attacks_that = |rewrite: bool| {
        let chosen = StudyAttack::ALL.into_iter().filter(|attack| attack.rewrites() == rewrite);
        chosen.map(|attack| (json!(attack), attack.title().to_owned())).collect()
    };
    let choose_test = move |id| {
        test.set(id);
        binary.write().clear();
    };

    view! {
        <form class="card stack" novalidate on:submit=launch on:input=move |_| task.forget_error()>
            <div class="row">{input("Name", "text", "study-name", name)} {select("Test on", choices, test, choose_test)}</div>
            {sub_task}
            <h2>"What to study"</h2>
            {stored}
            {subjects.view()}
            {training}
            <h2>"How to attack it"</h2>
            {ticks("By rule", attacks_that(false), attacks)}
            {ticks("Written by a model, which takes far longer", attacks_that(true), attacks)}
            <details>
                <summary>"Rates, runs and samples"</summary>
                <div class="stack">
                    {more}
                    <label class="row"><input type="checkbox" bind:checked=is_attacker_other />"Attack with the server's second LLM"</label>
                    <label class="row"><input type="checkbox" bind:checked=is_cleaned />"First lower the case, and remove punctuation, mentions, hashtags and links"</label>
                </div>
            </details>
            <div class="row"><button class="primary" type="submit">"Launch"</button></div>
            {task.status()}
        </form>
    }
}
