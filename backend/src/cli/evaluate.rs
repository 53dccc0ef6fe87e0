//! `evaluate`.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use serde::Serialize;
use wolfcheck_detect::{Detector, bundle::Measurement, progress::Progress};
use wolfcheck_lab::{
    dataset::{Content, Dataset},
    metrics::Scores,
    rewriting::{change_of_facts, rewrite},
};
use wolfcheck_shared::{
    attack::{Attack, AttackKind},
    styles, wording,
};
use wolfcheck_train::{PaidLlm, measurement, score};

use super::{Output, dataset::DatasetArgs, lines, warn_of};
use crate::{records::Records, settings::Settings};

/// An AUC this far under chance is more likely a mix-up of labels than a bad detector.
const SUSPICIOUS_AUC: f64 = 0.35;

#[derive(Args)]
pub struct EvaluateArgs {
    /// The detector [default: the live one]
    #[arg(long)]
    detector: Option<String>,
    /// A file of labelled texts
    #[arg(long, value_name = "FILE")]
    data: PathBuf,
    /// Have the LLM rewrite every text first: cnn, nyt, sun, enquirer, a tone, or an instruction
    #[arg(long, value_name = "STYLE")]
    restyle: Option<String>,
    /// Apply this attack to every text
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
    /// Rows that could not be restyled.
    left_out: usize,
    warnings: Vec<String>,
}

pub fn run(args: EvaluateArgs, settings: &Settings, output: Output) -> Result<()> {
    let dataset = args.reading.open(&args.data, Content::Labelled, settings)?;
    let catalog = settings.catalog()?;
    let detector =
        Detector::clone(&*catalog.detector(args.detector.as_deref())?).cached_in(&settings.cache_dir);
    let restyling = args
        .restyle
        .as_deref()
        .map(|style| anyhow::Ok((styles::instruction(style), settings.llm()?.llm, Records::open(settings)?)))
        .transpose()?;

    let disguise = |row: usize, text: &str| {
        let text = match &restyling {
            Some((instruction, llm, records)) => {
                let rewrite = rewrite(&PaidLlm::new(&**llm, records, None, 0), instruction, text, None)?;
                rewrite.ok().filter(|rewrite| change_of_facts(text, rewrite).is_none())
            }
            None => Some(text.to_owned()),
        };
        let (Some(kind), Some(text)) = (args.attack, &text) else { return Ok(text) };
        let attack = Attack::new(kind, args.rate, args.seed.wrapping_add(row as u64))?;
        Ok(Some(catalog.attack(attack, text, &|| true)?.text))
    };
    let evaluation = measure(&detector, &dataset, &args.reading.deceptive, disguise)?;
    output.print(&evaluation, lines([describe(&measurement(dataset.name, &evaluation.scores))]))
}

pub fn measure(
    detector: &Detector,
    dataset: &Dataset,
    deceptive: &[String],
    disguise: impl Fn(usize, &str) -> Result<Option<String>>,
) -> Result<Evaluation> {
    let mut progress = Progress::start(format!("Scoring {}", dataset.name), dataset.rows.len() as u64);
    let scores = score(detector, dataset, deceptive, |row, text| {
        disguise(row, text).inspect(|_| progress.advance(1))
    })?;
    let (seen_in_training, left_out) =
        (dataset.count_among(detector.seen_texts()), dataset.rows.len() - scores.rows);
    let mut warnings = Vec::new();
    if seen_in_training > 0 {
        warnings.push(format!(
            "The detector was trained on {seen_in_training} of these {} texts, which flatters the result",
            dataset.rows.len()
        ));
    }
    if left_out > 0 {
        warnings.push(format!(
            "Rows left out because their rewrite was unusable or changed the facts: {left_out}"
        ));
    }
    match scores.auc {
        None => warnings.push("Every row has the same label, so AUC is undefined".to_owned()),
        Some(..SUSPICIOUS_AUC) => warnings
            .push("AUC is far under 0.5. Are the labels the wrong way round? See --deceptive".to_owned()),
        Some(_) => {}
    }
    warn_of(&warnings);
    let warnings = [dataset.warnings.clone(), warnings].concat();
    Ok(Evaluation { detector: detector.card().id.clone(), scores, seen_in_training, left_out, warnings })
}

pub fn describe(result: &Measurement) -> String {
    let macro_f1 = result.macro_f1.map(|f1| format!("  macro-F1 {f1:.3}")).unwrap_or_default();
    format!("AUC {}{macro_f1}  on {} rows: {}", wording::score(result.auc), result.rows, result.data)
}
