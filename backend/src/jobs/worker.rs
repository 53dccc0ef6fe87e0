//! Takes tasks from the queue, one at a time, and records how each job ends.

use std::{
    panic,
    sync::Arc,
    thread,
    time::{Duration, Instant},
};

use anyhow::Result;
use parking_lot::Mutex;
use tokio::task::spawn_blocking;
use tokio_util::sync::CancellationToken;
use wolfcheck_shared::{
    chat::LlmError,
    training::{Event, JobState},
};
use wolfcheck_store::{Attempt, Store, Superseded, Task};

use super::{
    JobContext, cancellation,
    retry::{self, MOST_OUTAGES, with_retries},
};
use crate::{
    App,
    runtime::{self, block_on},
};

const LOWEST_PRIORITY: i32 = 19;
/// Each report is a row.
const PROGRESS_INTERVAL: Duration = Duration::from_secs(2);
const RESUMPTION_INTERVAL: Duration = Duration::from_secs(1);

/// Takes jobs until `stop` is cancelled.
pub fn work(app: &Arc<App>, stop: &CancellationToken) -> Result<()> {
    // The store comes first, so that the runtime's threads keep their priority.
    let store = app.store()?;
    at_lowest_priority(|| app.fp32_detectors())?;
    // Otherwise a member could name one of its folders, as if it were on the hub.
    app.encoders()?.ignore_working_folder();
    runtime::handle().spawn(resume_due_jobs(store.clone(), stop.clone()));
    tracing::info!("The worker is waiting for jobs");
    // A task outlives a queue that failed under it, and the next must wait for it.
    let worker = Arc::new(Mutex::new(app.clone()));
    let handle = move |task| {
        let worker = worker.clone();
        async move { spawn_blocking(move || at_lowest_priority(|| handle(&worker.lock(), task))).await? }
    };
    while let Some(outcome) = block_on(stop.run_until_cancelled(store.work(handle.clone()))) {
        let cause = outcome.map_or_else(|error| format!("{error:#}"), |()| "closed".to_owned());
        tracing::warn!("The queue stopped ({cause}). Joining it again");
        thread::sleep(retry::DELAY);
    }
    Ok(())
}

async fn resume_due_jobs(store: Store, stop: CancellationToken) {
    while stop.run_until_cancelled(tokio::time::sleep(RESUMPTION_INTERVAL)).await.is_some() {
        if let Err(error) = store.resume_due_jobs().await {
            tracing::debug!("Could not look for paused jobs: {error:#}");
        }
    }
}

/// Runs `work`, and the threads and children that it starts, so that checks come first.
///
/// The queue's own threads must not be among those, or on a busy machine the worker would miss its heartbeats.
fn at_lowest_priority<T: Send>(work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
    let lowered = || {
        rustix::process::setpriority_process(None, LOWEST_PRIORITY)?;
        work()
    };
    thread::scope(|scope| scope.spawn(lowered).join()).unwrap_or_else(|cause| panic::resume_unwind(cause))
}

fn handle(app: &App, task: Task) -> Result<()> {
    app.fp32_detectors()?.close_changed();
    match task {
        Task::Run(job) => match lead(app, &job) {
            Err(error) if error.is::<Superseded>() => tracing::info!("{error}"),
            outcome => outcome?,
        },
        // Whatever an assistant fails at, the leader does itself, and reports.
        Task::Assist { job } => {
            assist(app, &job).unwrap_or_else(|error| tracing::info!(job, "Stopped helping: {error:#}"));
        }
    }
    Ok(())
}

fn lead(app: &App, job: &str) -> Result<()> {
    let store = app.store()?;
    // Without the database a job can neither start nor fail, so these two steps wait for as long as it takes.
    let Some(attempt) = with_retries(usize::MAX, || block_on(store.claim_job(job)), |_| {})? else {
        return Ok(());
    };
    tracing::info!(job, "Running a job");
    let record = |event: Event| block_on(store.record(&attempt, &event));
    let enter = |state, message: &str| record(Event::State { state, message: Some(message.to_owned()) });
    let outcome = with_retries(
        MOST_OUTAGES,
        || run(app, &attempt, false, record),
        |reason| drop(enter(JobState::Running, reason)),
    );
    let Err(error) = outcome else { return Ok(()) };
    let end = || match error.downcast_ref() {
        Some(LlmError::Unavailable(cause)) => block_on(store.pause_for_outage(&attempt, cause)),
        Some(LlmError::Exhausted(reason)) => enter(JobState::Paused, reason),
        _ => enter(JobState::Failed, &format!("{error:#}")),
    };
    // An attempt that was superseded is refused here too.
    with_retries(usize::MAX, end, |_| {})
}

fn assist(app: &App, job: &str) -> Result<()> {
    let store = app.store()?;
    let Some(attempt) = block_on(store.running_attempt(job))? else { return Ok(()) };
    run(app, &attempt, true, |_| block_on(store.ensure_current(&attempt)))
}

/// Leaves out the reports of progress that follow too soon on another.
fn run(
    app: &App,
    attempt: &Attempt,
    is_assistant: bool,
    record: impl Fn(Event) -> Result<()> + Sync,
) -> Result<()> {
    let last_report = Mutex::new(None::<Instant>);
    let watcher = &|event| {
        if let Event::Progress { done, .. } = event {
            let mut last = last_report.lock();
            if done > 0 && last.is_some_and(|last| last.elapsed() < PROGRESS_INTERVAL) {
                return Ok(());
            }
            *last = Some(Instant::now());
        }
        record(event)
    };
    cancellation::with_token(app.store()?, attempt, |cancel| {
        super::run(&JobContext { app, attempt, is_assistant, watcher, cancel })
    })
}
