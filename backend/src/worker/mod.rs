//! The process that runs training jobs and studies, so that a crash or a full GPU never takes verdicts down.

mod crew;
mod job;

use std::{
    io, panic,
    process::{self, Stdio},
    sync::Arc,
    thread,
    time::Duration,
};

use anyhow::Result;
use clap::Args;
use parking_lot::Mutex;
use wolfcheck_shared::{
    chat::LlmError,
    training::{Event, JobState},
};
use wolfcheck_store::{Errand, Store, Superseded, is_disk_full, is_unavailable};

use crate::{catalog::Catalog, runtime::wait, settings::Settings};

const LOWEST_PRIORITY: i32 = 19;
const RESTART_DELAY: Duration = Duration::from_secs(1);
const RETRY_DELAY: Duration = Duration::from_secs(3);

#[derive(Args)]
pub struct WorkerArgs {
    /// Stop when standard input closes, as it does when the server that started this worker dies
    #[arg(long)]
    until_input_closes: bool,
}

struct Worker {
    settings: Settings,
    store: Store,
    catalog: Catalog,
    /// An errand outlives a queue that failed under it, and the next must wait for it.
    busy: Mutex<()>,
}

pub fn keep_one_running(settings: Settings) {
    thread::spawn(move || {
        loop {
            let worker = settings.child(&["worker", "--until-input-closes"]).stdin(Stdio::piped()).spawn();
            let ending = worker.and_then(|mut worker| {
                // `wait` would close the pipe if it were left in place.
                let _lifeline = worker.stdin.take();
                worker.wait()
            });
            thread::sleep(RESTART_DELAY);
            tracing::warn!(
                "The worker stopped ({}). Starting another",
                ending.map_or_else(|error| error.to_string(), |status| status.to_string())
            );
        }
    });
}

pub fn work(args: WorkerArgs, settings: Settings) -> Result<()> {
    if args.until_input_closes {
        thread::spawn(|| {
            let _ = io::copy(&mut io::stdin(), &mut io::sink());
            process::exit(0);
        });
    }
    // The store comes first, so that the runtime's threads keep their priority.
    let store = settings.store()?;
    let catalog = behind_checks(|| settings.fp32_catalog())?;
    let worker = Arc::new(Worker { catalog, store, settings, busy: Mutex::default() });
    tracing::info!("The worker is waiting for jobs");
    loop {
        let own = worker.clone();
        let outcome =
            wait(
                worker.store.work(move |errand| {
                    let worker = own.clone();
                    async move {
                        tokio::task::spawn_blocking(move || behind_checks(|| worker.run(&errand))).await?
                    }
                }),
            );
        tracing::warn!(
            "The queue stopped ({:#}). Joining it again",
            outcome.err().unwrap_or_else(|| anyhow::anyhow!("closed"))
        );
        thread::sleep(RETRY_DELAY);
    }
}

/// Runs `work`, and the threads and children that it starts, at the lowest priority.
///
/// The queue's own threads must not be among those, or on a busy machine the worker would miss its heartbeats.
fn behind_checks<T: Send>(work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
    let lowered = || {
        rustix::process::setpriority_process(None, LOWEST_PRIORITY)?;
        work()
    };
    thread::scope(|scope| scope.spawn(lowered).join()).unwrap_or_else(|cause| panic::resume_unwind(cause))
}

/// Tries again for as long as the fault is one that passes, and says so to `on_wait`.
fn patiently<T>(mut work: impl FnMut() -> Result<T>, on_wait: impl Fn(&str)) -> Result<T> {
    loop {
        let why = match work() {
            Err(error) if is_disk_full(&error) => {
                "The disk is full. The job goes on from its last checkpoint once there is room."
            }
            Err(error) if is_unavailable(&error) => {
                "The store did not answer. The job goes on from its last checkpoint."
            }
            outcome => return outcome,
        };
        tracing::warn!("{why}");
        on_wait(why);
        thread::sleep(RETRY_DELAY);
    }
}

impl Worker {
    fn run(&self, errand: &Errand) -> Result<()> {
        let _turn = self.busy.lock();
        self.catalog.forget_changed();
        let outcome = match errand {
            Errand::Run(job) => self.lead(job),
            // Whatever a helper fails at, the leader does itself, and reports.
            Errand::Help(job) => self.help(job).or_else(|error| {
                tracing::info!(job, "Stopped helping: {error:#}");
                Ok(())
            }),
        };
        match outcome {
            Err(error) if error.is::<Superseded>() => tracing::info!("{error}"),
            outcome => outcome?,
        }
        Ok(())
    }

    fn lead(&self, job: &str) -> Result<()> {
        let Some(attempt) = patiently(|| wait(self.store.claim_job(job)), |_| {})? else { return Ok(()) };
        tracing::info!(job, "Running a job");
        let record = |state: JobState, message: &str| {
            wait(self.store.record(&attempt, &Event::State { state, message: Some(message.to_owned()) }))
        };
        let Err(error) = patiently(|| self.attempt(&attempt), |why| drop(record(JobState::Running, why)))
        else {
            return Ok(());
        };
        let (state, message) = match error.downcast_ref() {
            Some(LlmError::Exhausted(why)) => (JobState::Paused, why.clone()),
            _ => (JobState::Failed, format!("{error:#}")),
        };
        // An attempt that was superseded is refused here too.
        patiently(|| record(state, &message), |_| {})
    }
}
