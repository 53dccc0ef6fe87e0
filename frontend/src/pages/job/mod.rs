//! The job page: a training run or a study, live.

mod feed;
mod rounds;
mod status;
mod study;

use leptos::prelude::*;
use leptos_router::hooks::use_params_map;
use wolfcheck_shared::{
    jobs::{Job, StudyRequest, TrainingRequest},
    method::MethodCatalog,
    rows::sampling,
};

use self::{
    feed::Feed,
    rounds::{Candidates, Curves},
    status::JobStatus,
    study::StudyProgress,
};
use crate::{api, app::Session, remote::Remote};

#[component]
pub fn JobPage() -> impl IntoView {
    super::set_title("Job");
    let parameters = use_params_map();
    let job = Remote::new(move || {
        let id = parameters.read().get("id")?;
        Some(async { Ok((api::job(id).await?, api::get("/api/v1/methods").await?)) })
    });
    let report = move || job.value().map(|(job, methods)| view! { <JobReport job methods /> });
    view! { <div class="page medium">{job.problem()} {report}</div> }
}

#[component]
fn JobReport(job: Job, methods: MethodCatalog) -> impl IntoView {
    let (id, dataset, feed) = (job.id.clone(), &job.dataset_name, Feed::follow(job.id.clone()));
    let (what, uses_llm, results) = if let Some(StudyRequest { study, .. }) = job.payload() {
        (
            format!("A study on {dataset}"),
            study.uses_llm(&methods),
            view! { <StudyProgress id study feed /> }.into_any(),
        )
    } else if let Some(request) = job.payload::<TrainingRequest>() {
        let method = methods.method(request.method());
        let title = method.map_or(request.method(), |method| &method.title);
        let (has_rounds, planned_rounds) =
            (Memo::new(move |_| !feed.rounds.read().is_empty()), request.recipe.rounds);
        let rounds = view! { <Show when=move || has_rounds.get()><Curves feed planned_rounds /></Show> <Candidates feed /> };
        let rows = sampling(&request.recipe).map(|rows| format!(" ({rows})")).unwrap_or_default();
        let what = match &request.recipe.from {
            Some(start) => format!("{title} on {dataset}{rows}, starting from {start}"),
            None => format!("{title} on {dataset}{rows}, with {}", request.recipe.encoder),
        };
        (what, method.is_some_and(|method| method.uses_llm), rounds.into_any())
    } else {
        (format!("A {} job", job.kind), job.request.token_budget.is_some(), ().into_any())
    };
    let session: Session = expect_context();
    Effect::watch(move || feed.saved.track(), move |_, _, _| session.server.reload(), false);
    let about = format!("{what}. Launched by {} on {}.", job.created_by, &job.created[..10]);
    view! {
        <div><h1>{job.title}</h1><p class="lede">{about}</p></div>
        <JobStatus id=job.id feed uses_llm />
        {results}
    }
}
