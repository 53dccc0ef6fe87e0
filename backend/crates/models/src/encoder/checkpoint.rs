//! Reads an encoder's weights from safetensors, whatever its family calls them.

use std::{fs::File, path::Path};

use anyhow::{Context, Result, ensure};
use memmap2::Mmap;
use ndarray::{Array, Array1, Array2, Dimension, IntoDimension, s};
use safetensors::SafeTensors;
pub use wolfcheck_kernels::float::{Layer, Linear, Norm, gelu};

use super::{
    WEIGHTS,
    architecture::{Architecture, Family},
};
use crate::tensors::floats;

pub const WORDS: &str = "embeddings.word_embeddings.weight";
pub const POSITIONS: &str = "embeddings.position_embeddings.weight";
pub const SEGMENTS: &str = "embeddings.token_type_embeddings.weight";
const MODERN_WORDS: &str = "embeddings.tok_embeddings.weight";
/// In the order of the fields of [`Layer`].
pub const BERT_PARTS: [&str; 8] = [
    "attention.self.query",
    "attention.self.key",
    "attention.self.value",
    "attention.output.dense",
    "attention.output.LayerNorm",
    "intermediate.dense",
    "output.dense",
    "output.LayerNorm",
];
pub const DISTILBERT_PARTS: [&str; 8] = [
    "attention.q_lin",
    "attention.k_lin",
    "attention.v_lin",
    "attention.out_lin",
    "sa_layer_norm",
    "ffn.lin1",
    "ffn.lin2",
    "output_layer_norm",
];

pub struct Checkpoint {
    pub architecture: Architecture,
    file: Mmap,
}

impl Checkpoint {
    pub fn open(folder: &Path) -> Result<Self> {
        let architecture = Architecture::read(folder)?;
        // SAFETY: the file is only read, and Wolfcheck replaces model files by renaming, never in place.
        let file = unsafe { Mmap::map(&File::open(folder.join(WEIGHTS))?)? };
        Ok(Self { architecture, file })
    }

    pub fn word_embeddings(&self) -> Result<Array2<f32>> {
        self.tensor(&[self.words_name()], (self.architecture.vocab_size, self.architecture.width))
    }

    /// From the first token on, with the first segment's embedding added, since most tokens are in it.
    pub fn position_embeddings(&self) -> Result<Array2<f32>> {
        let Architecture { width, max_position_embeddings, .. } = self.architecture;
        let all = self.tensor(&[POSITIONS], (max_position_embeddings, width))?;
        let positions = all.slice(s![self.architecture.first_position().min(max_position_embeddings).., ..]);
        if self.architecture.family == Family::Distilbert {
            return Ok(positions.to_owned());
        }
        let (_, segments) = self.values(&[SEGMENTS])?;
        Ok(&positions
            + &Array1::from(segments.get(..width).context("The segment embeddings are too short")?.to_vec()))
    }

    /// What each of the two segments adds to [`Self::position_embeddings`].
    pub fn segment_embeddings(&self) -> Result<Array2<f32>> {
        let both = self.tensor(&[SEGMENTS], (2, self.architecture.width))?;
        Ok(&both - &both.row(0))
    }

    pub fn embedding_norm(&self) -> Result<Norm> {
        self.norm("embeddings.LayerNorm")
    }

    pub fn layer(&self, index: usize) -> Result<Layer> {
        let Architecture { width, inner_width, family, .. } = self.architecture;
        let is_distilbert = family == Family::Distilbert;
        let (stack, parts) =
            if is_distilbert { ("transformer", DISTILBERT_PARTS) } else { ("encoder", BERT_PARTS) };
        let [query, key, value, attention_output, attention_norm, intermediate, output, output_norm] =
            parts.map(|part| format!("{stack}.layer.{index}.{part}"));
        Ok(Layer {
            query: self.linear(&query, width, width)?,
            key: self.linear(&key, width, width)?,
            value: self.linear(&value, width, width)?,
            attention_output: self.linear(&attention_output, width, width)?,
            attention_norm: self.norm(&attention_norm)?,
            intermediate: self.linear(&intermediate, width, inner_width)?,
            output: self.linear(&output, inner_width, width)?,
            output_norm: self.norm(&output_norm)?,
        })
    }

    pub fn linear(&self, name: &str, inputs: usize, outputs: usize) -> Result<Linear> {
        Ok(Linear {
            weight: self.tensor(&[&format!("{name}.weight")], (outputs, inputs))?.reversed_axes(),
            bias: self.tensor(&[&format!("{name}.bias")], outputs)?,
        })
    }

    /// The first BERT checkpoints say gamma and beta.
    pub fn norm(&self, name: &str) -> Result<Norm> {
        let width = self.architecture.width;
        Ok(Norm {
            scale: self.tensor(&[&format!("{name}.weight"), &format!("{name}.gamma")], width)?,
            shift: self.tensor(&[&format!("{name}.bias"), &format!("{name}.beta")], width)?,
            epsilon: self.architecture.layer_norm_eps,
        })
    }

    fn words_name(&self) -> &'static str {
        if self.architecture.family == Family::Modernbert { MODERN_WORDS } else { WORDS }
    }

    pub fn tensor<D: Dimension>(
        &self,
        names: &[&str],
        shape: impl IntoDimension<Dim = D>,
    ) -> Result<Array<f32, D>> {
        let (expected, (found, values)) = (shape.into_dimension(), self.values(names)?);
        let name = names[0];
        ensure!(
            found == expected.slice(),
            "{name} has the shape {found:?}, but the config implies {expected:?}"
        );
        Ok(Array::from_shape_vec(expected, values)?)
    }

    /// A list of 64-bit integers.
    pub fn integers(&self, name: &str) -> Result<Vec<u64>> {
        Ok(bytemuck::pod_collect_to_vec(SafeTensors::deserialize(&self.file)?.tensor(name)?.data()))
    }

    fn values(&self, names: &[&str]) -> Result<(Vec<usize>, Vec<f32>)> {
        let tensors =
            SafeTensors::deserialize(&self.file).with_context(|| format!("{WEIGHTS} is damaged"))?;
        // A checkpoint with a task head puts the encoder under a prefix such as "roberta.".
        let prefix = tensors.names().into_iter().find_map(|name| name.strip_suffix(self.words_name()));
        let prefix = prefix.unwrap_or_default();
        let find = |name: &&str| tensors.tensor(&format!("{prefix}{name}")).or(tensors.tensor(name)).ok();
        let name = names[0];
        let tensor =
            names.iter().find_map(find).with_context(|| format!("{WEIGHTS} has no tensor {name}"))?;
        Ok((tensor.shape().to_vec(), floats(&tensor).with_context(|| format!("Could not read {name}"))?))
    }
}
