//! Plain training of a head on frozen features, with its penalty chosen by cross-validation.

use anyhow::Result;
use itertools::Itertools;
use ndarray::{ArrayView1, ArrayView2, Axis};

use crate::{
    corpus::Corpus,
    folds::Folds,
    metrics::{Prediction, Scores, balanced_log_loss},
};

/// Tried from the strongest down, until the held-out loss rises.
const PENALTIES: [f64; 9] = [10_000.0, 3_000.0, 1_000.0, 300.0, 100.0, 30.0, 10.0, 3.0, 1.0];
pub const PENALTY_WITHOUT_FOLDS: f64 = 100.0;

pub trait HeadLearner {
    type Head;

    fn fit(
        &self,
        features: ArrayView2<f32>,
        classes: &[usize],
        class_count: usize,
        penalty: f64,
    ) -> Result<Self::Head>;

    fn probabilities(&self, head: &Self::Head, features: ArrayView1<f32>) -> Vec<f64>;
}

pub struct Trained<Head> {
    pub head: Head,
    pub penalty: f64,
    /// Scores on held-out folds, each with what it covers. Empty when there were too few rows.
    pub held_out: Vec<(String, Scores)>,
}

/// `features` has a row for each of the corpus's examples.
pub fn train<L: HeadLearner>(
    learner: &L,
    corpus: &Corpus,
    features: ArrayView2<f32>,
    seed: u64,
) -> Result<Trained<L::Head>> {
    let class_count = corpus.labels.len();
    let fit = |rows: &[usize], penalty: f64| {
        let classes = rows.iter().map(|&row| corpus.examples[row].class).collect_vec();
        learner.fit(features.select(Axis(0), rows).view(), &classes, class_count, penalty)
    };
    let all_rows = (0..corpus.examples.len()).collect_vec();
    let cross_validate = |folds: &Folds, penalty: f64| -> Result<Vec<Prediction>> {
        let outside =
            |fold: usize| all_rows.iter().copied().filter(|&row| folds.of_example[row] != fold).collect_vec();
        let heads: Vec<L::Head> = (0..folds.count).map(|fold| fit(&outside(fold), penalty)).try_collect()?;
        let predict = |&row: &usize| Prediction {
            class: corpus.examples[row].class,
            probabilities: learner.probabilities(&heads[folds.of_example[row]], features.row(row)),
        };
        Ok(all_rows.iter().map(predict).collect())
    };

    let (mut penalty, mut best) = (PENALTY_WITHOUT_FOLDS, Vec::new());
    if let Some(folds) = Folds::stratified(&corpus.examples, class_count, seed) {
        for candidate in PENALTIES {
            let predictions = cross_validate(&folds, candidate)?;
            if !best.is_empty() && balanced_log_loss(&predictions) >= balanced_log_loss(&best) {
                break;
            }
            (penalty, best) = (candidate, predictions);
        }
    }
    Ok(Trained { head: fit(&all_rows, penalty)?, penalty, held_out: summarise(corpus, &best) })
}

/// Each file's scores, and those against an attacker who picks each article's most misleading rewrite.
fn summarise(corpus: &Corpus, predictions: &[Prediction]) -> Vec<(String, Scores)> {
    let rows = || corpus.examples.iter().zip(predictions);
    let by_file = corpus.files.iter().enumerate().map(|(file, name)| {
        (
            name.clone(),
            rows().filter(|(example, _)| example.file == file).map(|(_, row)| row.clone()).collect_vec(),
        )
    });
    let hardest = (rows().filter_map(|(example, row)| Some((example.original?, row.clone()))))
        .sorted_by(|a, b| a.0.cmp(&b.0).then(a.1.of_truth().total_cmp(&b.1.of_truth())))
        .dedup_by(|a, b| a.0 == b.0)
        .map(|(_, row)| row);
    by_file
        .chain([("the hardest rewrite of each article".to_owned(), hardest.collect())])
        .filter(|(_, rows)| !rows.is_empty())
        .map(|(name, rows)| (name, Scores::of(&rows)))
        .collect()
}
