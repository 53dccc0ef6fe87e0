//! Scores a detector on datasets' rows.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use itertools::Itertools;
use serde::Serialize;
use tokio_util::sync::CancellationToken;
use wolfcheck_datasets::{Dataset, labels::Classes};
use wolfcheck_metrics::{
    Prediction,
    bootstrap::{ScoredRow, ScoresWithIntervals},
    calibration_error,
};
use wolfcheck_shared::verdict::{Doubt, Verdict};

use crate::{Detector, Score};

#[derive(Serialize)]
pub struct Evaluation {
    #[serde(flatten)]
    pub whole: Performance,
    /// The detector's bag of words alone, held to the same thresholds, if it has one.
    pub bag_of_words: Option<Performance>,
}

#[derive(Serialize)]
pub struct Performance {
    /// By the likeliest label, also where the verdict is unsure.
    #[serde(flatten)]
    pub estimated: ScoresWithIntervals,
    pub calibration_error: f64,
    /// The share of rows that got an answer, and the share of those that were right.
    pub answered: f64,
    pub right_when_answered: Option<f64>,
    /// What the answers' records said that the last figure would be.
    pub claimed_right: Option<f64>,
    /// For each true label, how many rows got each verdict.
    pub verdicts: BTreeMap<String, BTreeMap<String, usize>>,
    pub unsure: BTreeMap<Doubt, usize>,
}

impl Performance {
    fn of(labels: &[String], rows: &[ScoredRow], verdicts: &[Verdict]) -> Self {
        let mean =
            |values: Vec<f64>| (!values.is_empty()).then(|| values.iter().sum::<f64>() / values.len() as f64);
        let predictions = rows.iter().map(|row| row.prediction.clone()).collect_vec();
        let answers = || predictions.iter().zip(verdicts).filter(|(_, verdict)| verdict.unsure.is_none());
        let mut counts: BTreeMap<String, BTreeMap<String, usize>> = BTreeMap::new();
        for (row, verdict) in predictions.iter().zip(verdicts) {
            *counts
                .entry(labels[row.class].clone())
                .or_default()
                .entry(verdict.label.clone())
                .or_default() += 1;
        }
        Self {
            estimated: ScoresWithIntervals::of(rows),
            calibration_error: calibration_error(&predictions),
            answered: answers().count() as f64 / rows.len() as f64,
            right_when_answered: mean(answers().map(|(row, _)| f64::from(row.is_right())).collect()),
            claimed_right: mean(
                answers().filter_map(|(_, verdict)| Some(verdict.band.record?.right)).collect(),
            ),
            verdicts: counts,
            unsure: verdicts.iter().filter_map(Verdict::doubt).counts().into_iter().collect(),
        }
    }
}

/// The detector's class for each row.
pub fn classes_of(dataset: &Dataset, classes: &Classes, named_deceptive: &[String]) -> Result<Vec<usize>> {
    let labels = dataset.label_counts().into_keys().collect_vec();
    let matched = classes
        .matching(&labels, named_deceptive)
        .with_context(|| format!("Could not score {}", dataset.name))?;
    Ok(dataset.rows.iter().map(|row| matched[labels.partition_point(|label| *label < row.label)]).collect())
}

impl Detector {
    /// How many texts to hand to [`Self::side_by_side`] at a time.
    pub fn texts_at_once(&self) -> usize {
        self.encoder().map_or(1, |encoder| encoder.texts_at_once())
    }

    /// Does `work` on each item, at once where their windows can share batches. The results are in order.
    pub fn side_by_side<Item: Sync, Output: Send>(
        &self,
        items: &[Item],
        work: impl Fn(&Item) -> Result<Output> + Sync,
    ) -> Result<Vec<Output>> {
        match self.encoder() {
            Some(encoder) => encoder.side_by_side(items, work),
            None => items.iter().map(work).collect(),
        }
    }
}

/// Gathers a detector's verdicts, file by file.
pub struct Evaluator<'a> {
    detector: &'a Detector,
    files: usize,
    rows: Vec<ScoredRow>,
    verdicts: Vec<Verdict>,
    bag_rows: Vec<ScoredRow>,
    bag_verdicts: Vec<Verdict>,
}

impl<'a> Evaluator<'a> {
    pub fn new(detector: &'a Detector) -> Self {
        Self {
            detector,
            files: 0,
            rows: Vec::new(),
            verdicts: Vec::new(),
            bag_rows: Vec::new(),
            bag_verdicts: Vec::new(),
        }
    }

    /// `text_of` is given each row's place and text, and gives what to score: `None` leaves the row out.
    pub fn add(
        &mut self,
        dataset: &Dataset,
        named_deceptive: &[String],
        mut text_of: impl FnMut(usize, &str) -> Result<Option<String>>,
    ) -> Result<()> {
        let (card, file, earlier) = (self.detector.card(), self.files, self.rows.len());
        let classes = classes_of(
            dataset,
            &Classes { labels: &card.labels, deceptive: &card.deceptive },
            named_deceptive,
        )?;
        let (detector, cancel) = (self.detector, CancellationToken::new());
        for rows in &dataset.rows.iter().enumerate().chunks(detector.texts_at_once()) {
            let mut texts = Vec::new();
            for (index, row) in rows {
                texts.extend(text_of(index, &row.text)?.map(|text| (index, text)));
            }
            let scores = detector.side_by_side(&texts, |(index, text)| {
                detector.score(detector.request(text, &cancel)).with_context(|| format!("Row {}", index + 1))
            })?;
            for (&(index, _), score) in texts.iter().zip(scores) {
                let scored = |probabilities| ScoredRow {
                    prediction: Prediction { class: classes[index], probabilities },
                    file,
                    article: dataset.rows[index].id.clone().unwrap_or_else(|| format!("{file} {index}")),
                };
                if let Some(probabilities) = score.bag_of_words.clone() {
                    self.bag_rows.push(scored(probabilities.clone()));
                    self.bag_verdicts.push(Score { probabilities, ..score.clone() }.verdict(card));
                }
                self.rows.push(scored(score.probabilities.clone()));
                self.verdicts.push(score.verdict(card));
            }
        }
        self.files += 1;
        ensure!(self.rows.len() > earlier, "No row of {} is left to score", dataset.name);
        Ok(())
    }

    pub fn evaluation(&self) -> Evaluation {
        let labels = &self.detector.card().labels;
        Evaluation {
            whole: Performance::of(labels, &self.rows, &self.verdicts),
            bag_of_words: (!self.bag_rows.is_empty())
                .then(|| Performance::of(labels, &self.bag_rows, &self.bag_verdicts)),
        }
    }
}
