//! Studies: queueing one as a job, running one, and keeping a detector that it trained.

use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use tokio_util::sync::CancellationToken;
use wolfcheck_detectors::Detector;
use wolfcheck_experiments::{
    CellScheduler, ClassifierClient, DetectorSource, Environment, ExperimentRunner, OpenDataset, StudyFolder,
    StudyOutcome, TRAINED_DETECTORS_FILE, TrainedDetector, stored_detectors,
};
use wolfcheck_shared::{
    attacks::Neighbours,
    jobs::{Job, StudyRequest},
    study::{KeepRequest, Study},
};
use wolfcheck_store::Refusal;
use wolfcheck_training::Watcher;

use super::{
    blame_input, detectors::DetectorCache, library, llm, names, storage::RunStorage, training::open_start,
};
use crate::{App, jobs, runtime::block_on};

/// Where the command line and a job differ.
pub struct StudyContext<'a> {
    /// The job's id, or the study's name.
    pub id: &'a str,
    pub folder: StudyFolder,
    pub open_dataset: OpenDataset<'a>,
    pub classifier_client: ClassifierClient,
    pub storage: &'a RunStorage<'a>,
    pub scheduler: &'a dyn CellScheduler,
    pub watcher: Watcher<'a>,
    pub cancel: &'a CancellationToken,
}

/// Fills in each recipe from its preset, and validates the study.
pub fn complete(study: Study) -> Result<Study, Refusal> {
    wolfcheck_experiments::check_study(study).map_err(Refusal::Invalid)
}

/// The study names its datasets by their ids.
pub fn launch(app: &App, study: Study, member: &str) -> Result<Job> {
    let mut study = complete(study)?;
    library::open(app)?.check_study(&study).map_err(blame_input)?;
    for id in study.train.iter().chain([&study.test]).chain(study.attacked.values()) {
        let dataset = block_on(app.store()?.dataset(id))?;
        ensure!(
            dataset.report.rows > 0,
            Refusal::Invalid(format!(
                "No labelled row of {} can be read. Mend its mapping first.",
                dataset.name
            ))
        );
    }
    stored_detectors(&study).try_for_each(|id| app.detector_store()?.card(id).map(drop))?;
    if study.deceptive.is_empty() {
        for id in study.train.iter().chain([&study.test]) {
            let dataset = block_on(app.store()?.dataset(id))?;
            super::datasets::ensure_labels_resolved(&dataset)?;
            study.deceptive.extend(dataset.mapping.deceptive);
        }
    }
    super::evaluation::ensure_unseen_rows(app, &study)?;
    let request = StudyRequest { dataset: study.test.clone(), token_budget: study.token_budget, study };
    jobs::enqueue(app, &request, member)
}

/// Gives nothing to a worker that only assists.
pub fn run(app: &App, study: &Study, context: StudyContext) -> Result<Option<StudyOutcome>> {
    let (llm, attacker) =
        (llm::open(app)?, study.other_attacker.then(|| llm::open_attacker(app)).transpose()?);
    let mut cached = context.storage.cached(&*llm.client)?.cancelled_by(context.cancel);
    // An assistant must see the same rewrites as its leader.
    if context.scheduler.is_assistant() {
        cached = cached.without_asking_again();
    }
    let environment = Environment {
        job_id: context.id,
        folder: context.folder,
        detectors: app.fp32_detectors()?,
        open_start: &|id| open_start(app, id),
        classifier_client: &context.classifier_client,
        llm: &cached,
        attacker: attacker.as_ref().map(|attacker| &*attacker.client),
        pace: llm.pace,
        artifacts: &app.study_artifacts()?,
        encoders: app.encoders()?,
        engine: app.program.engines()?.training(),
        accelerator: app.accelerator(app.provider()?)?,
        cache_dir: &app.config.cache_dir,
        max_tokens: app.config.max_tokens,
        watcher: context.watcher,
    };
    ExperimentRunner::new(study, context.open_dataset, environment)?.run(context.scheduler)
}

impl DetectorSource for DetectorCache {
    fn detector(&self, id: &str) -> Result<Arc<Detector>> {
        self.get(Some(id))
    }

    fn neighbours(&self, words: &[String]) -> Result<Neighbours> {
        self.neighbours(words, &CancellationToken::new())
    }
}

/// A file of a finished job's report.
pub fn report_file(app: &App, job: &str, name: &str) -> Result<Vec<u8>> {
    let store = app.store()?;
    let key = format!("reports/{}/{name}", block_on(store.job(job))?.id);
    block_on(store.file(&key))?.context(Refusal::Missing("finished study"))
}

pub fn trained_by_job(app: &App, job: &str) -> Result<Vec<TrainedDetector>> {
    Ok(serde_json::from_slice(&report_file(app, job, TRAINED_DETECTORS_FILE)?)?)
}

/// Stores one of a study's detectors, so that it can be served.
pub fn keep(app: &App, trained: &[TrainedDetector], request: &KeepRequest) -> Result<()> {
    let detector =
        TrainedDetector::find(trained, request).context(Refusal::Missing("detector in this study"))?;
    let _reservation = names::reserve(app, &request.name)?;
    app.detector_store()?.save(&app.study_artifacts()?.bundle(detector, &request.name)?)
}
