//! A detector's head, as safetensors.

use anyhow::{Result, ensure};
use ndarray::{Array1, Array2, ArrayView1};
use safetensors::SafeTensors;

use crate::tensors;

#[derive(Clone)]
pub struct Dense {
    /// A row for each output.
    pub weight: Array2<f32>,
    pub bias: Array1<f32>,
}

#[derive(Clone)]
pub struct Weights {
    /// Followed by ReLU.
    pub hidden: Option<Dense>,
    /// An output for each label.
    pub output: Dense,
    /// Fingerprints of the training texts, so that an evaluation can count the rows that were seen.
    pub seen: Vec<u64>,
}

impl Dense {
    fn apply(&self, input: ArrayView1<f32>) -> Array1<f32> {
        self.weight.dot(&input) + &self.bias
    }

    fn tensors(&self, name: &str) -> [(String, Vec<usize>, Vec<f32>); 2] {
        [
            (format!("{name}.weight"), self.weight.shape().to_vec(), self.weight.flatten().to_vec()),
            (format!("{name}.bias"), self.bias.shape().to_vec(), self.bias.to_vec()),
        ]
    }

    fn read(file: &SafeTensors, name: &str) -> Result<Self> {
        let weight = tensors::floats(&file.tensor(&format!("{name}.weight"))?)?;
        let bias = tensors::floats(&file.tensor(&format!("{name}.bias"))?)?;
        ensure!(bias.len() >= 2, "The head has fewer than two outputs");
        Ok(Self {
            weight: Array2::from_shape_vec((bias.len(), weight.len() / bias.len()), weight)?,
            bias: bias.into(),
        })
    }
}

impl Weights {
    pub fn input_width(&self) -> usize {
        self.hidden.as_ref().unwrap_or(&self.output).weight.ncols()
    }

    pub fn probabilities(&self, features: ArrayView1<f32>) -> Vec<f64> {
        let hidden = self.hidden.as_ref().map(|hidden| hidden.apply(features).mapv(|value| value.max(0.0)));
        let logits = self
            .output
            .apply(hidden.as_ref().map_or(features.view(), |hidden| hidden.view()))
            .mapv(f64::from);
        let highest = logits.fold(f64::NEG_INFINITY, |highest, &logit| highest.max(logit));
        let odds = logits.mapv(|logit| (logit - highest).exp());
        (&odds / odds.sum()).to_vec()
    }

    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        let hidden = self.hidden.iter().flat_map(|hidden| hidden.tensors("hidden"));
        tensors::serialize(
            &hidden.chain(self.output.tensors("head")).collect::<Vec<_>>(),
            &[("seen", &self.seen)],
        )
    }

    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let file = SafeTensors::deserialize(bytes)?;
        let hidden = file.tensor("hidden.bias").is_ok().then(|| Dense::read(&file, "hidden")).transpose()?;
        let output = Dense::read(&file, "head")?;
        ensure!(
            hidden.as_ref().is_none_or(|hidden| hidden.bias.len() == output.weight.ncols()),
            "The head's layers do not fit"
        );
        Ok(Self { hidden, output, seen: bytemuck::pod_collect_to_vec(file.tensor("seen")?.data()) })
    }
}
