//! Training runs: what they cost, queueing one as a job, and running one.

use anyhow::{Result, ensure};
use tokio_util::sync::CancellationToken;
use wolfcheck_datasets::Dataset;
use wolfcheck_shared::{
    jobs::{Job, Resumption, TrainingRequest},
    limits::thousands,
    recipe::{Preset, Recipe},
    rows::TrainingEstimate,
};
use wolfcheck_store::Refusal;
use wolfcheck_training::{
    Data, HeadOptions, Pace, RoundServices, Run, Start, Trained, Watcher,
    methods::{self, Method},
};

use super::{blame_input, datasets, library, llm, storage::RunStorage};
use crate::{App, jobs, runtime::block_on};

/// What to train, from the command line's flags or from a job's request.
pub struct TrainingPlan {
    pub method: &'static Method,
    pub recipe: Recipe,
    pub head_options: HeadOptions,
    pub data: Data,
    pub start: Option<Start>,
    pub name: Option<String>,
    pub description: Option<String>,
}

impl TrainingPlan {
    pub fn of_request(
        request: &TrainingRequest,
        start: Option<Start>,
        dataset: Dataset,
        named_deceptive: &[String],
    ) -> Result<Self> {
        let recipe = methods::complete(&request.recipe, Preset::Standard)?;
        Ok(Self {
            method: methods::find(request.method())?,
            recipe: start.iter().fold(recipe, |recipe, start| start.recipe(&recipe)),
            head_options: HeadOptions::default(),
            data: Data::join_for(start.as_ref(), &[dataset], &[], named_deceptive)?,
            start,
            name: request.name.clone(),
            description: None,
        })
    }

    pub fn estimate(&self, app: &App) -> Result<TrainingEstimate> {
        // A method without rounds must work however the LLM is set up.
        let pace = if self.method.info.has_rounds { app.llm()?.pace } else { Pace::EMBEDDED };
        wolfcheck_training::estimate(self.method, &self.recipe, &self.data.corpus, pace)
    }

    /// Goes on from the last checkpoint in `storage`. The detector is not saved yet.
    pub fn train(
        self,
        app: &App,
        storage: &RunStorage,
        watcher: Watcher,
        cancel: &CancellationToken,
    ) -> Result<Trained> {
        let Self { method, recipe, head_options, data, start, name, description } = self;
        // Opened for each run, so that an embedded model's memory is given back afterwards.
        let configured = method.info.has_rounds.then(|| llm::open(app)).transpose()?;
        let llm = configured.as_ref().map(|llm| storage.cached(&*llm.client)).transpose()?;
        let llm = llm.map(|llm| llm.cancelled_by(cancel));
        let services = llm.as_ref().zip(configured.as_ref());
        let run = Run {
            recipe: &recipe,
            head_options,
            data,
            start,
            name,
            description,
            encoders: app.encoders()?,
            cache_dir: &app.config.cache_dir,
            engine: app.program.engines()?.training(),
            accelerator: app.accelerator(app.provider()?)?,
            watcher,
            services: services.map(|(llm, configured)| RoundServices {
                llm,
                pace: configured.pace,
                checkpoints: storage,
            }),
        };
        let trained = wolfcheck_training::train(method, run)?;
        if let Some(llm) = &llm {
            let (replies, tokens) = (llm.calls().1, thousands(llm.tokens_spent() as usize));
            tracing::info!("Bought {replies} LLM replies, for {tokens} tokens");
        }
        Ok(trained)
    }
}

pub fn open_start(app: &App, id: &str) -> Result<Start> {
    Start::of(app.detector_store()?.load(id)?)
}

/// The detector that the recipe starts from, if it names one.
pub fn start_of(app: &App, recipe: &Recipe) -> Result<Option<Start>> {
    recipe.from.as_deref().map(|id| open_start(app, id)).transpose()
}

/// Checks a request as a launch would, and says what it would use and cost. It fills in the recipe's absent options.
pub fn estimate_job(app: &App, request: &mut TrainingRequest) -> Result<TrainingEstimate> {
    request.recipe = methods::complete(&request.recipe, Preset::Standard)?;
    library::open(app)?.check_recipe(&request.recipe).map_err(blame_input)?;
    app.detector_store()?.prepare(request.name.as_deref())?;
    if let Some(name) = &request.name {
        block_on(app.store()?.ensure_name_is_free(name))?;
    }
    let (dataset, stored) = datasets::open(app, &request.dataset)?;
    let start = start_of(app, &request.recipe)?;
    let plan = TrainingPlan::of_request(request, start, dataset, &stored.mapping.deceptive);
    plan.and_then(|plan| plan.estimate(app)).map_err(blame_input)
}

pub fn launch(app: &App, mut request: TrainingRequest, member: &str) -> Result<Job> {
    estimate_job(app, &mut request)?;
    let (store, job) = (app.store()?, jobs::enqueue(app, &request, member)?);
    // An import may have ended since the estimate. From here on, none can take the name.
    if let Err(taken) = app.detector_store()?.prepare(Some(&job.title))
        && block_on(store.cancel_job(&job.id)).is_ok()
    {
        return Err(taken);
    }
    Ok(job)
}

/// Refuses a job whose detector could not be saved, before it spends anything more.
pub fn resume(app: &App, id: &str, resumption: &Resumption) -> Result<Job> {
    let store = app.store()?;
    let job = block_on(store.job(id))?;
    if job.is::<TrainingRequest>() && job.state.can_resume() {
        ensure!(
            !app.detector_store()?.ids()?.contains(&job.title),
            Refusal::Conflict(format!(
                "A detector called {} exists already. Have it deleted, or launch a job with another name.",
                job.title
            ))
        );
    }
    block_on(store.resume_job(id, resumption))
}
