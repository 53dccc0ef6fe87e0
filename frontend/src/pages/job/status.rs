//! A job's state and progress, and the buttons that cancel, resume and delete it.

use leptos::prelude::*;
use leptos_router::hooks::use_navigate;
use wolfcheck_shared::{
    jobs::Resumption,
    limits::thousands,
    training::{Event, JobState},
    wording::duration,
};

use super::feed::Feed;
use crate::{
    api,
    components::{
        deletion,
        forms::{badge, button, input_with_hint, optional_number},
    },
    task::Task,
};

pub fn gate_link(detector: &str) -> AnyView {
    let address = format!("/detectors?candidate={detector}");
    view! { <a class="button primary" href=address>"Check it against the live detector"</a> }.into_any()
}

#[component]
pub fn JobStatus(id: String, feed: Feed, uses_llm: bool) -> impl IntoView {
    let (id, task, budget) = (StoredValue::new(id), Task::default(), RwSignal::new(String::new()));
    let no_budget = RwSignal::new(false);
    let state = Memo::new(move |_| feed.state.get().map(|(state, _)| state));
    let progress = move || {
        let Event::Progress { stage, done, total, seconds_left, tokens_spent } = feed.progress.get()? else {
            return None;
        };
        let is_running = state.get()? == JobState::Running;
        let bar = is_running.then(|| view! { <p><strong>{stage}</strong></p><progress aria-label="This stage" value=done max=total.max(1)></progress> });
        let time_left =
            seconds_left.filter(|_| is_running).map(|seconds| format!(" · {} left", duration(seconds)));
        let cost = uses_llm.then(|| view! { <p class="note">{thousands(tokens_spent as usize)} " LLM tokens spent" {time_left}</p> });
        Some(view! { {bar} {cost} })
    };
    let message = move || {
        let (state, message) = feed.state.get()?;
        let message = message.or((state == JobState::Queued).then(|| "Waiting for a worker.".to_owned()))?;
        // Further lines show what went wrong, such as an LLM's replies.
        let mut lines = message.lines().filter(|line| !line.trim().is_empty()).map(str::to_owned);
        let (first, class) = (lines.next(), if state == JobState::Failed { "problem" } else { "warning" });
        let quotes = lines
            .map(|line| view! { <blockquote class="reply" dir="auto">{line}</blockquote> })
            .collect_view();
        Some(view! { <p class=class>{first}</p> {quotes} })
    };
    let result = move || {
        let (detector, round) = feed.saved.get()?;
        let kept = if feed.rounds.read().is_empty() {
            "The detector".to_owned()
        } else if round == 0 {
            "No round beat the warm start on validation data, so that".to_owned()
        } else {
            format!("Round {round} did best on validation data, and")
        };
        Some(
            view! { <p>{kept} " was kept as " <strong>{detector.clone()}</strong> ". Readers get its verdicts only if it is promoted."</p> <div class="row">{gate_link(&detector)}</div> },
        )
    };
    let resume = move || {
        let (no_budget, typed) = (no_budget.get_untracked(), budget.get_untracked());
        let request = async move {
            let token_budget = if no_budget { None } else { optional_number("Budget", &typed)? };
            api::resume(id.get_value(), Resumption { token_budget, no_budget }).await
        };
        task.run("Resuming…", request, drop)
    };
    let cancel = move || {
        state
            .get()?
            .can_cancel()
            .then(|| button("Cancel", move || task.run("Cancelling…", api::cancel(id.get_value()), drop)))
    };
    let navigate = StoredValue::new_local(use_navigate());
    let removal = move || {
        let leave = move || navigate.read_value()("/train", Default::default());
        (!state.get()?.can_cancel()).then(|| deletion("Delete this job", "jobs", id.get_value(), leave))
    };
    let resumption = move || {
        let choice = move || {
            let field = move || {
                (!no_budget.get()).then(|| {
                    input_with_hint(
                        "New token budget, counting what is spent",
                        "number",
                        "budget",
                        budget,
                        Some("As before"),
                    )
                })
            };
            view! { {field} <label class="row"><input type="checkbox" bind:checked=no_budget />"No budget"</label> }
        };
        let form =
            || view! { <div class="row bottom">{uses_llm.then(choice)} {button("Resume", resume)}</div> };
        state.get()?.can_resume().then(form)
    };
    view! {
        <section id="status" class="card stack">
            <div class="row apart"><span role="status">{move || state.get().map(|state| badge(state.name()))}</span>{cancel} {removal}</div>
            <Show when=move || feed.is_disconnected.get()><p class="waiting">"The connection dropped. Reconnecting; nothing will be missed."</p></Show>
            {message}
            {result}
            {progress}
            {resumption}
            {task.status()}
        </section>
    }
}
