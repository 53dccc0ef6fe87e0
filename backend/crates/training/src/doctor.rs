//! Checks that training works on this machine, on generated weights.

use std::time::Instant;

use anyhow::{Result, ensure};
use ndarray::{Array2, array};
use wolfcheck_models::{doctor::Generated, encoder::Tunable};
use wolfcheck_shared::recipe::HeadKind;

use crate::{
    engine::{Accelerator, Engine, Input, Objective, Parameters, Post, Setup, Tokens, Trainer},
    model::head,
    two_branch::layers::{self, Sizes},
};

const ENCODER: Generated = Generated { model_type: "bert", width: 128, layers: 2 };
const STEPS: u32 = 10;
/// Texts, and the tokens of each.
pub const TIMED_BATCH: [usize; 2] = [8, 256];
/// The cosine of two gradients. A GPU multiplies in bf16.
const LEAST_AGREEMENT: f32 = 0.99;

/// Describes how the losses fell.
pub fn examine_training(engine: &dyn Engine, accelerator: Accelerator) -> Result<String> {
    let folder = tempfile::tempdir()?;
    ENCODER.write(folder.path())?;
    let Tunable { parameters, shape } = Tunable::read(folder.path(), ENCODER.layers)?;
    let setup = Setup { encoder: Some(shape), learning_rate: 1e-3, accelerator, ..Setup::default() };
    let trainer =
        |top: Parameters| engine.trainer(&parameters.clone().into_iter().chain(top).collect(), setup);

    let texts = [4..36, 30..70].map(|tokens| Input::Windows(vec![(tokens.collect(), 1.0)]));
    let of_encoder = learn(trainer(head::random(HeadKind::Linear, ENCODER.width, 2, 0))?, &texts)?;

    let pictures = [array![0.0, 1.0], array![1.0, 0.0]];
    let posts = [(4..12, &pictures[0]), (30..40, &pictures[1])].map(|(tokens, picture)| {
        let (tokens, picture) = (Tokens::Rows(tokens.collect()), Some(picture.clone()));
        Input::Post(Box::new(Post { tokens, frequencies: array![0.1], picture }))
    });
    let sizes = Sizes { embedding: ENCODER.width, categories: 1, picture: Some(2), width: 128, classes: 2 };
    let layers = layers::initial(&sizes, &pictures.each_ref().map(|picture| picture.view()), 0)?;
    let of_network = learn(trainer(layers)?, &posts)?;

    let place = if accelerator == Accelerator::Cuda { "CUDA" } else { "the CPU" };
    Ok(format!("On {place}, a tiny encoder's {of_encoder}, and a two-branch network's {of_network}."))
}

/// Compares a batch's gradient with the CPU's, and times steps on that batch.
pub fn examine_step(engine: &dyn Engine, accelerator: Accelerator, encoder: &Generated) -> Result<String> {
    let folder = tempfile::tempdir()?;
    encoder.write(folder.path())?;
    let Tunable { mut parameters, shape } = Tunable::read(folder.path(), encoder.layers)?;
    parameters.extend(head::random(HeadKind::Linear, encoder.width, 2, 0));
    let [count, length] = TIMED_BATCH;
    let tokens = |place: usize| [4..36, 30..70][place % 2].clone().cycle().skip(place).take(length).collect();
    let texts = Vec::from_iter((0..count).map(|place| Input::Windows(vec![(tokens(place), 1.0)])));
    let targets =
        Array2::from_shape_fn((count, 2), |(place, class)| f32::from(place % 2 == class) / count as f32);
    let (texts, objective) = (Vec::from_iter(&texts), Objective { targets, ..Objective::default() });
    let start = |accelerator| {
        let setup = Setup { encoder: Some(shape), learning_rate: 2e-5, accelerator, ..Setup::default() };
        let mut trainer = engine.trainer(&parameters, setup)?;
        let loss = trainer.accumulate(&texts, &objective)?;
        anyhow::Ok((loss, trainer.gradients()?, trainer))
    };
    let ((_, expected, _), (first, found, mut trainer)) = (start(Accelerator::Cpu)?, start(accelerator)?);
    ensure!(expected.keys().eq(found.keys()), "Other parameters got a gradient than on the CPU");
    let dot =
        |a: &Parameters, b: &Parameters| a.values().zip(b.values()).map(|(a, b)| (a * b).sum()).sum::<f32>();
    let cosine = dot(&expected, &found) / (dot(&expected, &expected) * dot(&found, &found)).sqrt();
    ensure!(cosine >= LEAST_AGREEMENT, "The gradient's cosine with the CPU's is only {cosine:.4}");

    let (mut times, mut last) = (Vec::new(), first);
    for _ in 0..STEPS {
        let start = Instant::now();
        trainer.step();
        last = trainer.accumulate(&texts, &objective)?;
        times.push(start.elapsed());
    }
    ensure!(last < first, "The loss went from {first:.3} to {last:.3}");
    times.sort();
    let place = if accelerator == Accelerator::Cuda { "CUDA" } else { "the CPU" };
    Ok(format!(
        "the loss fell from {first:.3} to {last:.3}, the gradient's cosine with the CPU's is {cosine:.4}, \
         and a step on {place} takes {} ms.",
        times[times.len() / 2].as_millis()
    ))
}

/// Trains it to tell the two apart.
fn learn(mut trainer: Box<dyn Trainer>, inputs: &[Input; 2]) -> Result<String> {
    let (start, mut losses) = (Instant::now(), Vec::new());
    let objective = Objective { targets: array![[0.5, 0.0], [0.0, 0.5]], ..Objective::default() };
    for _ in 0..STEPS {
        losses.push(trainer.accumulate(&inputs.each_ref(), &objective)?);
        trainer.step();
    }
    let (first, last) = (losses[0], losses[losses.len() - 1]);
    ensure!(last < first / 2.0, "The loss only went from {first:.3} to {last:.3}");
    Ok(format!("loss fell from {first:.3} to {last:.3} at {:.0?} a step", start.elapsed() / STEPS))
}
