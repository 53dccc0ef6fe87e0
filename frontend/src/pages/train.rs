//! The Train page: the form that launches training, and the list of jobs.

use std::collections::HashMap;

use leptos::{ev::SubmitEvent, prelude::*};
use leptos_router::hooks::{use_navigate, use_query_map};
use serde_json::{Value, json};
use wolfcheck_shared::{
    limits::thousands,
    method::{Choices, Method, Selection, Trajectory},
    recipe::{PRESETS, Recipe},
    team::NewJob,
    wording::duration,
};

use crate::{
    api,
    app::Session,
    components::{
        forms::{heading, input, input_with_hint, optional_number, select},
        job_list,
    },
    remote::{Remote, settle},
    task::Task,
};

/// The recipe's numbers that the form shows: each field's name and its label.
const MAIN: [(&str, &str); 4] = [
    ("rounds", "Rounds"),
    ("candidates", "Prompts proposed"),
    ("select", "Prompts chosen"),
    ("probe", "Probe texts"),
];
const ADVANCED: [(&str, &str); 11] = [
    ("shortlist", "Prompts scored in full"),
    ("share", "Share of rows, 0 to 1"),
    ("sample", "Sample of rows"),
    ("rewrite_rows", "Rows to rewrite"),
    ("layers", "Layers"),
    ("window_tokens", "Tokens in a window"),
    ("warm_epochs", "Warm-up epochs"),
    ("learning_rate", "Learning rate"),
    ("batch_size", "Batch size"),
    ("accumulation", "Batches in a step"),
    ("seed", "Seed"),
];
/// The recipe's other fields that the form shows.
const WORDS: [&str; 4] = ["encoder", "depth", "selection", "trajectory"];
const SWITCHES: [(&str, &str); 2] = [
    ("unseen_probe", "Do not train on the probe texts"),
    ("recall", "Train each round on earlier rounds' rewrites too"),
];
const DEPTHS: Choices =
    &[("head", "The head only"), ("top", "Head and top two layers"), ("full", "Everything")];

/// What a field means when it is left empty, if it may be.
fn when_empty(name: &str) -> Option<&'static str> {
    match name {
        "sample" | "rewrite_rows" | "shortlist" => Some("All"),
        "layers" => Some("Three quarters"),
        "learning_rate" => Some("To suit the depth"),
        _ => None,
    }
}

/// What is typed in each control, by the name of its field.
#[derive(Clone, Copy)]
struct Form(StoredValue<HashMap<&'static str, RwSignal<String>>>);

impl Form {
    fn new() -> Self {
        let names = MAIN
            .into_iter()
            .chain(ADVANCED)
            .chain(SWITCHES)
            .map(|(name, _)| name)
            .chain(WORDS)
            .chain(["dataset", "method", "preset", "name", "budget"]);
        Self(StoredValue::new(names.map(|name| (name, RwSignal::default())).collect()))
    }

    fn field(self, name: &str) -> RwSignal<String> {
        self.0.with_value(|fields| fields[name])
    }

    fn fill(self, preset: String) {
        let recipe = json!(Recipe::preset(&preset));
        for name in MAIN.into_iter().chain(ADVANCED).chain(SWITCHES).map(|(name, _)| name).chain(WORDS) {
            self.field(name).set(match &recipe[name] {
                Value::Null => String::new(),
                Value::String(text) => text.clone(),
                number => number.to_string(),
            });
        }
        self.field("preset").set(preset);
    }

    fn method(self) -> Option<Method> {
        serde_json::from_value(json!(self.field("method").get())).ok()
    }

    fn job(self) -> Result<NewJob, String> {
        let text = |name: &str| self.field(name).read().trim().to_owned();
        let mut recipe = json!(Recipe::preset(&text("preset")));
        for (name, label) in MAIN.into_iter().chain(ADVANCED) {
            recipe[name] = match name {
                "learning_rate" | "share" => json!(optional_number::<f64>(label, &text(name))?),
                _ => json!(optional_number::<u32>(label, &text(name))?),
            };
            if recipe[name].is_null() && when_empty(name).is_none() {
                return Err(format!("{label}: enter a number."));
            }
        }
        WORDS.into_iter().for_each(|name| recipe[name] = json!(text(name)));
        SWITCHES.into_iter().for_each(|(name, _)| recipe[name] = json!(text(name) == "true"));
        let recipe: Recipe = serde_json::from_value(recipe).map_err(|error| error.to_string())?;
        recipe.validate()?;
        let name = Some(text("name")).filter(|name| !name.is_empty());
        Ok(NewJob {
            dataset: text("dataset"),
            name,
            recipe,
            method: self.method(),
            study: None,
            token_budget: optional_number("Token budget", &text("budget"))?,
        })
    }
}

#[component]
pub fn TrainPage() -> impl IntoView {
    let datasets = Remote::new(|| Some(api::datasets()));
    let form = move || {
        let usable = datasets.value()?.into_iter().filter(|dataset| dataset.report.problem.is_none());
        let choices: Vec<_> = usable
            .map(|dataset| {
                (dataset.id, format!("{} ({} rows)", dataset.name, thousands(dataset.report.rows)))
            })
            .collect();
        Some(if choices.is_empty() {
            view! { <p class="card">"There is nothing to train on yet. " <a href="/datasets">"Upload or fetch a dataset."</a></p> }.into_any()
        } else {
            view! { <LaunchForm datasets=choices /> }.into_any()
        })
    };
    view! {
        <div class="page medium">
            {heading("Train a detector", "With AdStyle, an LLM looks for the styles that confuse the detector most, and the detector trains on them. Its rivals are here too.")}
            {datasets.problem()}
            {form}
            {job_list("Jobs", |job| job.request.study.is_none())}
        </div>
    }
}

#[component]
fn LaunchForm(datasets: Vec<(String, String)>) -> impl IntoView {
    let (session, form, task, navigate): (Session, _, _, _) =
        (expect_context(), Form::new(), Task::default(), use_navigate());
    form.fill(PRESETS[0].0.to_owned());
    form.field("method").set(Method::Adstyle.name());
    let method = Memo::new(move |_| form.method().unwrap_or(Method::Adstyle));
    form.field("dataset")
        .set(use_query_map().get_untracked().get("dataset").unwrap_or(datasets[0].0.clone()));
    let job = Memo::new(move |_| form.job());
    let estimate = Remote::new(move || {
        let job = job.get().ok()?;
        Some(async {
            settle().await;
            api::estimate(job).await
        })
    });
    let cost = move || match job.get() {
        Err(fault) => Some(view! { <p class="problem" role="alert">{fault}</p> }.into_any()),
        Ok(_) => estimate.value().map(|cost| {
            let [calls, tokens] = [cost.llm_calls, cost.llm_tokens].map(|count| thousands(count as usize));
            let words = match (cost.llm_calls, duration(cost.seconds)) {
                (0, time) => format!("No LLM calls, and {time}."),
                (_, time) => format!(
                    "Up to {calls} LLM calls, about {tokens} tokens, and {time}. Stored replies cost nothing."
                ),
            };
            view! { <p id="estimate" class="caveat stale">{words}</p> }.into_any()
        }),
    };
    let launch = move |event: SubmitEvent| {
        event.prevent_default();
        let navigate = navigate.clone();
        if let Ok(job) = job.get() {
            task.run("Launching…", api::launch(job), move |job| {
                navigate(&format!("/jobs/{}", job.id), Default::default())
            });
        }
    };
    let choice = move |label, name, options| {
        select(label, options, form.field(name), move |value| form.field(name).set(value))
    };
    let listed = move |label, name, choices: Choices| {
        choice(
            label,
            name,
            choices.iter().map(|&(value, words)| (value.to_owned(), words.to_owned())).collect(),
        )
    };
    let switch = move |(name, words): (&'static str, &'static str)| {
        let field = form.field(name);
        view! { <label class="row"><input type="checkbox" prop:checked=move || *field.read() == "true" on:change:target=move |event| field.set(event.target().checked().to_string()) />{words}</label> }
    };
    let number =
        move |(name, label)| input_with_hint(label, "number", name, form.field(name), when_empty(name));
    let main_numbers = move || {
        let count = match method.get() {
            Method::Vanilla => 0,
            Method::Adstyle => MAIN.len(),
            _ => 1,
        };
        (count > 0).then(
            || view! { <div class="fields">{MAIN[..count].iter().copied().map(number).collect_view()}</div> },
        )
    };
    let variants = move || {
        (method.get() == Method::Adstyle).then(|| view! {
        <details>
            <summary>"Variants of AdStyle"</summary>
            <div class="stack">
                <div class="row">{listed("Prompts are chosen", "selection", Selection::CHOICES)} {listed("The LLM is shown", "trajectory", Trajectory::CHOICES)}</div>
                {SWITCHES.map(switch)}
            </div>
        </details>
    })
    };
    let presets = PRESETS.map(|(name, purpose)| (name.to_owned(), format!("{name}: {purpose}")));

    view! {
        <form class="card stack" novalidate aria-busy=move || estimate.is_loading().to_string() on:submit=launch>
            <div class="row">{choice("Dataset", "dataset", datasets)} {select("Preset", presets.into(), form.field("preset"), move |preset| form.fill(preset))}</div>
            {listed("Method", "method", Method::CHOICES)}
            {main_numbers}
            <div class="row">
                {input("Name of the new detector (optional)", "text", "detector-name", form.field("name"))}
                {input("Pause after this many LLM tokens (optional)", "number", "budget", form.field("budget"))}
            </div>
            <details>
                <summary>"Encoder and optimiser"</summary>
                <div class="stack">
                    <div class="row">
                        {input("Encoder: a name on the hub, or a folder", "text", "encoder", form.field("encoder"))}
                        {listed("What trains", "depth", DEPTHS)}
                    </div>
                    <div class="fields">{ADVANCED.map(number)}</div>
                </div>
            </details>
            {variants}
            {cost}
            {estimate.problem()}
            <div class="row">
                <button class="primary" type="submit" disabled=move || job.read().is_err()>"Launch"</button>
                <span class="note">{move || method.get().uses_llm().then(|| session.llm_notice())}</span>
            </div>
            {task.status()}
        </form>
    }
}
