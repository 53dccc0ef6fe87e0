//! The job page: a training run, live.

mod feed;
mod rounds;

use leptos::prelude::*;
use leptos_router::hooks::use_params_map;
use wolfcheck_shared::{
    limits::thousands,
    team::Job,
    training::{Event, JobState},
    wording::duration,
};

use self::{
    feed::Feed,
    rounds::{Candidates, Curves},
};
use crate::{
    api,
    components::forms::{badge, button, input, optional_number},
    remote::Remote,
    task::Task,
};

#[component]
pub fn JobPage() -> impl IntoView {
    super::set_title("Job");
    let parameters = use_params_map();
    let job = Remote::new(move || parameters.read().get("id").map(api::job));
    view! { <div class="page medium">{job.problem()} {move || job.value().map(|job| view! { <JobReport job /> })}</div> }
}

#[component]
fn JobReport(job: Job) -> impl IntoView {
    let (feed, name, recipe) = (Feed::follow(job.id.clone()), job.detector_name(), job.request.recipe);
    let has_rounds = Memo::new(move |_| !feed.rounds.read().is_empty());
    let about = format!(
        "AdStyle on {}, with {}. Launched by {} on {}.",
        job.dataset_name,
        recipe.encoder,
        job.created_by,
        &job.created[..10]
    );
    view! {
        <div><h1>{name}</h1><p class="lede">{about}</p></div>
        <JobStatus id=job.id feed />
        <Show when=move || has_rounds.get()><Curves feed planned_rounds=recipe.rounds /></Show>
        <Candidates feed />
    }
}

#[component]
fn JobStatus(id: String, feed: Feed) -> impl IntoView {
    let (id, task, budget) = (StoredValue::new(id), Task::default(), RwSignal::new(String::new()));
    let state = Memo::new(move |_| feed.state.get().map(|(state, _)| state));
    let progress = move || {
        let Event::Progress { stage, done, total, seconds_left, tokens_spent } = feed.progress.get()? else {
            return None;
        };
        let is_running = state.get()? == JobState::Running;
        let bar = is_running.then(|| view! { <p><strong>{stage}</strong></p><progress aria-label="This stage" value=done max=total.max(1)></progress> });
        let time_left =
            seconds_left.filter(|_| is_running).map(|seconds| format!(" · {} left", duration(seconds)));
        Some(
            view! { {bar} <p class="note">{thousands(tokens_spent as usize)} " LLM tokens spent" {time_left}</p> },
        )
    };
    let message = move || {
        let (state, message) = feed.state.get()?;
        let message = message.or((state == JobState::Queued).then(|| "Waiting for a worker.".to_owned()))?;
        Some(view! { <p class=if state == JobState::Failed { "problem" } else { "warning" }>{message}</p> })
    };
    let result = move || {
        let (detector, round) = feed.saved.get()?;
        let kept = if round == 0 {
            "No round beat the warm start on validation data, so that".to_owned()
        } else {
            format!("Round {round} did best on validation data, and")
        };
        Some(
            view! { <p>{kept} " was kept as " <strong>{detector}</strong> ". " <a href="/detectors">"Compare and promote it →"</a></p> },
        )
    };
    let resume = move || {
        task.run("Resuming…", async move { api::resume(id.get_value(), optional_number("Budget", &budget.get_untracked())?).await }, drop)
    };
    let cancel = move || {
        state
            .get()?
            .can_cancel()
            .then(|| button("Cancel", move || task.run("Cancelling…", api::cancel(id.get_value()), drop)))
    };
    let resumption = move || {
        let form = || view! { <div class="row bottom">{input("New token budget (empty: none)", "number", "budget", budget)} {button("Resume", resume)}</div> };
        state.get()?.can_resume().then(form)
    };
    view! {
        <section id="status" class="card stack">
            <div class="row apart"><span role="status">{move || state.get().map(|state| badge(state.name()))}</span>{cancel}</div>
            <Show when=move || feed.is_cut_off.get()><p class="waiting">"The connection dropped. Reconnecting; nothing will be missed."</p></Show>
            {message}
            {result}
            {progress}
            {resumption}
            {task.status()}
        </section>
    }
}
