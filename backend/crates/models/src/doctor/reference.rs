//! The encoder in plain arithmetic, as a reference for the fused graph.

use anyhow::Result;
use ndarray::{Array2, Axis, s};

use crate::encoder::checkpoint::Checkpoint;

pub fn states(checkpoint: &Checkpoint, tokens: &[usize]) -> Result<Array2<f32>> {
    let architecture = &checkpoint.architecture;
    let embedded = checkpoint.word_embeddings()?.select(Axis(0), tokens)
        + checkpoint.position_embeddings()?.slice(s![..tokens.len(), ..]);
    let mut states = checkpoint.embedding_norm()?.apply(embedded);
    for index in 0..architecture.layers {
        states = checkpoint.layer(index)?.apply(&states, &[tokens.len()], architecture.heads).output;
    }
    Ok(states)
}
