//! A job that runs a study, and stores its report.

use anyhow::Result;
use wolfcheck_datasets::Content;
use wolfcheck_experiments::{ClassifierClient, REPORT_FILES, TRAINED_DETECTORS_FILE};
use wolfcheck_extract::Allowed;
use wolfcheck_shared::{jobs::StudyRequest, study::Study};
use wolfcheck_training::CheckpointStore;

use super::{BackgroundJob, JobContext, cells::SharedCells};
use crate::{
    runtime::{self, block_on},
    services::{
        datasets, library,
        storage::RunStorage,
        studies::{self, StudyContext},
    },
};

impl BackgroundJob for StudyRequest {
    fn title(&self, _: &str) -> String {
        self.study.name.clone()
    }

    fn datasets(&self) -> Vec<String> {
        let Study { test, train, rewrites, supplied, attacked, .. } = &self.study;
        let files = supplied.values().chain(attacked.values());
        [test].into_iter().chain(train).chain(rewrites).chain(files).cloned().collect()
    }

    fn run(self, job: &JobContext) -> Result<()> {
        let &JobContext { app, attempt, is_assistant, watcher, cancel } = job;
        let (store, pictures) = (app.store()?, library::path(app)?);
        let open_dataset = |id: &str, content: Content| {
            let stored = block_on(store.dataset(id))?;
            let mapping = block_on(store.mapping_at_launch(&attempt.job.id, id))?.unwrap_or(stored.mapping);
            anyhow::Ok((datasets::read_as(app, id, &stored.name, &mapping, content)?, pictures.clone()))
        };
        let storage = RunStorage::for_job(app, attempt).with_report(&attempt.job.id);
        let allowed = Allowed(app.config.classifier_allow.clone());
        let context = StudyContext {
            id: &attempt.job.id,
            folder: library::open(app)?,
            open_dataset: &open_dataset,
            classifier_client: ClassifierClient::new(allowed, None, runtime::handle())?.cancelled_by(cancel),
            storage: &storage,
            scheduler: &SharedCells::new(store, attempt, is_assistant),
            watcher,
            cancel,
        };
        let Some(outcome) = studies::run(app, &self.study, context)? else { return Ok(()) };
        storage.save(TRAINED_DETECTORS_FILE, serde_json::to_vec(&outcome.trained)?)?;
        for file in REPORT_FILES {
            storage.save(file.name, (file.render)(&outcome.report).into_bytes())?;
        }
        job.finish()
    }
}
