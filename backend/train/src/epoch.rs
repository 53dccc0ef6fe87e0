//! One pass of a trainer over its rows.

use anyhow::Result;
use itertools::Itertools;
use ndarray::Array2;
use rand::{SeedableRng, rngs::ChaCha8Rng, seq::SliceRandom};
use wolfcheck_learn::{Input, Trainer};

/// Texts are sorted by length within this many batches, which saves padding and keeps the order random.
const BATCHES_IN_BUCKET: usize = 20;

pub struct Epoch {
    pub class_count: usize,
    pub batch_size: usize,
    /// How many batches make one step.
    pub accumulation: usize,
    pub seed: u64,
}

impl Epoch {
    /// Each of `rows` is an input with its class. Gives the mean loss. `progress` hears the rows done.
    pub fn run(
        &self,
        trainer: &mut Trainer,
        rows: &[(Input, usize)],
        progress: impl Fn(usize) -> Result<()>,
    ) -> Result<f64> {
        let (mut rows, mut rng) = (rows.iter().collect_vec(), ChaCha8Rng::seed_from_u64(self.seed));
        rows.shuffle(&mut rng);
        rows.chunks_mut(self.batch_size * BATCHES_IN_BUCKET)
            .for_each(|bucket| bucket.sort_by_key(|(input, _)| input.length()));
        let mut batches = rows.chunks(self.batch_size).collect_vec();
        batches.shuffle(&mut rng);
        // As in the fitted head, every class has the same total weight.
        let sizes = rows.iter().counts_by(|(_, class)| *class);
        let class_weight = |class: usize| rows.len() as f32 / (sizes[&class] * sizes.len()) as f32;

        trainer.seed(self.seed);
        let (mut total_loss, mut done) = (0.0, 0);
        for step in batches.chunks(self.accumulation) {
            let step_rows: usize = step.iter().map(|batch| batch.len()).sum();
            for batch in step {
                progress(done)?;
                let targets = Array2::from_shape_fn((batch.len(), self.class_count), |(row, class)| {
                    if batch[row].1 == class { class_weight(class) / step_rows as f32 } else { 0.0 }
                });
                let inputs = batch.iter().map(|(input, _)| input).collect_vec();
                total_loss += trainer.accumulate(&inputs, &targets)? * step_rows as f64;
                done += batch.len();
            }
            trainer.step();
        }
        Ok(total_loss / rows.len() as f64)
    }
}
