//! A job that trains a detector.

use std::env;

use anyhow::Result;
use wolfcheck_experiments::StudyFolder;
use wolfcheck_shared::{
    jobs::TrainingRequest,
    training::{Event, JobState},
};
use wolfcheck_training::{CheckpointStore, best_round};

use super::{BackgroundJob, JobContext};
use crate::{
    runtime::block_on,
    services::{
        datasets, library, run_identity,
        storage::RunStorage,
        training::{TrainingPlan, start_of},
    },
};

impl BackgroundJob for TrainingRequest {
    fn title(&self, job_id: &str) -> String {
        self.name.clone().unwrap_or_else(|| format!("{}-{job_id}", self.method()))
    }

    fn datasets(&self) -> Vec<String> {
        vec![self.dataset.clone()]
    }

    fn run(mut self, context: &JobContext) -> Result<()> {
        let &JobContext { app, attempt, watcher, cancel, .. } = context;
        let job = &attempt.job;
        let folder = if attempt.is_confined {
            library::open(app)?
        } else {
            StudyFolder::Unconfined(env::current_dir()?)
        };
        self.recipe = folder.locate_models(&self.recipe)?;
        let dataset = datasets::read(app, &self.dataset, &job.dataset_name, &job.mapping)?;
        let start = start_of(app, &self.recipe)?;
        let plan = TrainingPlan::of_request(&self, start, dataset, &job.mapping.deceptive)?;
        let storage = RunStorage::for_job(app, attempt).with_checkpoints(&job.id);
        if plan.method.info.has_rounds {
            drop_checkpoints_of_other_inputs(context, &plan, &storage)?;
        }
        let trained =
            TrainingPlan { name: Some(job.title.clone()), ..plan }.train(app, &storage, watcher, cancel)?;
        app.detector_store()?.publish(&trained.bundle, best_round(&trained.rounds), app.store()?, attempt)?;
        storage.clear()
    }
}

/// A job's request cannot change, but what it names can.
fn drop_checkpoints_of_other_inputs(
    &JobContext { app, attempt, watcher, .. }: &JobContext,
    plan: &TrainingPlan,
    storage: &RunStorage,
) -> Result<()> {
    let (store, inputs) = (app.store()?, run_identity::digest(app, plan)?);
    if block_on(store.inputs_of(attempt))?.is_some_and(|earlier| earlier != inputs) {
        let message =
            "Its LLM, one of its models or the detector that it starts from has changed, so it starts over.";
        watcher(Event::State { state: JobState::Running, message: Some(message.to_owned()) })?;
        storage.keep_only(&[])?;
    }
    block_on(store.record_inputs(attempt, &inputs))
}
