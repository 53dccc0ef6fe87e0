//! The job page: a training run or a study, live.

mod feed;
mod rounds;
mod status;
mod study;

use leptos::prelude::*;
use leptos_router::hooks::use_params_map;
use wolfcheck_shared::team::Job;

use self::{
    feed::Feed,
    rounds::{Candidates, Curves},
    status::JobStatus,
    study::StudyProgress,
};
use crate::{api, remote::Remote};

#[component]
pub fn JobPage() -> impl IntoView {
    super::set_title("Job");
    let parameters = use_params_map();
    let job = Remote::new(move || parameters.read().get("id").map(api::job));
    view! { <div class="page medium">{job.problem()} {move || job.value().map(|job| view! { <JobReport job /> })}</div> }
}

#[component]
fn JobReport(job: Job) -> impl IntoView {
    let (uses_llm, method, id) = (job.request.uses_llm(), job.request.method(), job.id.clone());
    let (feed, name, recipe) = (Feed::follow(job.id.clone()), job.title(), job.request.recipe);

    let has_rounds = Memo::new(move |_| !feed.rounds.read().is_empty());
    let (what, results) = match job.request.study {
        Some(study) => {
            (format!("A study on {}", job.dataset_name), view! { <StudyProgress id study feed /> }.into_any())
        }
        None => {
            let rounds = view! { <Show when=move || has_rounds.get()><Curves feed planned_rounds=recipe.rounds /></Show> <Candidates feed /> };
            (
                format!("{} on {}, with {}", method.title(), job.dataset_name, recipe.encoder),
                rounds.into_any(),
            )
        }
    };
    let about = format!("{what}. Launched by {} on {}.", job.created_by, &job.created[..10]);
    view! {
        <div><h1>{name}</h1><p class="lede">{about}</p></div>
        <JobStatus id=job.id feed uses_llm />
        {results}
    }
}
