//! A BERT layer in plain fp32, as checkpoints hold it.

use std::f32::consts::SQRT_2;

use ndarray::{Array1, Array2, s};

/// `weight` has a row for each input.
pub struct Linear {
    pub weight: Array2<f32>,
    pub bias: Array1<f32>,
}

impl Linear {
    pub fn apply(&self, input: &Array2<f32>) -> Array2<f32> {
        input.dot(&self.weight) + &self.bias
    }
}

pub struct Norm {
    pub scale: Array1<f32>,
    pub shift: Array1<f32>,
    pub epsilon: f32,
}

impl Norm {
    pub fn apply(&self, mut states: Array2<f32>) -> Array2<f32> {
        for mut row in states.rows_mut() {
            let (mean, deviation) = (row.sum() / row.len() as f32, (row.var(0.0) + self.epsilon).sqrt());
            row.mapv_inplace(|value| (value - mean) / deviation);
        }
        states * &self.scale + &self.shift
    }
}

pub fn gelu(value: f32) -> f32 {
    value * (1.0 + libm::erff(value / SQRT_2)) / 2.0
}

pub struct Layer {
    pub query: Linear,
    pub key: Linear,
    pub value: Linear,
    pub attention_output: Linear,
    pub attention_norm: Norm,
    pub intermediate: Linear,
    pub output: Linear,
    pub output_norm: Norm,
}

/// What a layer computes on its way. Each has a row for each token.
pub struct Activations {
    pub context: Array2<f32>,
    pub attended: Array2<f32>,
    pub expanded: Array2<f32>,
    pub output: Array2<f32>,
}

impl Layer {
    /// `states` holds windows of these `lengths`, one after another.
    pub fn apply(&self, states: &Array2<f32>, lengths: &[usize], heads: usize) -> Activations {
        let [queries, keys, values] = [&self.query, &self.key, &self.value].map(|part| part.apply(states));
        let (mut context, head_width, mut start) = (Array2::zeros(states.dim()), states.ncols() / heads, 0);
        for length in lengths {
            for head in 0..heads {
                let part = s![start..start + length, head * head_width..(head + 1) * head_width];
                let mut shares = queries.slice(part).dot(&keys.slice(part).t()) / (head_width as f32).sqrt();
                for mut row in shares.rows_mut() {
                    let largest = row.fold(f32::MIN, |largest, &score| largest.max(score));
                    row.mapv_inplace(|score| (score - largest).exp());
                    row /= row.sum();
                }
                context.slice_mut(part).assign(&shares.dot(&values.slice(part)));
            }
            start += length;
        }
        let attended = self.attention_norm.apply(self.attention_output.apply(&context) + states);
        let expanded = self.intermediate.apply(&attended).mapv_into(gelu);
        let output = self.output_norm.apply(self.output.apply(&expanded) + &attended);
        Activations { context, attended, expanded, output }
    }
}
