//! `evaluate`.

use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::Args;
use itertools::Itertools;
use serde::Serialize;
use wolfcheck_detect::{Detector, progress::Progress};
use wolfcheck_lab::{
    dataset::{Content, Dataset},
    labels::Classes,
    metrics::{Prediction, Scores},
};
use wolfcheck_shared::attack::{Attack, AttackKind};

use super::{Output, dataset::DatasetArgs, lines, warn_of};
use crate::settings::Settings;

/// An AUC this far under chance is more likely a mix-up of labels than a bad detector.
const SUSPICIOUS_AUC: f64 = 0.35;

#[derive(Args)]
pub struct EvaluateArgs {
    /// The detector [default: starter-hardened]
    #[arg(long)]
    detector: Option<String>,
    /// A file of labelled texts
    #[arg(long, value_name = "FILE")]
    data: PathBuf,
    /// Apply this attack to every text first
    #[arg(long, value_name = "KIND")]
    attack: Option<AttackKind>,
    /// The attack's rate
    #[arg(long)]
    rate: Option<f64>,
    /// The attack's seed for the first row; each later row adds 1
    #[arg(long, default_value_t = 0)]
    seed: u64,
    #[command(flatten)]
    reading: DatasetArgs,
}

#[derive(Serialize)]
pub struct Evaluation {
    detector: String,
    #[serde(flatten)]
    pub scores: Scores,
    /// Rows whose text the detector was trained on.
    seen_in_training: usize,
    warnings: Vec<String>,
}

pub fn run(args: EvaluateArgs, settings: &Settings, output: Output) -> Result<()> {
    let dataset = args.reading.open(&args.data, Content::Labelled, settings)?;
    let catalog = settings.catalog()?;
    let detector =
        Detector::clone(&*catalog.detector(args.detector.as_deref())?).cached_in(&settings.cache_dir);
    let disguise = |row: usize, text: &str| match args.attack {
        Some(kind) => Ok(catalog
            .attack(Attack::new(kind, args.rate, args.seed.wrapping_add(row as u64))?, text, &|| true)?
            .text),
        None => Ok(text.to_owned()),
    };
    let evaluation = measure(&detector, &dataset, &args.reading.deceptive, disguise)?;
    output.print(&evaluation, lines([describe(&dataset.name, &evaluation.scores)]))
}

/// The detector's class for each row.
pub fn classes_of(dataset: &Dataset, classes: &Classes, deceptive: &[String]) -> Result<Vec<usize>> {
    let labels = dataset.label_counts().into_keys().collect_vec();
    let matched =
        classes.matching(&labels, deceptive).with_context(|| format!("Could not score {}", dataset.name))?;
    Ok(dataset.rows.iter().map(|row| matched[labels.partition_point(|label| *label < row.label)]).collect())
}

pub fn measure(
    detector: &Detector,
    dataset: &Dataset,
    deceptive: &[String],
    disguise: impl Fn(usize, &str) -> Result<String>,
) -> Result<Evaluation> {
    let card = detector.card();
    let classes =
        classes_of(dataset, &Classes { labels: &card.labels, deceptive: &card.deceptive }, deceptive)?;
    let mut progress = Progress::start(format!("Scoring {}", dataset.name), dataset.rows.len() as u64);
    let mut predictions = Vec::new();
    for (index, (row, class)) in dataset.rows.iter().zip(classes).enumerate() {
        let probabilities = detector.probabilities(&disguise(index, &row.text)?);
        predictions.push(Prediction {
            class,
            probabilities: probabilities.with_context(|| format!("Row {}", index + 1))?,
        });
        progress.advance(1);
    }

    let scores = Scores::of(&predictions);
    let seen_in_training = dataset.count_among(detector.seen_texts());
    let mut warnings = Vec::new();
    if seen_in_training > 0 {
        warnings.push(format!(
            "The detector was trained on {seen_in_training} of these {} texts, which flatters the result",
            scores.rows
        ));
    }
    match scores.auc {
        None => warnings.push("Every row has the same label, so AUC is undefined".to_owned()),
        Some(..SUSPICIOUS_AUC) => warnings
            .push("AUC is far under 0.5. Are the labels the wrong way round? See --deceptive".to_owned()),
        Some(_) => {}
    }
    warn_of(&warnings);
    Ok(Evaluation {
        detector: card.id.clone(),
        scores,
        seen_in_training,
        warnings: [dataset.warnings.clone(), warnings].concat(),
    })
}

pub fn describe(name: &str, scores: &Scores) -> String {
    let auc = scores.auc.map_or("undefined".to_owned(), |auc| format!("{auc:.3}"));
    format!("AUC {auc}  macro-F1 {:.3}  on {} rows of {name}", scores.macro_f1, scores.rows)
}
