//! The learned part of a detector, as safetensors.

use anyhow::{Result, ensure};
use ndarray::{Array1, Array2, ArrayView1};
use safetensors::{Dtype, SafeTensors, tensor::TensorView};

#[derive(Clone)]
pub struct Weights {
    /// A row for each label.
    pub head: Array2<f32>,
    pub bias: Array1<f32>,
    /// Fingerprints of the training texts, so that an evaluation can count the rows that were seen.
    pub seen: Vec<u64>,
}

impl Weights {
    pub fn probabilities(&self, features: ArrayView1<f32>) -> Vec<f64> {
        let logits = (self.head.dot(&features) + &self.bias).mapv(f64::from);
        let highest = logits.fold(f64::NEG_INFINITY, |highest, &logit| highest.max(logit));
        let odds = logits.mapv(|logit| (logit - highest).exp());
        (&odds / odds.sum()).to_vec()
    }

    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        let (head, bias) = (self.head.flatten().to_vec(), self.bias.to_vec());
        let tensors = [
            (
                "head.weight",
                TensorView::new(Dtype::F32, self.head.shape().to_vec(), bytemuck::cast_slice(&head))?,
            ),
            ("head.bias", TensorView::new(Dtype::F32, vec![bias.len()], bytemuck::cast_slice(&bias))?),
            ("seen", TensorView::new(Dtype::U64, vec![self.seen.len()], bytemuck::cast_slice(&self.seen))?),
        ];
        Ok(safetensors::serialize(tensors, None)?)
    }

    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let tensors = SafeTensors::deserialize(bytes)?;
        let head: Vec<f32> = bytemuck::pod_collect_to_vec(tensors.tensor("head.weight")?.data());
        let bias: Vec<f32> = bytemuck::pod_collect_to_vec(tensors.tensor("head.bias")?.data());
        ensure!(bias.len() >= 2, "The head has fewer than two labels");
        Ok(Self {
            head: Array2::from_shape_vec((bias.len(), head.len() / bias.len()), head)?,
            bias: bias.into(),
            seen: bytemuck::pod_collect_to_vec(tensors.tensor("seen")?.data()),
        })
    }
}
