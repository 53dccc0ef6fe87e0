//! AUC and macro-F1, as scikit-learn defines them, and measures of calibration.

use itertools::Itertools;
use serde::Serialize;

const CONFIDENCE_BINS: f64 = 10.0;

/// A row's true class, and the probability that a detector gave to each class.
#[derive(Clone, Debug)]
pub struct Prediction {
    pub class: usize,
    pub probabilities: Vec<f64>,
}

impl Prediction {
    pub fn of_truth(&self) -> f64 {
        self.probabilities[self.class]
    }

    pub fn confidence(&self) -> f64 {
        self.probabilities[self.likeliest()]
    }

    pub fn is_right(&self) -> bool {
        self.likeliest() == self.class
    }

    pub fn likeliest(&self) -> usize {
        self.probabilities.iter().position_max_by(|a, b| a.total_cmp(b)).unwrap_or_default()
    }
}

#[derive(Clone, Copy, Debug, Serialize)]
pub struct Scores {
    pub rows: usize,
    /// Each class against the rest, averaged. Undefined when the rows hold one class.
    pub auc: Option<f64>,
    pub macro_f1: f64,
    pub accuracy: f64,
}

impl Scores {
    pub fn of(predictions: &[Prediction]) -> Self {
        let true_classes: Vec<usize> = predictions.iter().map(|row| row.class).sorted().dedup().collect();
        let all_classes =
            predictions.iter().map(Prediction::likeliest).chain(true_classes.clone()).sorted().dedup();
        Self {
            rows: predictions.len(),
            auc: (true_classes.len() > 1)
                .then(|| mean(true_classes.iter().map(|&class| auc(predictions, class)))),
            macro_f1: mean(all_classes.map(|class| f1(predictions, class))),
            accuracy: mean(predictions.iter().map(|row| f64::from(row.is_right()))),
        }
    }
}

/// The cross-entropy, with every class counting the same.
pub fn balanced_log_loss(predictions: &[Prediction]) -> f64 {
    let classes = predictions.iter().map(|row| row.class).sorted().dedup();
    mean(classes.map(|class| {
        mean(predictions.iter().filter(|row| row.class == class).map(|row| -row.of_truth().ln()))
    }))
}

/// The expected calibration error: the gap between confidence and accuracy, in bins of a tenth.
pub fn calibration_error(predictions: &[Prediction]) -> f64 {
    let bin = |row: &&Prediction| (row.confidence() * CONFIDENCE_BINS).min(CONFIDENCE_BINS - 1.0) as usize;
    let gap = |rows: &[&Prediction]| {
        rows.iter().map(|row| row.confidence() - f64::from(row.is_right())).sum::<f64>().abs()
    };
    let sorted = predictions.iter().sorted_by_key(bin).collect_vec();
    sorted.chunk_by(|a, b| bin(a) == bin(b)).map(gap).sum::<f64>() / predictions.len() as f64
}

/// The chance that a row of the class outscores a row of another. A tie counts half.
fn auc(predictions: &[Prediction], class: usize) -> f64 {
    let others: Vec<f64> = (predictions.iter().filter(|row| row.class != class))
        .map(|row| row.probabilities[class])
        .sorted_by(f64::total_cmp)
        .collect();
    mean(predictions.iter().filter(|row| row.class == class).map(|row| {
        let below = others.partition_point(|&other| other < row.of_truth());
        let below_or_tied = others.partition_point(|&other| other <= row.of_truth());
        (below + below_or_tied) as f64 / (2 * others.len()) as f64
    }))
}

fn f1(predictions: &[Prediction], class: usize) -> f64 {
    let actual = predictions.iter().filter(|row| row.class == class);
    let found = actual.clone().filter(|row| row.likeliest() == class).count();
    let claimed = predictions.iter().filter(|row| row.likeliest() == class).count();
    2.0 * found as f64 / (actual.count() + claimed) as f64
}

fn mean(values: impl Iterator<Item = f64>) -> f64 {
    let (count, sum) = values.fold((0.0, 0.0), |(count, sum), value| (count + 1.0, sum + value));
    sum / count
}
