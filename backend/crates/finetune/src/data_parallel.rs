//! Takes a batch through the encoder and back in two halves at once.
//!
//! On the CPU, burn spreads only matrix products over the cores.

use std::{cell::RefCell, panic, thread};

use anyhow::{Context, Result};
use burn::tensor::{Distribution, Tensor};
use rand::{SeedableRng, rngs::ChaCha8Rng};
use wolfcheck_training::engine::{Input, Objective, TransformerShape};

use crate::{
    BurnTrainer,
    forward::Forward,
    trainer::{gradients_of, value_of},
};

/// A float holds every whole number up to here.
const SEEDS: f64 = (1 << 24) as f64;

impl BurnTrainer {
    /// Always two, so that the result does not depend on the machine. Each holds a copy of the gradients.
    pub(crate) fn differentiate_in_halves(
        &mut self,
        inputs: &[&Input],
        objective: &Objective,
        shape: TransformerShape,
    ) -> Result<f64> {
        let (device, middle) = (self.device.clone().autodiff(), inputs.len() / 2);
        let draw = || Tensor::<1>::random([1], Distribution::Uniform(0.0, SEEDS), &self.device);
        let halves = [&inputs[..middle], &inputs[middle..]].map(|half| (half, draw().into_scalar::<f32>()));
        let [first, second] = on_both(halves, |(half, seed)| {
            let (tensors, rng) = (self.with_autodiff(), ChaCha8Rng::seed_from_u64(seed as u64));
            let forward =
                Forward { dropout_rng: Some(RefCell::new(rng)), ..self.in_training(&tensors, &device) };
            (forward.encode(half, shape), tensors)
        });

        // The loss may tie rows of both halves together, so it is taken over all of them.
        let features =
            Tensor::cat(vec![first.0.clone().detach(), second.0.clone().detach()], 0).require_grad();
        let tensors = self.with_autodiff();
        let forward = self.in_training(&tensors, &device);
        let loss = forward.loss_from(forward.head_input(features.clone()), objective);
        let mut from_loss = loss.backward();
        let feature_gradients = features.grad_remove(&mut from_loss).context("The loss ignores the texts")?;

        let parts = [(first, 0, middle), (second, middle, inputs.len() - middle)];
        let of_halves = on_both(parts, |((features, tensors), start, rows)| {
            let feature_gradients = feature_gradients.clone().narrow(0, start, rows).autodiff();
            gradients_of(tensors, (features * feature_gradients).sum().backward())
        });
        self.add_gradients(gradients_of(tensors, from_loss));
        of_halves.into_iter().for_each(|gradients| self.add_gradients(gradients));
        value_of(loss)
    }
}

fn on_both<T: Send, R: Send>([first, second]: [T; 2], work: impl Fn(T) -> R + Sync) -> [R; 2] {
    thread::scope(|scope| {
        let other = scope.spawn(|| work(second));
        [work(first), other.join().unwrap_or_else(|cause| panic::resume_unwind(cause))]
    })
}
