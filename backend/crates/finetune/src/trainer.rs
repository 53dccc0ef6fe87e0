//! A network with its optimiser.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use burn::{
    optim::AdamWState,
    tensor::{Device, FloatDType, Gradients, Tensor, activation::softmax},
};
use ndarray::Array2;
use wolfcheck_training::engine::{Accelerator, Input, Objective, Parameters, Setup, Trainer};

use crate::{
    forward::{Forward, to_array, to_tensor},
    memory::within_memory,
};

/// A parameter whose name starts so never trains.
pub(crate) const FROZEN: &str = "frozen.";

type Tensors = BTreeMap<String, Tensor<2>>;

pub struct BurnTrainer {
    pub(crate) setup: Setup,
    pub(crate) device: Device,
    /// Kept outside autodiff, which each batch enters anew.
    pub(crate) tensors: Tensors,
    pub(crate) moments: BTreeMap<String, AdamWState<2>>,
    pub(crate) gradients: Tensors,
    /// Whether the encoder's products are in bf16 while it trains. By default they are on a GPU that has it.
    pub is_mixed: bool,
}

impl Trainer for BurnTrainer {
    fn seed(&self, seed: u64) {
        self.device.seed(seed);
    }

    fn accumulate(&mut self, inputs: &[&Input], objective: &Objective) -> Result<f64> {
        match (self.setup.encoder, self.setup.accelerator, inputs) {
            (Some(shape), Accelerator::Cpu, [Input::Windows(_), _, ..]) => {
                self.differentiate_in_halves(inputs, objective, shape)
            }
            _ => self.differentiate(|forward| forward.loss_from(forward.top_states(inputs), objective)),
        }
    }

    fn probabilities(&self, inputs: &[&Input]) -> Result<Array2<f32>> {
        let forward = self.in_inference();
        to_array(softmax(forward.linear("head", forward.top_states(inputs)), 1))
    }

    fn gradients(&self) -> Result<Parameters> {
        to_arrays(&self.gradients)
    }

    fn parameters(&self) -> Result<Parameters> {
        to_arrays(&self.tensors)
    }

    fn replace(&mut self, parameters: &Parameters) {
        self.tensors.extend(to_tensors(parameters, &self.device));
    }
}

impl BurnTrainer {
    pub fn new(parameters: &Parameters, setup: Setup) -> Result<Self> {
        let device = match setup.accelerator {
            Accelerator::Cpu => Device::flex(),
            #[cfg(feature = "cuda")]
            Accelerator::Cuda => Device::cuda(0),
            #[cfg(not(feature = "cuda"))]
            Accelerator::Cuda => anyhow::bail!(
                "This build cannot train on CUDA. Build it with WOLFCHECK_FEATURES=cuda-training"
            ),
        };
        Ok(Self {
            tensors: to_tensors(parameters, &device),
            moments: BTreeMap::new(),
            gradients: BTreeMap::new(),
            is_mixed: setup.accelerator == Accelerator::Cuda && device.supports_dtype(FloatDType::BF16),
            device,
            setup,
        })
    }

    pub(crate) fn is_trained(&self, name: &str) -> bool {
        let layer = name
            .strip_prefix("encoder.layer.")
            .and_then(|rest| rest.split('.').next()?.parse::<usize>().ok());
        match (self.setup.first_trained_layer, layer) {
            _ if name.starts_with("features.") || name.starts_with(FROZEN) => false,
            (None, _) => true,
            (Some(first), Some(layer)) => layer >= first,
            (Some(_), None) => !name.starts_with("embeddings."),
        }
    }

    pub(crate) fn differentiate(&mut self, loss: impl FnOnce(&Forward) -> Tensor<1>) -> Result<f64> {
        let (gradients, loss) = within_memory(&self.device, || {
            let (device, tensors) = (self.device.clone().autodiff(), self.with_autodiff());
            let loss = loss(&self.in_training(&tensors, &device));
            Ok((gradients_of(tensors, loss.backward()), value_of(loss)?))
        })?;
        self.add_gradients(gradients);
        Ok(loss)
    }

    pub(crate) fn with_autodiff(&self) -> Tensors {
        let track = |(name, tensor): (&String, &Tensor<2>)| {
            (name.clone(), tensor.clone().autodiff().set_require_grad(self.is_trained(name)))
        };
        self.tensors.iter().map(track).collect()
    }

    pub(crate) fn in_training<'a>(&self, tensors: &'a Tensors, device: &'a Device) -> Forward<'a> {
        Forward { tensors, setup: self.setup, device, is_mixed: self.is_mixed, dropout_rng: None }
    }

    pub(crate) fn add_gradients(&mut self, gradients: Tensors) {
        for (name, gradient) in gradients {
            let sum = self.gradients.remove(&name).into_iter().fold(gradient, |sum, earlier| sum + earlier);
            self.gradients.insert(name, sum);
        }
    }

    /// In fp32, without dropout or gradients.
    pub(crate) fn in_inference(&self) -> Forward<'_> {
        let setup = Setup { has_dropout: false, ..self.setup };
        Forward { setup, is_mixed: false, ..self.in_training(&self.tensors, &self.device) }
    }
}

pub(crate) fn gradients_of(tensors: Tensors, mut gradients: Gradients) -> Tensors {
    tensors
        .into_iter()
        .filter_map(|(name, tensor)| Some((name, tensor.grad_remove(&mut gradients)?)))
        .collect()
}

pub(crate) fn value_of(loss: Tensor<1>) -> Result<f64> {
    let loss = f64::from(loss.into_scalar::<f32>());
    ensure!(loss.is_finite(), "The loss is no longer a number. Try a lower learning rate");
    Ok(loss)
}

fn to_arrays(tensors: &Tensors) -> Result<Parameters> {
    tensors.iter().map(|(name, tensor)| Ok((name.clone(), to_array(tensor.clone())?))).collect()
}

fn to_tensors(parameters: &Parameters, device: &Device) -> Tensors {
    parameters.iter().map(|(name, values)| (name.clone(), to_tensor(values, device))).collect()
}
