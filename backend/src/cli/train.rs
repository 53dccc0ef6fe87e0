//! `train`.

use std::{path::PathBuf, slice};

use anyhow::{Result, ensure};
use clap::Args;
use serde_json::json;
use tokio_util::sync::CancellationToken;
use wolfcheck_datasets::{Content, labels::Classes};
use wolfcheck_detectors::{Detector, evaluation::classes_of};
use wolfcheck_shared::method::MethodInfo;
use wolfcheck_training::{Data, best_round, measurement, methods};

use super::{
    Output,
    dataset::DatasetArgs,
    evaluate,
    head_options::HeadArgs,
    output::{describe_estimate, event_printer, warn_of},
    recipe::{RecipeArgs, one_of},
};
use crate::{
    App,
    services::{
        detectors::ensure_valid_id,
        evaluation::Disguise,
        names::{self, Reservation},
        run_identity,
        storage::{RunStorage, prepare_folder},
        training::{TrainingPlan, start_of},
    },
};

#[derive(Args)]
pub struct TrainArgs {
    /// The training method
    #[arg(long, default_value = "vanilla", value_parser = one_of(methods::catalog().methods.iter().map(MethodInfo::choice)))]
    method: String,
    /// A file of labelled texts; may be repeated
    #[arg(long, value_name = "FILE", required = true)]
    train: Vec<PathBuf>,
    /// A file of rewrites, each with the id of its original; may be repeated
    #[arg(long, value_name = "FILE")]
    rewrites: Vec<PathBuf>,
    /// A file to measure the finished detector on, for its card; may be repeated
    #[arg(long, value_name = "FILE")]
    test: Vec<PathBuf>,
    /// The detector's id [default: the method and a digest]
    #[arg(long)]
    name: Option<String>,
    /// Its version, for the card of one that replaces another of the same id
    #[arg(long, value_name = "VERSION")]
    card_version: Option<String>,
    /// What the detector is for, for its card
    #[arg(long)]
    description: Option<String>,
    /// Where it should not be relied on, for its card; may be repeated
    #[arg(long, value_name = "SENTENCE")]
    limit: Vec<String>,
    /// Write the detector's folder here, and not to the data folder
    #[arg(long, value_name = "DIR")]
    output_dir: Option<PathBuf>,
    /// Stop after buying this many LLM tokens; the same command goes on from there
    #[arg(long)]
    token_budget: Option<u64>,
    /// Only say what it would cost
    #[arg(long)]
    estimate: bool,
    #[command(flatten)]
    recipe: RecipeArgs,
    #[command(flatten)]
    head: HeadArgs,
    #[command(flatten)]
    reading: DatasetArgs,
}

pub fn run(app: &App, args: TrainArgs, output: Output) -> Result<()> {
    // Whatever can be refused is refused before the slow part.
    let (method, recipe, head_options) =
        (methods::find(&args.method)?, args.recipe.recipe()?, args.head.options(app)?);
    let has_rounds = method.info.has_rounds;
    ensure!(!has_rounds || head_options.is_plain(), "The options for a linear head need --method vanilla");
    let start = start_of(app, &recipe)?;
    let recipe = start.iter().fold(recipe, |recipe, start| start.recipe(&recipe));
    for flag in args.recipe.overruled_in(&recipe) {
        tracing::warn!("--{flag} has no effect, since the detector to start from decides it");
    }
    let open = |paths: &[PathBuf], content| args.reading.open_all(paths, content, app);
    let (originals, rewrites) =
        (open(&args.train, Content::Labelled)?, open(&args.rewrites, Content::Rewrites)?);
    let data = Data::join_for(start.as_ref(), &originals, &rewrites, &args.reading.deceptive)?;
    let data = head_options.select(data)?;
    drop((originals, rewrites));
    warn_of(&data.corpus.warnings);
    let tests = open(&args.test, Content::Labelled)?;
    for test in &tests {
        classes_of(test, &Classes { labels: &data.corpus.labels, deceptive: &data.deceptive }, &[])?;
    }
    let (name, description) = (args.name.clone(), args.description.clone());
    let plan = TrainingPlan { method, recipe, head_options, data, start, name, description };
    let mut storage = RunStorage::for_command(app, args.token_budget);
    let estimate = plan.estimate(app)?;
    let lines = describe_estimate(&method.info.title, &estimate);
    if args.estimate {
        return output.print(&estimate, lines);
    }
    lines.iter().for_each(|line| tracing::info!("{line}"));
    let _reservation = args.prepare_destination(app)?;
    if has_rounds {
        storage = storage.with_checkpoints(&run_identity::digest(app, &plan)?);
    }

    let mut trained = plan.train(app, &storage, &event_printer(), &CancellationToken::new())?;
    let detector = Detector::open(trained.bundle.clone(), app.encoders()?, app.config.max_tokens)?;
    for test in tests {
        let report =
            evaluate::with_progress(app, &detector, slice::from_ref(&test), &[], &Disguise::default())?;
        trained.bundle.card.results.push(measurement(test.name, &report.evaluation.whole.estimated.scores));
    }
    trained.bundle.card.limits.extend_from_slice(&args.limit);
    trained.bundle.card.version.clone_from(&args.card_version);
    match &args.output_dir {
        Some(folder) => trained.bundle.write(&folder.join(&trained.bundle.card.id))?,
        None => app.detector_store()?.save(&trained.bundle)?,
    }
    if has_rounds {
        storage.clear()?;
    }

    let (card, rounds) = (&trained.bundle.card, &trained.rounds);
    let document = json!({
        "detector": card.id, "labels": card.labels, "results": card.results, "calibration": card.calibration,
        "from": card.ancestors.first().map(|start| &start.id), "rows": estimate.rows,
        "warm_start": rounds.first(),
        "rounds": rounds.get(1..).unwrap_or_default(), "kept_round": rounds.first().map(|_| best_round(rounds)),
    });
    let prompts = card.training.prompts.iter().map(|prompt| format!("Trained against {prompt:?}"));
    let results = card.results.iter().map(evaluate::describe);
    output.print(&document, prompts.chain(results).chain([format!("Saved the detector {}", card.id)]))
}

impl TrainArgs {
    fn prepare_destination(&self, app: &App) -> Result<Option<Reservation>> {
        let Some(folder) = &self.output_dir else {
            app.detector_store()?.prepare(self.name.as_deref())?;
            return self.name.as_deref().map(|name| names::reserve(app, name)).transpose();
        };
        if let Some(name) = &self.name {
            ensure_valid_id(name)?;
            ensure!(!folder.join(name).exists(), "{} exists already", folder.join(name).display());
        }
        prepare_folder(folder).map(|()| None)
    }
}
