//! Checks that fine-tuning works on this machine, on generated weights.

use std::time::Instant;

use anyhow::{Result, ensure};
use ndarray::array;
use wolfcheck_detect::{doctor::Generated, encoder::Tunable};
use wolfcheck_learn::{Accelerator, EncoderShape, Input, Setup, Trainer};
use wolfcheck_shared::recipe::HeadKind;

use crate::heads;

const ENCODER: Generated = Generated { model_type: "bert", width: 128, layers: 2 };
const STEPS: u32 = 10;

/// Says what was seen.
pub fn examine_training(accelerator: Accelerator) -> Result<String> {
    let folder = tempfile::tempdir()?;
    ENCODER.write(folder.path())?;
    let Tunable { mut parameters, layers, heads, epsilon } = Tunable::read(folder.path(), ENCODER.layers)?;
    parameters.extend(heads::random(HeadKind::Linear, ENCODER.width, 2, 0));
    let encoder = Some(EncoderShape { layers, heads, epsilon, reads_first_token: false });
    let mut trainer = Trainer::new(
        &parameters,
        Setup { encoder, first_trained_layer: None, learning_rate: 1e-3, has_dropout: false, accelerator },
    )?;

    let texts = [4..36, 30..70].map(|tokens| Input::Windows(vec![(tokens.collect(), 1.0)]));
    let (start, mut losses) = (Instant::now(), Vec::new());
    for _ in 0..STEPS {
        losses.push(trainer.accumulate(&texts.each_ref(), &array![[0.5, 0.0], [0.0, 0.5]])?);
        trainer.step();
    }
    let (first, last) = (losses[0], losses[losses.len() - 1]);
    ensure!(last < first / 2.0, "The loss only went from {first:.3} to {last:.3}");
    let place = if accelerator == Accelerator::Cuda { "CUDA" } else { "the CPU" };
    Ok(format!(
        "On {place}, a tiny encoder's loss fell from {first:.3} to {last:.3}, at {:.0?} a step.",
        start.elapsed() / STEPS
    ))
}
