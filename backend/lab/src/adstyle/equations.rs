//! The paper's scores for a prompt.

use ndarray::{Array1, ArrayView2, Axis};

/// Eq. 1. Lower is more confusing.
pub fn confusion(auc: f64) -> f64 {
    (0.5 - auc).abs()
}

/// Eq. 2: how the prompt moves the average embedding. `None` without rows.
pub fn embedding_shift(originals: ArrayView2<f32>, rewrites: ArrayView2<f32>) -> Option<Array1<f32>> {
    Some(rewrites.mean_axis(Axis(0))? - originals.mean_axis(Axis(0))?)
}

/// Eq. 3, from 0.1 to 1.
pub fn adversarialness(auc: f64) -> f64 {
    1.0 - 1.8 * (auc - 0.5).abs()
}

/// The share of pairs that mean the same, rescaled to lie from 0.1 to 1.
pub fn coherency(same: usize, pairs: usize) -> f64 {
    0.1 + 0.9 * same as f64 / pairs as f64
}
