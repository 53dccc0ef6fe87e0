//! A list of jobs, each with a link and its state.

use leptos::prelude::*;
use wolfcheck_shared::jobs::{Job, JobList, JobPayload};

use super::{PAGE_SIZE, Pager, forms::badge, poll};
use crate::{api, remote::Remote};

/// The jobs of one kind, the newest first. It shows nothing while there are none.
pub fn job_list<Kind: JobPayload>(title: &'static str) -> AnyView {
    let (pager, kind) = (Pager::default(), Kind::KIND);
    let jobs = Remote::new(move || Some(api::jobs(kind, pager.start(), PAGE_SIZE)));
    // A reload that changes nothing must not take the focus from a link.
    let page = Memo::new(move |_| jobs.value());
    poll(move || {
        let has_unfinished = |page: JobList| page.jobs.iter().any(|job| job.state.can_cancel());
        if page.get_untracked().is_some_and(has_unfinished) {
            jobs.reload();
        }
    });
    let row = |job: Job| {
        let about = format!("{} · {} · {}", job.dataset_name, job.created_by, &job.created[..10]);
        view! { <div class="row apart job"><p><a href=format!("/jobs/{}", job.id)>{job.title}</a> " " <span class="note">{about}</span></p>{badge(job.state.name())}</div> }
    };
    let list = move || {
        let JobList { jobs, next } = page.get()?;
        let (rows, buttons): (Vec<_>, _) = (jobs.into_iter().map(row).collect(), pager.buttons(next));
        (!rows.is_empty() || buttons.is_some()).then(
            || view! { <section id="jobs" class="card stack"><h2>{title}</h2>{rows}{buttons}</section> },
        )
    };
    view! { {list} {jobs.problem()} }.into_any()
}
