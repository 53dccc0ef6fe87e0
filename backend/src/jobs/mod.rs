//! Work that a worker process does in the background. Each kind has a file, and a line in [`KINDS`].

mod cancellation;
mod cells;
mod retry;
mod study;
mod supervisor;
mod training;
mod worker;

use anyhow::{Context, Result};
use tokio_util::sync::CancellationToken;
use wolfcheck_shared::{
    jobs::{Job, JobPayload, StudyRequest, TrainingRequest},
    training::{Event, JobState},
};
use wolfcheck_store::{Attempt, NewJob};
use wolfcheck_training::Watcher;

pub use self::{supervisor::keep_a_worker_running, worker::work};
use crate::{App, runtime::block_on};

const KINDS: &[JobKind] = &[JobKind::of::<TrainingRequest>(), JobKind::of::<StudyRequest>()];

pub(crate) trait BackgroundJob: JobPayload {
    fn title(&self, job_id: &str) -> String;

    /// The ids of the datasets that it reads. The job keeps their mappings, and is listed under the first.
    fn datasets(&self) -> Vec<String>;

    /// It may be run again after an interruption. It ends the job itself, as [`JobContext::finish`] does.
    fn run(self, context: &JobContext) -> Result<()>;
}

pub(crate) struct JobContext<'a> {
    app: &'a App,
    attempt: &'a Attempt,
    /// This worker takes a share of a job that another one leads.
    is_assistant: bool,
    /// Stores an event. It fails once the job has been cancelled.
    watcher: Watcher<'a>,
    /// For work that waits, and so reports nothing.
    cancel: &'a CancellationToken,
}

impl JobContext<'_> {
    fn finish(&self) -> Result<()> {
        (self.watcher)(Event::State { state: JobState::Finished, message: None })
    }
}

struct JobKind {
    name: &'static str,
    run: fn(&JobContext) -> Result<()>,
}

impl JobKind {
    const fn of<T: BackgroundJob>() -> Self {
        Self { name: T::KIND, run: |context| context.attempt.job.request.parse::<T>()?.run(context) }
    }
}

pub(crate) fn enqueue<T: BackgroundJob + Sync>(app: &App, payload: &T, member: &str) -> Result<Job> {
    let job = NewJob { payload, title: &|id| payload.title(id), datasets: payload.datasets(), member };
    block_on(app.store()?.create_job(job))
}

fn run(context: &JobContext) -> Result<()> {
    let name = &context.attempt.job.kind;
    let kind = KINDS.iter().find(|kind| kind.name == name);
    (kind.with_context(|| format!("This worker knows no job of the kind {name}. Upgrade it"))?.run)(context)
}
