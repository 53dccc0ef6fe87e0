//! What training needs from a deep-learning library. Only ndarray crosses it, so this crate builds without one.

use std::collections::BTreeMap;

use anyhow::Result;
use ndarray::{Array1, Array2};
use rand::rngs::ChaCha8Rng;
pub use wolfcheck_detectors::embedding::Tokens;
pub use wolfcheck_models::{
    Activation, Pooling,
    encoder::{ModernBertConfig, TransformerShape},
};

/// Named matrices, each with a row for each output. A vector is a single row.
///
/// An encoder's are `embeddings.*` and `encoder.*`. The head's are `head.*` and, if it has a hidden layer, `hidden.*`.
/// `features.mean` and `features.spread` standardise what the head reads, and do not train.
pub type Parameters = BTreeMap<String, Array2<f32>>;

pub trait Engine: Send + Sync {
    fn is_cuda_built(&self) -> bool;

    fn trainer(&self, parameters: &Parameters, setup: Setup) -> Result<Box<dyn Trainer>>;

    /// `parameters` have the names that transformers gives them. Only the decoder trains.
    fn t5(&self, parameters: Parameters, shape: TransformerShape, setup: Setup) -> Result<Box<dyn T5>>;
}

/// Parameters with their optimiser.
pub trait Optimiser {
    /// One step of AdamW with the gradients accumulated since the last.
    fn step(&mut self);

    /// What trains, with the optimiser's moments.
    fn checkpoint(&self) -> Result<Vec<u8>>;

    fn restore(&mut self, checkpoint: &[u8]) -> Result<()>;
}

/// A classifier in training.
pub trait Trainer: Optimiser {
    /// Seeds dropout.
    fn seed(&self, seed: u64);

    /// Accumulates the gradient of the batch's loss, and gives the loss. It may fail with [`OutOfMemory`].
    fn accumulate(&mut self, inputs: &[&Input], objective: &Objective) -> Result<f64>;

    /// A row for each input.
    fn probabilities(&self, inputs: &[&Input]) -> Result<Array2<f32>>;

    fn parameters(&self) -> Result<Parameters>;

    /// Those accumulated since the last step.
    fn gradients(&self) -> Result<Parameters>;

    /// Sets some of the parameters.
    fn replace(&mut self, parameters: &Parameters);
}

pub trait T5: Optimiser {
    /// A target of at most `max_tokens` for each source. Each token is drawn from the `top_k` likeliest.
    fn sample(
        &self,
        sources: &[&[u32]],
        max_tokens: usize,
        top_k: usize,
        rng: &mut ChaCha8Rng,
    ) -> Result<Vec<Vec<u32>>>;

    /// Accumulates the gradient of the weighted sum of the targets' mean losses for a token.
    fn accumulate(&mut self, targets: &[WeightedTarget]) -> Result<()>;
}

/// Nothing of the batch was kept, so it can be tried again in parts.
#[derive(Debug, thiserror::Error)]
#[error("The GPU's memory is too small even for one text. Try a smaller window, depth or encoder")]
pub struct OutOfMemory;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Accelerator {
    #[default]
    Cpu,
    Cuda,
}

#[derive(Clone, Copy, Default)]
pub struct Setup {
    /// Absent when there is no encoder to train.
    pub encoder: Option<TransformerShape>,
    pub pooling: Pooling,
    /// Follows the head's hidden layer, if it has one.
    pub activation: Activation,
    /// The embeddings and the layers below this one are frozen. `None` trains everything.
    pub first_trained_layer: Option<usize>,
    pub learning_rate: f64,
    /// For the embeddings and the encoder, if theirs is another.
    pub pretrained_rate: Option<f64>,
    pub has_dropout: bool,
    pub accelerator: Accelerator,
}

/// One text.
pub enum Input {
    /// From a frozen encoder.
    Features(Array1<f32>),
    /// Each window's tokens, with the special ones, and its weight.
    Windows(Vec<(Vec<u32>, f32)>),
    /// For the two-branch network.
    Post(Box<Post>),
}

pub struct Post {
    /// Never empty.
    pub tokens: Tokens,
    pub frequencies: Array1<f32>,
    pub picture: Option<Array1<f32>>,
}

/// The terms of a batch's loss. Every matrix has a row for each input.
#[derive(Default)]
pub struct Objective {
    /// For the cross-entropy: an input's weight under its class, and zeros elsewhere.
    pub targets: Array2<f32>,
    /// Added to the head's logits before every term. They stand for the parts of a detector that do not train.
    pub offsets: Option<Array2<f32>>,
    pub agreements: Vec<Agreement>,
    /// SheepDog's attributions: the weights of each flag being set, and of its not being set. They train `flags.*`.
    pub flags: Option<[Array2<f32>; 2]>,
    /// ENDEF's features of each text's named entities. They train `entities.*`.
    pub entities: Option<Array2<f32>>,
}

/// The KL divergence of one input's prediction from another's.
pub struct Agreement {
    pub original: usize,
    pub rewrite: usize,
    pub weight: f32,
    /// Otherwise the original's prediction is drawn towards the rewrite's as well.
    pub is_original_fixed: bool,
}

/// The target becomes likelier for a positive weight, and less likely for a negative one.
pub struct WeightedTarget<'a> {
    pub source: &'a [u32],
    pub target: &'a [u32],
    pub weight: f32,
}

impl Input {
    /// The length that a batch must be padded to for this text.
    pub fn length(&self) -> usize {
        match self {
            Self::Features(_) => 0,
            Self::Windows(windows) => windows.iter().map(|(tokens, _)| tokens.len()).max().unwrap_or(0),
            Self::Post(post) => post.length(),
        }
    }
}

impl Post {
    pub fn length(&self) -> usize {
        match &self.tokens {
            Tokens::Rows(rows) => rows.len(),
            Tokens::Layers(layers) => layers.dim().1,
        }
    }
}
