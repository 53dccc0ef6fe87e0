//! The forward pass: the layers that encoders share, pooling over windows, and a head.

use std::{cell::RefCell, collections::BTreeMap, iter};

use anyhow::{Result, anyhow};
use burn::tensor::{
    Device, Distribution, FloatDType, Int, Tensor, TensorData,
    activation::{relu, tanh},
};
use ndarray::Array2;
use rand::{Rng, rngs::ChaCha8Rng};
use wolfcheck_training::engine::{Activation, Input, Pooling, Post, Setup, TransformerShape};

use crate::fused::{gelu, layer_norm, softmax};

const HEAD_DROPOUT: f64 = 0.3;
pub(crate) const WORD_EMBEDDINGS: &str = "embeddings.word_embeddings.weight";
pub(crate) const MASKED: f32 = -1e9;

pub(crate) struct Forward<'a> {
    pub tensors: &'a BTreeMap<String, Tensor<2>>,
    pub setup: Setup,
    pub device: &'a Device,
    /// The encoder's matrix products are in bf16. Its weights, sums and norms stay in fp32.
    pub is_mixed: bool,
    /// Replaces the device's generator when two threads train, since they would draw from it in no fixed order.
    pub dropout_rng: Option<RefCell<ChaCha8Rng>>,
}

pub(crate) fn to_tensor(values: &Array2<f32>, device: &Device) -> Tensor<2> {
    Tensor::from_data(TensorData::new(values.flatten().to_vec(), [values.nrows(), values.ncols()]), device)
}

pub(crate) fn to_array(tensor: Tensor<2>) -> Result<Array2<f32>> {
    let shape = tensor.dims();
    let values = tensor.into_data().try_into_vec_as().map_err(|error| anyhow!("{error:?}"))?;
    Ok(Array2::from_shape_vec(shape, values)?)
}

impl Forward<'_> {
    /// What the last layer reads.
    pub fn top_states(&self, inputs: &[&Input]) -> Tensor<2> {
        let posts: Vec<&Post> = inputs
            .iter()
            .filter_map(|input| if let Input::Post(post) = input { Some(&**post) } else { None })
            .collect();
        if !posts.is_empty() {
            return self.two_branch_states(&posts);
        }
        self.head_input(match self.setup.encoder {
            Some(shape) => self.encode(inputs, shape),
            None => self.stack(inputs),
        })
    }

    /// What the last layer reads, given the encoder's features.
    pub fn head_input(&self, features: Tensor<2>) -> Tensor<2> {
        let mut states = (features - self.get("features.mean")) / self.get("features.spread");
        if self.tensors.contains_key("hidden.weight") {
            states = self.dropout(self.activate(self.linear("hidden", states)), HEAD_DROPOUT);
        }
        states
    }

    fn activate(&self, states: Tensor<2>) -> Tensor<2> {
        match self.setup.activation {
            Activation::Relu => relu(states),
            Activation::Tanh => tanh(states),
            Activation::NormalisedGelu { epsilon } => {
                let scale = Tensor::ones([1, states.dims()[1]], self.device);
                layer_norm(gelu(states), scale, None, epsilon)
            }
        }
    }

    fn stack(&self, inputs: &[&Input]) -> Tensor<2> {
        let rows =
            inputs.iter().filter_map(|input| if let Input::Features(row) = input { Some(row) } else { None });
        let values: Vec<f32> = rows.flatten().copied().collect();
        let shape = [inputs.len(), values.len() / inputs.len()];
        Tensor::from_data(TensorData::new(values, shape), self.device)
    }

    pub fn encode(&self, inputs: &[&Input], shape: TransformerShape) -> Tensor<2> {
        let mut windows = Vec::new();
        for (text, input) in inputs.iter().enumerate() {
            if let Input::Windows(own) = input {
                windows.extend(own.iter().map(|window| (text, window)));
            }
        }
        let length = inputs.iter().map(|input| input.length()).max().unwrap_or(0);
        let rows = windows.len() * length;
        let mut pooling = Array2::zeros((inputs.len(), rows));
        for (start, (text, (tokens, weight))) in (0..rows).step_by(length).zip(&windows) {
            let pooled = match self.setup.pooling {
                Pooling::Mean => 1..tokens.len() - 1,
                Pooling::MeanOfAll => 0..tokens.len(),
                Pooling::FirstToken => 0..1,
            };
            pooled.clone().for_each(|offset| pooling[(*text, start + offset)] = weight / pooled.len() as f32);
        }
        let tokens: Vec<&[u32]> = windows.iter().map(|(_, (tokens, _))| &tokens[..]).collect();
        to_tensor(&pooling, self.device).matmul(self.token_states(&tokens, length, shape))
    }

    /// `length` rows for each window, so that a linear layer is one product.
    pub fn token_states(&self, windows: &[&[u32]], length: usize, shape: TransformerShape) -> Tensor<2> {
        match shape.modern {
            Some(config) => self.modernbert(windows, length, shape, config),
            None => self.bert(windows, length, shape),
        }
    }

    /// Each sequence is padded to `length` with the table's first row.
    pub fn look_up(&self, table: &str, sequences: &[impl AsRef<[u32]>], length: usize) -> Tensor<2> {
        let ids = sequences.iter().flat_map(|tokens| {
            (0..length).map(|at| tokens.as_ref().get(at).map_or(0, |id| id.cast_signed()))
        });
        let ids = TensorData::new(ids.collect(), [sequences.len() * length]);
        self.get(table).select(0, Tensor::<1, Int>::from_data(ids, self.device))
    }

    /// Added to attention scores, it hides the padding.
    pub fn padding_mask(&self, sequences: &[impl AsRef<[u32]>], length: usize) -> Tensor<4> {
        let mask = sequences
            .iter()
            .flat_map(|tokens| (0..length).map(|at| if at < tokens.as_ref().len() { 0.0 } else { MASKED }));
        Tensor::from_data(TensorData::new(mask.collect(), [sequences.len(), 1, 1, length]), self.device)
    }

    /// Multi-head attention within each window, from its queries, keys and values.
    pub fn attend(&self, projections: [Tensor<2>; 3], mask: Tensor<4>, heads: usize) -> Tensor<2> {
        let ([rows, width], [windows, _, _, length]) = (projections[0].dims(), mask.dims());
        let head_width = width / heads;
        let [queries, keys, values] =
            projections.map(|part| part.reshape([windows, length, heads, head_width]).swap_dims(1, 2));
        let attention =
            softmax(self.product(queries.div_scalar((head_width as f32).sqrt()), keys.transpose()) + mask);
        self.product(attention, values).swap_dims(1, 2).reshape([rows, width])
    }

    /// bf16 has the range of fp32, so the loss needs no scaling.
    pub fn product<const D: usize>(&self, left: Tensor<D>, right: Tensor<D>) -> Tensor<D> {
        if self.is_mixed {
            left.cast(FloatDType::BF16).matmul(right.cast(FloatDType::BF16)).cast(FloatDType::F32)
        } else {
            left.matmul(right)
        }
    }

    pub fn encoder_linear(&self, name: &str, input: Tensor<2>) -> Tensor<2> {
        let product = self.product(input, self.get(&format!("{name}.weight")).transpose());
        self.bias(name).into_iter().fold(product, |product, bias| product + bias)
    }

    pub fn linear(&self, name: &str, input: Tensor<2>) -> Tensor<2> {
        input.matmul(self.get(&format!("{name}.weight")).transpose()) + self.get(&format!("{name}.bias"))
    }

    pub fn norm(&self, name: &str, input: Tensor<2>, epsilon: f32) -> Tensor<2> {
        layer_norm(input, self.get(&format!("{name}.weight")), self.bias(name), epsilon)
    }

    fn bias(&self, name: &str) -> Option<Tensor<2>> {
        self.tensors.get(&format!("{name}.bias")).cloned()
    }

    pub fn dropout(&self, input: Tensor<2>, rate: f64) -> Tensor<2> {
        if !self.setup.has_dropout {
            return input;
        }
        if let Some(rng) = &self.dropout_rng {
            let (mut rng, least) = (rng.borrow_mut(), (rate * f64::from(u32::MAX)) as u32);
            let scale = || if rng.next_u32() < least { 0.0 } else { (1.0 - rate).recip() as f32 };
            let scales = iter::repeat_with(scale).take(input.dims().iter().product()).collect();
            let scales = Tensor::<2>::from_data(TensorData::new(scales, input.dims()), self.device);
            return input * scales;
        }
        let kept = Tensor::<2>::random(input.dims(), Distribution::Bernoulli(1.0 - rate), self.device);
        input * kept.div_scalar(1.0 - rate)
    }

    pub fn get(&self, name: &str) -> Tensor<2> {
        self.tensors[name].clone()
    }
}
