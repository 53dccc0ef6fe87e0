//! k-means++ seeding over the prompts' scaled shifts.

use ndarray::Array1;
use rand::{Rng, seq::IndexedRandom};

#[derive(Debug, PartialEq)]
pub struct Pick {
    pub index: usize,
    /// The probability with which it was drawn.
    pub chance: f64,
}

/// Picks `count` distinct vectors, or all if there are fewer.
///
/// The first is drawn by its length, and not uniformly, which could choose an incoherent prompt. Each
/// later one is drawn by its squared distance from the nearest picked. Where vectors coincide, all count alike.
pub fn k_means_plus_plus(vectors: &[Array1<f32>], count: usize, rng: &mut impl Rng) -> Vec<Pick> {
    let mut picks: Vec<Pick> = Vec::new();
    while picks.len() < count {
        let weight = |index: usize| {
            let distances = picks.iter().map(|pick| (&vectors[index] - &vectors[pick.index]).pow2().sum());
            f64::from(distances.reduce(f32::min).unwrap_or_else(|| vectors[index].pow2().sum().sqrt()))
                + f64::from(f32::MIN_POSITIVE)
        };
        let left = (0..vectors.len()).filter(|&index| picks.iter().all(|pick| pick.index != index));
        let weights: Vec<(usize, f64)> = left.map(|index| (index, weight(index))).collect();
        let Ok(&(index, weight)) = weights.choose_weighted(rng, |&(_, weight)| weight) else { break };
        picks.push(Pick { index, chance: weight / weights.iter().map(|(_, weight)| weight).sum::<f64>() });
    }
    picks
}
