//! Scores a detector on a dataset's rows.

use anyhow::{Context, Result};
use itertools::Itertools;
use wolfcheck_detect::Detector;
use wolfcheck_lab::{
    dataset::Dataset,
    labels::Classes,
    metrics::{Prediction, Scores},
};

/// The detector's class for each row.
pub fn classes_of(dataset: &Dataset, classes: &Classes, named_deceptive: &[String]) -> Result<Vec<usize>> {
    let labels = dataset.label_counts().into_keys().collect_vec();
    let matched = classes
        .matching(&labels, named_deceptive)
        .with_context(|| format!("Could not score {}", dataset.name))?;
    Ok(dataset.rows.iter().map(|row| matched[labels.partition_point(|label| *label < row.label)]).collect())
}

/// `text_of` is given each row's place and text, and gives what to score: `None` leaves the row out.
pub fn score(
    detector: &Detector,
    dataset: &Dataset,
    named_deceptive: &[String],
    mut text_of: impl FnMut(usize, &str) -> Result<Option<String>>,
) -> Result<Scores> {
    let card = detector.card();
    let classes =
        classes_of(dataset, &Classes { labels: &card.labels, deceptive: &card.deceptive }, named_deceptive)?;
    let mut predictions = Vec::new();
    for (index, (row, class)) in dataset.rows.iter().zip(classes).enumerate() {
        if let Some(text) = text_of(index, &row.text)? {
            predictions.push(Prediction {
                class,
                probabilities: detector.probabilities(&text).with_context(|| format!("Row {}", index + 1))?,
            });
        }
    }
    anyhow::ensure!(!predictions.is_empty(), "No row of {} is left to score", dataset.name);
    Ok(Scores::of(&predictions))
}
