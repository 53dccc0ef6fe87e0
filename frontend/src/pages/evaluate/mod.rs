//! The Evaluate page: the form that launches a study, and the list of studies.

mod fields;
mod overlap;
mod subjects;

use leptos::prelude::*;
use leptos_router::hooks::use_navigate;
use serde_json::json;
use wolfcheck_shared::{
    jobs::StudyRequest,
    limits::thousands,
    method::MethodCatalog,
    study::{Defence, Study, StudyAttack},
    team::{OverlapRequest, StoredDataset},
    victim,
};

use self::{
    fields::{Input::*, checkboxes, controls, field, to_json},
    overlap::overlap_notice,
    subjects::{KINDS, Subjects},
};
use crate::{
    api,
    app::Session,
    components::{
        forms::{heading, input, non_empty, on_submit, select},
        job_list, label_question, watch_detectors,
    },
    remote::Remote,
    task::Task,
};

#[component]
pub fn EvaluatePage() -> impl IntoView {
    let loaded =
        Remote::new(|| Some(async { Ok((api::datasets().await?, api::get("/api/v1/methods").await?)) }));
    let form = move || {
        let (mut datasets, methods) = loaded.value()?;
        let rewrite_files = datasets.iter().filter(|each| each.report.may_be_rewrites());
        let rewrite_files: Vec<_> = rewrite_files.map(|each| (each.id.clone(), each.name.clone())).collect();
        datasets.retain(|dataset| dataset.report.rows > 0);
        Some(if datasets.is_empty() {
            view! { <p class="card">"There is nothing to test on yet. " <a href="/datasets">"Upload or fetch a dataset."</a></p> }.into_any()
        } else {
            view! { <StudyForm datasets rewrite_files methods /> }.into_any()
        })
    };
    view! {
        <div class="page medium">
            {heading("Evaluate robustness", "Attack detectors on a dataset, try defences, and get a report with intervals and examples.")}
            {loaded.problem()}
            {form}
            {job_list::<StudyRequest>("Studies")}
        </div>
    }
}

#[component]
fn StudyForm(
    datasets: Vec<StoredDataset>,
    rewrite_files: Vec<(String, String)>,
    methods: MethodCatalog,
) -> impl IntoView {
    let (session, task, navigate): (Session, _, _) = (expect_context(), Task::default(), use_navigate());
    watch_detectors();
    let (methods, subjects, defaults) =
        (StoredValue::new(methods), Subjects::default(), json!(Study::default()));
    let [name, test, train, rewrites] =
        ["Study".to_owned(), datasets[0].id.clone(), String::new(), String::new()].map(RwSignal::new);
    let datasets = RwSignal::new(datasets);
    let lists = ["detectors", "attacks", "defences", "binary"]
        .map(|key| (key, RwSignal::new(defaults[key].as_array().cloned().unwrap_or_default())));
    let [detectors, attacks, defences, binary] = lists.map(|(_, checked)| checked);
    let [is_cleaned, is_attacker_other] = [false; 2].map(RwSignal::new);
    let settings = vec![
        field("rate", "Share attacked, 0 to 1", Number, "", "0.25"),
        field("search_budget", "A search's queries", Count, "", "60"),
        field("runs", "Runs", Count, "", "1"),
        field("seed", "Seed", Count, "", "0"),
        field("test_rows", "Test rows", Count, "", "All"),
        field("train_rows", "Training rows", Count, "", "All"),
        field("most_words", "Most words in a row", Count, "", "Any"),
        field("token_budget", "Pause at LLM tokens", Count, "", "Never"),
    ];
    let more = controls(settings.clone());

    let has_methods = Memo::new(move |_| subjects.has_methods());
    let needs_rows = Memo::new(move |_| {
        let has_examples =
            subjects.list("llm").iter().flatten().any(|llm| llm["examples"].as_u64() > Some(0));
        has_methods.get() || has_examples || attacks.read().contains(&json!(StudyAttack::PARAPHRASER))
    });
    let trained_on = Memo::new(move |_| Some(train.get()).filter(|id| needs_rows.get() && !id.is_empty()));
    let unresolved = Memo::new(move |_| {
        let is_used = |id: &String| *id == test.get() || Some(id) == trained_on.get().as_ref();
        datasets.get().into_iter().find(|each| is_used(&each.id) && each.report.has_unresolved_labels())
    });
    let question = move || {
        let replace = move |saved: StoredDataset| {
            datasets
                .write()
                .iter_mut()
                .filter(|each| each.id == saved.id)
                .for_each(|each| each.clone_from(&saved))
        };
        unresolved.get().map(|dataset| label_question(dataset, replace))
    };
    let overlap = Memo::new(move |_| OverlapRequest {
        test: test.get(),
        train: trained_on.get(),
        detectors: detectors.read().iter().filter_map(|id| id.as_str().map(str::to_owned)).collect(),
    });
    let study = move || {
        let mut study = to_json(&settings)?;
        lists.iter().for_each(|(key, checked)| study[key] = checked.get().into());
        for kind in &KINDS {
            study[kind.key] = subjects.list(kind.key)?.into();
        }
        let study = Study {
            name: name.read().trim().to_owned(),
            test: test.get(),
            train: trained_on.get(),
            rewrites: Vec::from_iter(non_empty(&rewrites.get()).filter(|_| has_methods.get())),
            clean: is_cleaned.get(),
            other_attacker: is_attacker_other.get(),
            ..serde_json::from_value(study).map_err(|error| format!("A field is not filled in: {error}."))?
        };
        study.validate(&methods.read_value()).map(|()| study)
    };
    let launch = on_submit(move || {
        let (study, navigate) = (study(), navigate.clone());
        task.run("Launching…", async { api::launch_study(study?).await }, move |job| {
            navigate(&format!("/jobs/{}", job.id), Default::default())
        });
    });

    let choice = |each: &StoredDataset| {
        (each.id.clone(), format!("{} ({} rows)", each.name, thousands(each.report.rows)))
    };
    let choices: Vec<_> = datasets.read_untracked().iter().map(choice).collect();
    let training_choices = [vec![(String::new(), "Choose a dataset".to_owned())], choices.clone()].concat();
    let training = move || {
        let options = Defence::ALL
            .iter()
            .map(|defence| (json!(defence), format!("{}: {}", defence.title(), defence.meaning())));
        needs_rows.get().then(|| {
            let rows = select("Train on", training_choices.clone(), train, move |id| train.set(id));
            let rewrites = (has_methods.get() && !rewrite_files.is_empty()).then(|| {
                let options = [vec![(String::new(), "None".to_owned())], rewrite_files.clone()].concat();
                select("Rewrites of those rows (optional)", options, rewrites, move |id| rewrites.set(id))
            });
            view! { <div class="stack training"><div class="row">{rows} {rewrites}</div> {has_methods.get().then(|| checkboxes("Defences", options.collect(), defences))}</div> }
        })
    };
    let stored = move || {
        let options = session.detectors().into_iter().map(|each| (json!(each.id), victim::marked(&each.id)));
        checkboxes("Stored detectors", options.collect(), detectors)
    };
    let sub_task = move || {
        let labels = datasets.get().into_iter().find(|each| test.read() == each.id)?.report.labels;
        let options = labels.keys().map(|label| (json!(label), label.clone())).collect();
        (labels.len() > 2)
            .then(|| checkboxes("Binary sub-task: these labels against the rest", options, binary))
    };
    let attacks_that = |rewrite: bool| {
        let chosen = StudyAttack::all().into_iter().filter(|attack| attack.rewrite().is_some() == rewrite);
        chosen.map(|attack| (json!(attack), attack.title().to_owned())).collect()
    };
    let choose_test = move |id| {
        test.set(id);
        binary.write().clear();
    };

    view! {
        <form class="card stack" novalidate on:submit=launch on:input=move |_| task.clear_error()>
            <div class="row">{input("Name", "text", "study-name", name)} {select("Test on", choices, test, choose_test)}</div>
            {sub_task}
            <h2>"What to study"</h2>
            {stored}
            {subjects.view(methods)}
            {training}
            <h2>"How to attack it"</h2>
            {checkboxes("By rule", attacks_that(false), attacks)}
            {checkboxes("Written by a model, which takes far longer", attacks_that(true), attacks)}
            <details>
                <summary>"Rates, runs and samples"</summary>
                <div class="stack">
                    {more}
                    <label class="row"><input type="checkbox" bind:checked=is_attacker_other />"Attack with the server's second LLM"</label>
                    <label class="row"><input type="checkbox" bind:checked=is_cleaned />"First lower the case, and remove punctuation, mentions, hashtags and links"</label>
                </div>
            </details>
            {overlap_notice(overlap)}
            {question}
            <div class="row"><button class="primary" type="submit" disabled=move || unresolved.read().is_some()>"Launch"</button></div>
            {task.status()}
        </form>
    }
}
