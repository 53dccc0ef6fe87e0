//! Writes what a run did on its detector's card.

use anyhow::Result;
use itertools::Itertools;
use tokio_util::sync::CancellationToken;
use wolfcheck_datasets::{Dataset, fingerprint};
use wolfcheck_detectors::{
    Detector,
    bundle::{Bundle, DataFile, Measurement, Provenance, RoundingCheck, Training},
};
use wolfcheck_metrics::Scores;
use wolfcheck_shared::{method::MethodInfo, training::Round};

use crate::{Run, Start, model::classifier::Classifier, pipeline::ServableModel, rounds::Rewrite};

/// Enough to tell the size of the rounding errors to about a tenth.
const MOST_ROUNDING_ROWS: usize = 48;

#[derive(Default)]
pub struct TrainingRecord {
    pub settings: serde_json::Value,
    pub prompts: Vec<String>,
    /// The corpus's rows that trained the detector or chose among its rounds.
    pub seen: Vec<usize>,
    pub results: Vec<Measurement>,
    pub rounds: Vec<Round>,
    /// The rows that a network did not train on, and rewrites of them. They calibrate it.
    pub held_out: Vec<usize>,
    pub held_out_rewrites: Vec<Rewrite>,
}

pub fn bundle(
    method: &MethodInfo,
    run: &Run,
    model: &ServableModel,
    record: &TrainingRecord,
) -> Result<Bundle> {
    let (data, texts) = (&run.data, run.data.texts(&record.seen));
    let (Classifier { featurizer, weights, members }, start) = (&model.classifier, run.start.as_ref());
    let own = texts.iter().map(|text| fingerprint(text)).unique().collect_vec();
    // The start's fingerprints stay, so that no evaluation takes its rows for unseen.
    let mut weights = weights.clone();
    weights.seen = weights.seen.iter().chain(&own).copied().sorted().dedup().collect();
    let files = data.files.iter().filter(|file| file.role == "train").map(|file| &file.file).join(", ");
    let origin = start.map_or(String::new(), |start| format!(", starting from {}", start.card().id));
    let summary =
        format!("Trained by the {} method on {} texts of {files}{origin}.", method.title, own.len());
    let provenance = Provenance {
        id: run.name.clone(),
        description: run.description.clone().unwrap_or(summary),
        labels: data.corpus.labels.clone(),
        deceptive: data.deceptive.clone(),
        training: Training {
            method: method.name.clone(),
            date: today(),
            seed: run.recipe.seed,
            settings: record.settings.clone(),
            data: data.files.clone(),
            prompts: record.prompts.clone(),
        },
    };
    let below = start.map_or(&[][..], Start::members).to_vec();
    let mut bundle = Bundle::of_head_over(below, members, featurizer, &weights, provenance)?;
    let tuned = model.encoder_files.as_ref().map(|folder| folder.path());
    bundle.encoder_files = tuned.or(start.and_then(Start::encoder_files)).map(Into::into);
    if let Some(start) = start {
        bundle.card.ancestors = start.lineage();
        bundle.card.limits.clone_from(&start.card().limits);
    }
    bundle.card.scope = model.scope;
    bundle.card.domains = model.domains.clone();
    bundle.card.calibration = model.calibration.clone();
    bundle.card.results = record.results.clone();
    bundle.card.rounding = check_rounding(run, &bundle, record)?;
    Ok(bundle)
}

/// On the rows that were held out, or else on those that were cross-validated.
fn check_rounding(run: &Run, bundle: &Bundle, record: &TrainingRecord) -> Result<Option<RoundingCheck>> {
    let rows = if record.held_out.is_empty() { &record.seen } else { &record.held_out };
    let step = rows.len().div_ceil(MOST_ROUNDING_ROWS).max(1);
    let texts = run.data.texts(rows).into_iter().step_by(step).collect_vec();
    let [quickest, exact] = [Detector::open_quickest, Detector::open].map(|open| {
        open(bundle.clone(), run.encoders, run.recipe.train_tokens())
            .map(|each| each.cached_in(run.cache_dir))
    });
    quickest?.check_rounding(&exact?, &texts, &CancellationToken::new())
}

pub fn describe(dataset: &Dataset, role: &str) -> DataFile {
    DataFile {
        file: dataset.name.clone(),
        role: role.to_owned(),
        sha256: dataset.sha256.clone(),
        rows: dataset.rows.len(),
        labels: dataset.label_counts().into_iter().filter(|(label, _)| !label.is_empty()).collect(),
    }
}

pub fn today() -> String {
    jiff::Timestamp::now().strftime("%F").to_string()
}

pub fn measurement(data: String, scores: &Scores) -> Measurement {
    Measurement { data, rows: scores.rows, auc: scores.auc, macro_f1: Some(scores.macro_f1) }
}
