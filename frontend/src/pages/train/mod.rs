//! The Train page: the form that launches training, and the list of jobs.

mod form;

use leptos::prelude::*;
use leptos_router::hooks::{use_navigate, use_query_map};
use wolfcheck_shared::{
    api::DetectorSummary,
    jobs::TrainingRequest,
    limits::thousands,
    method::{Choice, MethodCatalog, Section},
    reviews::ReviewState,
    rows::TrainingEstimate,
    team::StoredDataset,
    victim,
    wording::duration,
};

use self::form::Form;
use crate::{
    api,
    app::Session,
    components::{
        forms::{button, heading, input, on_submit, problem, select},
        job_list,
    },
    remote::{Remote, settle},
    task::Task,
};

#[component]
pub fn TrainPage() -> impl IntoView {
    let loaded = Remote::new(|| {
        Some(async {
            Ok((
                api::datasets().await?,
                api::detectors().await?,
                api::get::<MethodCatalog>("/api/v1/methods").await?,
            ))
        })
    });
    let form = move || {
        let (mut datasets, detectors, catalog) = loaded.value()?;
        datasets
            .retain(|dataset| dataset.report.problem.is_none() && !dataset.report.has_unresolved_labels());
        Some(if datasets.is_empty() {
            view! { <p class="card">"There is nothing to train on yet. " <a href="/datasets">"Upload or fetch a dataset."</a></p> }.into_any()
        } else {
            view! { <LaunchForm datasets detectors catalog /> }.into_any()
        })
    };
    let reviews = Remote::new(|| Some(api::reviews(ReviewState::Waiting, None, 0)));
    let waiting = move || {
        let count = reviews.value().map(|list| list.waiting).filter(|&count| count > 0)?;
        Some(
            view! { <p id="waiting-reviews" class="caveat">{format!("Verdicts that readers have called wrong: {count}. ")} <a href="/reviews">"Label them to train on them →"</a></p> },
        )
    };
    view! {
        <div class="page medium">
            {heading("Train a detector", "Teach the live detector from your own rows, or make a new one. Readers see no change until it is promoted.")}
            {loaded.problem()}
            {waiting}
            {form}
            {job_list::<TrainingRequest>("Jobs")}
        </div>
    }
}

#[component]
fn LaunchForm(
    datasets: Vec<StoredDataset>,
    detectors: Vec<DetectorSummary>,
    catalog: MethodCatalog,
) -> impl IntoView {
    let (session, task, navigate): (Session, _, _) = (expect_context(), Task::default(), use_navigate());
    // What a method or a preset means is too long for a phone's list, so it stands below.
    let methods: Vec<_> =
        catalog.methods.iter().map(|each| (each.name.clone(), each.title.clone())).collect();
    let meanings: Vec<_> = catalog.presets.iter().map(|preset| Choice::of(&preset.name)).collect();
    let presets: Vec<_> = meanings.iter().map(|each| (each.value.clone(), each.value.clone())).collect();
    let choice = |each: &StoredDataset| {
        (each.id.clone(), format!("{} ({} rows)", each.name, thousands(each.report.rows)))
    };
    let (dataset_choices, starts): (Vec<_>, _) = (datasets.iter().map(choice).collect(), starts(&detectors));

    let query = use_query_map().get_untracked();
    let named = query.get("dataset").filter(|id| datasets.iter().any(|each| each.id == *id));
    let dataset = RwSignal::new(named.unwrap_or(datasets[0].id.clone()));
    let chosen_start = RwSignal::new(None::<String>);
    // The live detector, unless the rows have more labels than it has.
    let usual_start = move || {
        let labels = datasets.iter().find(|each| dataset.read() == each.id)?.report.labels.len();
        detectors.iter().find(|each| each.default && labels <= each.labels.len()).map(|live| live.id.clone())
    };
    let start = Memo::new(move |_| chosen_start.get().or_else(&usual_start).unwrap_or_default());
    let form = Form::new(catalog, dataset, start.into(), query.get("method"));
    let about_start = move || match start.read().as_str() {
        "" => "The new detector will know only these rows, so it may do badly on other kinds of news."
            .to_owned(),
        id => format!(
            "The new detector keeps the encoder and labels of {id}, and adds these rows to what it knows."
        ),
    };

    let about_preset = move || {
        let Choice { value, label } = meanings.iter().find(|each| form.preset.read() == each.value)?;
        Some(format!("{}. The preset “{value}”: {label}.", form.method().choice().label))
    };

    let job = Memo::new(move |_| form.request());
    let estimate = Remote::new(move || {
        let job = job.get().ok()?;
        Some(async {
            settle().await;
            api::estimate(job).await
        })
    });
    let plan = move || match job.get() {
        Err(fault) => Some(problem(fault)),
        Ok(_) => estimate.value().map(|estimate| plan(form, estimate)).or_else(|| {
            let waiting = || view! { <p class="waiting" role="status">"Counting the rows…"</p> }.into_any();
            estimate.is_loading().then(waiting)
        }),
    };
    // Nothing is launched before the page has said which rows it will use.
    let is_unready = move || job.read().is_err() || estimate.value().is_none();
    let launch = move || {
        let navigate = navigate.clone();
        if let Ok(job) = job.get() {
            task.run("Launching…", api::launch(job), move |job| {
                navigate(&format!("/jobs/{}", job.id), Default::default())
            });
        }
    };
    let variants = move || {
        (!form.fields(Section::Variants).is_empty()).then(|| view! {
            <details><summary>{format!("Variants of {}", form.method().title)}</summary><div class="stack">{form.section(Section::Variants)}</div></details>
        })
    };

    view! {
        <form class="card stack" novalidate aria-busy=move || estimate.is_loading().to_string() on:submit=on_submit(launch)>
            <div class="row">
                {select("Dataset", dataset_choices, dataset, move |id| dataset.set(id))}
                {select("Start from", starts, start, move |id| chosen_start.set(Some(id)))}
            </div>
            <p id="about-start" class="note">{about_start}</p>
            <div class="row">
                {select("Method", methods, form.method, move |method| form.choose_method(method))}
                {select("Preset", presets, form.preset, move |preset| form.choose_preset(preset))}
            </div>
            <p id="about-preset" class="note">{about_preset}</p>
            {move || form.section(Section::Main)}
            <div class="row bottom">
                {input("Name of the new detector (optional)", "text", "detector-name", form.name)}
                {move || form.method().uses_llm.then(|| input("Pause after this many LLM tokens (optional)", "number", "budget", form.budget))}
            </div>
            <details>
                <summary>"More settings"</summary>
                <div class="stack">{move || form.section(Section::Advanced)}</div>
            </details>
            {variants}
            {plan}
            {estimate.problem()}
            <div class="row">
                <button class="primary" type="submit" disabled=is_unready>"Launch"</button>
                <span class="note">{move || form.method().uses_llm.then(|| session.llm_notice())}</span>
            </div>
            {task.status()}
        </form>
    }
}

/// The live detector comes first.
fn starts(detectors: &[DetectorSummary]) -> Vec<(String, String)> {
    let (live, others): (Vec<_>, Vec<_>) = detectors.iter().partition(|each| each.default);
    let live = live.into_iter().map(|each| (each.id.clone(), format!("{} (live)", each.id)));
    let others = others.into_iter().map(|each| (each.id.clone(), victim::marked(&each.id)));
    live.chain(others).chain([(String::new(), "A bare encoder".to_owned())]).collect()
}

/// Which rows the run will use, and what it will cost.
fn plan(form: Form, TrainingEstimate { cost, rows }: TrainingEstimate) -> AnyView {
    let [calls, tokens] = [cost.llm_calls, cost.llm_tokens].map(|count| thousands(count as usize));
    let cost = match (cost.llm_calls, duration(cost.seconds)) {
        (0, time) => format!("No LLM calls. It takes {time}."),
        (_, time) => {
            format!(
                "Up to {calls} LLM calls, with about {tokens} tokens. It takes {time}, or less if replies are stored."
            )
        }
    };
    let details: Vec<_> = rows.details().into_iter().map(|detail| view! { <li>{detail}</li> }).collect();
    view! {
        <div id="estimate" class="caveat stale stack">
            <div class="row apart">
                <p><strong>{rows.summary()}</strong> " " {(rows.not_sampled > 0).then(|| form.reason_for_sample())}</p>
                {(rows.not_sampled > 0).then(|| button("Use all rows", move || form.use_all_rows()))}
            </div>
            {(!details.is_empty()).then(|| view! { <ul>{details}</ul> })}
            <p>{cost}</p>
        </div>
    }
    .into_any()
}
