//! Measures detectors on labelled texts.

use std::collections::HashSet;

use anyhow::{Result, ensure};
use itertools::Itertools;
use serde::Serialize;
use tokio_util::sync::CancellationToken;
use wolfcheck_attacks::rewriting::{change_of_facts, rewrite};
use wolfcheck_datasets::{Dataset, fingerprint, folds::stratify, labels::Classes};
use wolfcheck_detectors::{
    Detector,
    evaluation::{Evaluation, Evaluator, classes_of},
};
use wolfcheck_experiments::stored_detectors;
use wolfcheck_llm::CachedLlm;
use wolfcheck_metrics::{Prediction, Scores, paired};
use wolfcheck_shared::{
    attacks::Attack,
    gate::{GateMeasure, GateOutcome},
    study::Study,
    team::{Comparison, ComparisonRequest, Overlap, OverlapRequest, Standing},
};
use wolfcheck_store::Refusal;

use super::{attacks, blame_input, datasets, storage::RunStorage};
use crate::{App, runtime::block_on};

/// An AUC this far under chance is more likely a mix-up of labels than a bad detector.
const SUSPICIOUS_AUC: f64 = 0.35;
const MOST_COMPARED_ROWS: usize = 200;

/// What is done to each text before it is scored.
#[derive(Default)]
pub struct Disguise {
    /// For the LLM.
    pub instruction: Option<String>,
    /// For the first row. Each later row adds 1 to its seed.
    pub attack: Option<Attack>,
}

#[derive(Serialize)]
pub struct EvaluationReport {
    detector: String,
    #[serde(flatten)]
    pub evaluation: Evaluation,
    /// Rows whose text the detector was trained on.
    seen_in_training: usize,
    /// Rows that could not be restyled.
    left_out: usize,
    pub warnings: Vec<String>,
}

impl Disguise {
    /// `None` if the rewrite is unusable or changes the facts.
    fn apply(&self, app: &App, llm: Option<&CachedLlm>, row: usize, text: &str) -> Result<Option<String>> {
        let text = match self.instruction.as_ref().zip(llm) {
            Some((instruction, llm)) => {
                let rewritten = rewrite(llm, instruction, text, None)?;
                rewritten.ok().filter(|rewritten| change_of_facts(text, rewritten).is_none())
            }
            None => Some(text.to_owned()),
        };
        let (Some(attack), Some(text)) = (self.attack, &text) else { return Ok(text) };
        Ok(Some(attacks::attack(app, attack.for_row(row), text, &CancellationToken::new())?.text))
    }
}

/// `on_row` is called before each row is scored. An error from it stops the evaluation.
pub fn evaluate(
    app: &App,
    detector: &Detector,
    datasets: &[Dataset],
    deceptive: &[String],
    disguise: &Disguise,
    on_row: &mut dyn FnMut() -> Result<()>,
) -> Result<EvaluationReport> {
    let detector = detector.clone().cached_in(&app.config.cache_dir);
    let mut evaluator = Evaluator::new(&detector);
    // One for all rows, so that an LLM that is gone is waited for only once.
    let storage = RunStorage::for_command(app, None);
    let llm = disguise.instruction.as_ref().map(|_| storage.cached(&*app.llm()?.client)).transpose()?;
    for dataset in datasets {
        evaluator.add(dataset, deceptive, |row, text| {
            on_row().and_then(|()| disguise.apply(app, llm.as_ref(), row, text))
        })?;
    }
    let evaluation = evaluator.evaluation();
    let rows: usize = datasets.iter().map(|dataset| dataset.rows.len()).sum();
    let seen_in_training = datasets.iter().map(|dataset| dataset.count_among(&detector.seen_texts())).sum();
    let left_out = rows - evaluation.whole.estimated.scores.rows;
    let warnings = [
        (seen_in_training > 0).then(|| {
            format!("The detector was trained on {seen_in_training} of these {rows} texts, which flatters the result")
        }),
        (left_out > 0)
            .then(|| format!("Rows left out because their rewrite was unusable or changed the facts: {left_out}")),
        match evaluation.whole.estimated.scores.auc {
            None => Some("Every row has the same label, so AUC is undefined".to_owned()),
            Some(..SUSPICIOUS_AUC) => {
                Some("AUC is far under 0.5. Are the labels the wrong way round? See --deceptive".to_owned())
            }
            Some(_) => None,
        },
    ];
    let warnings = warnings.into_iter().flatten().collect();
    Ok(EvaluationReport {
        detector: detector.card().id.clone(),
        evaluation,
        seen_in_training,
        left_out,
        warnings,
    })
}

/// How many of a stored dataset's rows a study would leave out.
pub fn overlap(app: &App, request: &OverlapRequest) -> Result<Overlap> {
    let store = app.store()?;
    let texts_of =
        |id: &str| block_on(store.dataset(id)).and_then(|_| block_on(store.dataset_fingerprints(id)));
    let mut seen = HashSet::new();
    if let Some(train) = &request.train {
        seen.extend(texts_of(train)?);
    }
    for id in request.detectors.iter().unique() {
        seen.extend(app.detectors()?.get(Some(id.as_str())).map_err(blame_input)?.seen_texts());
    }
    let test = texts_of(&request.test)?;
    Ok(Overlap {
        rows: test.len(),
        seen_in_training: test.iter().filter(|text| seen.contains(*text)).count(),
    })
}

/// For a study that names its datasets by their ids.
pub fn ensure_unseen_rows(app: &App, study: &Study) -> Result<()> {
    let detectors = stored_detectors(study).cloned().collect();
    let request = OverlapRequest { test: study.test.clone(), train: study.train.clone(), detectors };
    let Overlap { rows, seen_in_training } = overlap(app, &request)?;
    ensure!(
        rows == 0 || seen_in_training < rows,
        Refusal::Invalid(
            "Every test row is also a training row. Choose another dataset to test on.".to_owned()
        )
    );
    Ok(())
}

/// Scores a detector and the live one on the same rows, on which neither was trained.
pub fn compare(app: &App, request: &ComparisonRequest, cancel: &CancellationToken) -> Result<Comparison> {
    let (dataset, stored) = datasets::open(app, &request.dataset)?;
    datasets::ensure_labels_resolved(&stored)?;
    let (candidate, live) = (app.detectors()?.get(Some(&request.detector))?, app.detectors()?.get(None)?);
    let seen: HashSet<u64> = candidate.seen_texts().into_iter().chain(live.seen_texts()).collect();
    let labels = dataset.label_counts().into_keys().collect_vec();
    let (old, new): (Vec<_>, Vec<_>) =
        dataset.rows.into_iter().partition(|row| seen.contains(&fingerprint(&row.text)));
    ensure!(
        !new.is_empty(),
        "One of the two was trained on every text of {}. Choose a test set.",
        stored.name
    );
    // Ordering by fingerprint is a shuffle that every comparison shares.
    let shuffled = new.into_iter().sorted_by_cached_key(|row| fingerprint(&row.text)).collect();
    let mut rows = stratify(shuffled, |row| labels.partition_point(|label| *label < row.label));
    rows.truncate(MOST_COMPARED_ROWS);
    let sample = Dataset { rows, ..dataset };

    let predict = |detector: &Detector| -> Result<Vec<Prediction>> {
        let (card, detector) = (detector.card(), detector.clone().cached_in(&app.config.cache_dir));
        let known = Classes { labels: &card.labels, deceptive: &card.deceptive };
        let classes = classes_of(&sample, &known, &stored.mapping.deceptive)?;
        detector.side_by_side(&sample.rows.iter().zip(classes).collect_vec(), |&(row, class)| {
            ensure!(!cancel.is_cancelled(), "The comparison was cancelled");
            let verdict = detector.predict(&row.text, cancel)?;
            let probabilities = card.labels.iter().map(|label| verdict.probability(label)).collect();
            Ok(Prediction { class, probabilities })
        })
    };
    let (before, after) = (predict(&live)?, predict(&candidate)?);
    let auc_interval = paired::auc_interval(&before, &after);
    let [live, candidate] = [(live, before), (candidate, after)].map(|(detector, predictions)| {
        let Scores { auc, macro_f1, .. } = Scores::of(&predictions);
        Standing { detector: detector.card().id.clone(), auc, macro_f1 }
    });
    let change = candidate.auc.zip(live.auc).map_or(0.0, |(after, before)| after - before);
    let winner = match GateMeasure::Auc.outcome(change, auc_interval) {
        GateOutcome::Better => Some(candidate.detector.clone()),
        GateOutcome::Worse => Some(live.detector.clone()),
        GateOutcome::Undecided => None,
    };
    Ok(Comparison {
        rows: sample.rows.len(),
        seen_in_training: old.len(),
        candidate,
        live,
        auc_interval,
        winner,
    })
}
