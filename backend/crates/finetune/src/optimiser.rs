//! The optimiser's step, and checkpoints of what has trained with its moments, as safetensors.

use anyhow::Result;
use burn::{
    optim::{AdamWState, AdaptiveMomentumState},
    tensor::{Tensor, TensorData},
};
use ndarray::array;
use safetensors::{Dtype, SafeTensors, tensor::TensorView};
use wolfcheck_training::engine::Optimiser;

use crate::{BurnTrainer, forward::to_array, fused::adamw_step};

impl BurnTrainer {
    /// The frozen layers are left out, since they come from the encoder's own files.
    fn is_saved(&self, name: &str) -> bool {
        self.is_trained(name) || name.starts_with("features.")
    }
}

impl Optimiser for BurnTrainer {
    fn step(&mut self) {
        for (name, gradient) in std::mem::take(&mut self.gradients) {
            let Some(tensor) = self.tensors.remove(&name) else { continue };
            let is_pretrained = name.starts_with("embeddings.") || name.starts_with("encoder.");
            let rate =
                self.setup.pretrained_rate.filter(|_| is_pretrained).unwrap_or(self.setup.learning_rate);
            let (tensor, moments) = adamw_step(rate, tensor, gradient, self.moments.remove(&name));
            self.moments.extend(moments.map(|moments| (name.clone(), moments)));
            self.tensors.insert(name, tensor);
        }
    }

    fn checkpoint(&self) -> Result<Vec<u8>> {
        let mut arrays = Vec::new();
        for (name, tensor) in self.tensors.iter().filter(|(name, _)| self.is_saved(name)) {
            arrays.push((name.clone(), to_array(tensor.clone())?));
            if let Some(AdamWState { momentum }) = self.moments.get(name) {
                arrays.push((format!("{name}/first"), to_array(momentum.moment_1.clone())?));
                arrays.push((format!("{name}/second"), to_array(momentum.moment_2.clone())?));
                arrays.push((format!("{name}/steps"), array![[momentum.time as f32]]));
            }
        }
        let views = arrays.iter().map(|(name, values)| {
            let bytes = bytemuck::cast_slice(values.as_slice().unwrap_or_default());
            Ok((name, TensorView::new(Dtype::F32, values.shape().to_vec(), bytes)?))
        });
        Ok(safetensors::serialize(views.collect::<Result<Vec<_>>>()?, None)?)
    }

    fn restore(&mut self, checkpoint: &[u8]) -> Result<()> {
        let file = SafeTensors::deserialize(checkpoint)?;
        let device = self.device.clone();
        let read = |name: &str| -> Result<Tensor<2>> {
            let view = file.tensor(name)?;
            let values: Vec<f32> = bytemuck::pod_collect_to_vec(view.data());
            Ok(Tensor::from_data(TensorData::new(values, view.shape().to_vec()), &device))
        };
        self.moments.clear();
        let trained: Vec<String> = self.tensors.keys().filter(|name| self.is_saved(name)).cloned().collect();
        for name in trained {
            if let Ok(steps) = read(&format!("{name}/steps")) {
                let momentum = AdaptiveMomentumState {
                    time: steps.into_scalar::<f32>() as usize,
                    moment_1: read(&format!("{name}/first"))?,
                    moment_2: read(&format!("{name}/second"))?,
                    max_moment_2: None,
                };
                self.moments.insert(name.clone(), AdamWState { momentum });
            }
            self.tensors.insert(name.clone(), read(&name)?);
        }
        Ok(())
    }
}
