//! The process that runs training jobs and studies, so that a crash or a full GPU never takes verdicts down.

use std::{
    io,
    process::{self, Stdio},
    sync::Arc,
    thread,
    time::{Duration, Instant},
};

use anyhow::Result;
use clap::Args;
use parking_lot::Mutex;
use tokio::runtime::{Handle, Runtime};
use wolfcheck_intake::Allowed;
use wolfcheck_lab::course::best_round;
use wolfcheck_report::FILES;
use wolfcheck_shared::{
    chat::LlmError,
    study::Study,
    team::Job,
    training::{Event, JobState},
};
use wolfcheck_store::{Attempt, Store, Superseded, is_disk_full};
use wolfcheck_train::{Data, Keeper, PaidLlm, Run, Watcher, train};

use crate::{
    catalog::Catalog,
    datasets,
    records::Records,
    settings::Settings,
    study::{Classifiers, Site, TRAINEES_FILE},
};

const LOWEST_PRIORITY: i32 = 19;
const RESTART_DELAY: Duration = Duration::from_secs(1);
const DISK_RETRY: Duration = Duration::from_secs(3);
/// Each report is a row, and also the moment at which a cancellation is noticed.
const PROGRESS_INTERVAL: Duration = Duration::from_secs(2);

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
    handle: Handle,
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
    // Checks come first. On Linux this reaches only the threads and children that start later.
    rustix::process::setpriority_process(None, LOWEST_PRIORITY)?;
    if args.until_input_closes {
        thread::spawn(|| {
            let _ = io::copy(&mut io::stdin(), &mut io::sink());
            process::exit(0);
        });
    }
    let (catalog, runtime) = (settings.fp32_catalog()?, Runtime::new()?);
    let store = runtime.block_on(Store::open(&settings.data_dir))?;
    let worker =
        Arc::new(Worker { catalog, handle: runtime.handle().clone(), store: store.clone(), settings });
    let outcome = runtime.block_on(store.work(move |job| {
        let worker = worker.clone();
        async move { tokio::task::spawn_blocking(move || worker.take(&job)).await? }
    }));
    // A job under way goes on from its checkpoint in the next worker.
    runtime.shutdown_background();
    outcome
}

impl Worker {
    fn take(&self, job: &str) -> Result<()> {
        let Some(attempt) = self.handle.block_on(self.store.claim_job(job))? else { return Ok(()) };
        let record = |state: JobState, message: Option<String>| {
            self.handle.block_on(self.store.record(&attempt, &Event::State { state, message }))
        };
        loop {
            let ending = match self.run(&attempt) {
                Ok(()) => Ok(()),
                Err(error) if error.is::<Superseded>() || is_disk_full(&error) => Err(error),
                Err(error) => match error.downcast_ref() {
                    Some(LlmError::Exhausted(why)) => record(JobState::Paused, Some(why.clone())),
                    _ => record(JobState::Failed, Some(format!("{error:#}"))),
                },
            };
            match ending {
                Err(error) if is_disk_full(&error) => {
                    tracing::warn!("Job {job} is waiting for room on the disk");
                    let _ = record(
                        JobState::Running,
                        Some(
                            "The disk is full. The job goes on from its last checkpoint once there is room."
                                .to_owned(),
                        ),
                    );
                    thread::sleep(DISK_RETRY);
                }
                Err(error) if error.is::<Superseded>() => return Ok(()),
                ending => return ending,
            }
        }
    }

    fn run(&self, attempt: &Attempt) -> Result<()> {
        let last_report = Mutex::new(None::<Instant>);
        let watcher = |event: Event| {
            if matches!(event, Event::Progress { .. }) {
                let mut last = last_report.lock();
                if last.is_some_and(|last| last.elapsed() < PROGRESS_INTERVAL)
                    && !matches!(event, Event::Progress { done: 0, .. })
                {
                    return Ok(());
                }
                *last = Some(Instant::now());
            }
            self.handle.block_on(self.store.record(attempt, &event))
        };
        let job = self.handle.block_on(self.store.job(&attempt.job.id))?;
        match &job.request.study {
            Some(study) => self.study(study, &job, attempt, &watcher)?,
            None => self.train(&job, attempt, &watcher)?,
        }
        watcher(Event::State { state: JobState::Finished, message: None })
    }

    fn study(&self, study: &Study, job: &Job, attempt: &Attempt, watcher: Watcher) -> Result<()> {
        let (settings, store) = (&self.settings, &self.store);
        let folder = settings.study_library.clone().unwrap_or_else(|| settings.data_dir.join("library"));
        let classifiers =
            Classifiers::new(Allowed(settings.classifier_allow.clone()), None, self.handle.clone())?;
        let records =
            Records::of_job(store.clone(), self.handle.clone(), attempt.clone()).for_report(&job.id);
        let site = Site {
            settings,
            catalog: &self.catalog,
            classifiers,
            folder,
            is_confined: true,
            replies: &records,
            token_budget: job.request.token_budget,
            tokens_spent: job.tokens_spent,
        };
        let open = |id: &str, _| {
            let (stored, file) =
                (self.handle.block_on(store.dataset(id))?, self.handle.block_on(store.dataset_file(id))?);
            Ok((datasets::parse(&stored.name, &file, &stored.mapping, settings)?, site.folder.clone()))
        };
        let conducted = site.conduct(study, &open, &job.id, watcher)?;

        records.save(TRAINEES_FILE, serde_json::to_vec(&conducted.trainees)?)?;
        FILES
            .iter()
            .try_for_each(|file| records.save(file.name, (file.write)(&conducted.findings).into_bytes()))
    }

    fn train(&self, job: &Job, attempt: &Attempt, watcher: Watcher) -> Result<()> {
        let file = self.handle.block_on(self.store.dataset_file(&job.request.dataset))?;
        let dataset = datasets::parse(&job.dataset_name, &file, &job.mapping, &self.settings)?;
        let run = Run {
            recipe: &job.request.recipe,
            data: Data::join(&[dataset], &[], &job.mapping.deceptive)?,
            name: Some(job.detector_name()),
            description: None,
            encoders: self.catalog.encoders(),
            cache_dir: &self.settings.cache_dir,
            accelerator: self.settings.accelerator(self.catalog.provider()),
            watcher,
        };
        // Made for each job, so that an embedded model's memory is given back afterwards.
        let chosen = self.settings.llm()?;
        let records = Records::of_job(self.store.clone(), self.handle.clone(), attempt.clone());
        let trained = train(
            job.request.method(),
            run,
            &PaidLlm::new(&*chosen.llm, &records, job.request.token_budget, job.tokens_spent),
            chosen.pace,
            &records,
        )?;

        self.handle.block_on(self.store.ensure_current(attempt))?;
        self.settings.shelf().save(&trained.bundle)?;
        watcher(Event::Saved {
            detector: trained.bundle.card.id.clone(),
            round: best_round(&trained.rounds),
        })?;
        records.keep_only(&[])
    }
}
