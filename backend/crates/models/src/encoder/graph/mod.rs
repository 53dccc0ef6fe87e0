//! Writes an encoder as an ONNX graph of ONNX Runtime's fused operators.

mod bert;
mod int8;
mod modernbert;
mod writer;

use std::{fs, path::Path, sync::LazyLock};

use anyhow::{Context, Result};
use itertools::Itertools;
use tempfile::TempDir;
use wolfcheck_hub::{digest, rename_unless_present};
use wolfcheck_kernels::InstructionSet;

use self::writer::Writer;
use super::{
    CONFIG, EncoderId, TOKENIZER,
    architecture::{Architecture, Family},
    checkpoint::Checkpoint,
    fallback,
};
use crate::{
    Precision,
    onnx::{Attribute, FLOAT, Graph, INT32, ValueInfo},
};

/// Gives every token's state.
pub const GRAPH: &str = "model.onnx";
/// With the same weights, it also masks padding, and its last output is the means that [`SHARES`] asks for.
pub const BATCHED_GRAPH: &str = "batched.onnx";
/// For each window and span, each token's share in the span's mean.
pub const SHARES: &str = "shares";
pub const INPUT: &str = "input_ids";
/// Of each window before padding. Only a graph that can pad has this input.
pub const LENGTHS: &str = "lengths";
/// Only the graph of an encoder that reads pairs has this input.
pub const SEGMENT_IDS: &str = "segment_ids";
pub const WORD_EMBEDDINGS: &str = "word-embeddings.f32";

/// Of the code and the texts that a graph is made with.
static SOURCE_DIGEST: LazyLock<String> = LazyLock::new(|| {
    let graph = [include_str!("mod.rs"), include_str!("writer.rs"), include_str!("../../onnx.rs")];
    let layers = [include_str!("bert.rs"), include_str!("modernbert.rs"), include_str!("int8.rs")];
    let weights = [
        include_str!("../architecture.rs"),
        include_str!("../checkpoint.rs"),
        include_str!("../../tensors.rs"),
    ];
    let rounding = [wolfcheck_kernels::SOURCE, int8::CALIBRATION, fallback::SAMPLE];
    digest::sha256([graph, layers, weights, rounding].concat().concat())
});

#[derive(Debug, thiserror::Error)]
#[error("This kind of encoder runs only in fp32")]
pub struct OnlyFp32;

/// The same for the same weights and depth, wherever they came from.
pub fn key(id: &EncoderId, precision: Precision) -> String {
    let inputs = id.sha256.values().chain([&*SOURCE_DIGEST]).join(" ");
    // Each instruction set has its own int8 weights, and machines may share a cache.
    let set = match InstructionSet::quickest() {
        Some(InstructionSet::Avx2) if precision == Precision::Int8 => "_avx2",
        None if precision == Precision::Int8 => "_none",
        _ => "",
    };
    format!("{}-{}-{precision}{set}", &digest::sha256(inputs)[..24], id.layers)
}

/// Converts the encoder in `files`. `folder` appears whole or not at all.
pub fn build(id: &EncoderId, precision: Precision, files: &Path, folder: &Path) -> Result<()> {
    if precision == Precision::Int8 {
        int8::kernels_for(&Architecture::read(files)?)?;
    }
    tracing::info!("Building the {precision} ONNX graph of {}", id.source);
    let parent = folder.parent().context("The graph's folder has no parent")?;
    fs::create_dir_all(parent)?;
    let written = write(files, id.layers, precision, parent)
        .with_context(|| format!("Could not convert {}", id.source))?;
    Ok(rename_unless_present(written.path(), folder)?)
}

/// Writes the embeddings and the first `layers` layers into a new folder, one file for each weight.
fn write(files: &Path, layers: usize, precision: Precision, parent: &Path) -> Result<TempDir> {
    let (checkpoint, folder) = (Checkpoint::open(files)?, tempfile::tempdir_in(parent)?);
    for name in [CONFIG, TOKENIZER] {
        fs::copy(files.join(name), folder.path().join(name))?;
    }
    let mut writer =
        Writer { graph: Graph::default(), folder: folder.path(), precision, checkpoint: &checkpoint };
    let mut states = match checkpoint.architecture.family {
        Family::Modernbert => writer.modernbert(layers)?,
        _ => writer.bert(layers)?,
    };
    if writer.is_fp16() {
        states = writer.graph.add("Cast", &[&states], [Attribute::int("to", FLOAT as usize)]);
    }
    writer.graph.outputs.insert(0, ValueInfo::tensor(&states, FLOAT, &["batch", "tokens", "width"]));

    let (mut plain, mut batched) = (writer.graph.clone(), writer.graph);
    // With a mask, the CPU's attention takes a slower path.
    plain.withhold(LENGTHS, "MultiHeadAttention");
    let means = batched.add("MatMul", &[SHARES, &states], []);
    batched.outputs.push(ValueInfo::tensor(&means, FLOAT, &["batch", "spans", "width"]));
    for (name, graph) in [(GRAPH, plain), (BATCHED_GRAPH, batched)] {
        let inputs = inputs_of(&graph);
        fs::write(folder.path().join(name), Graph { inputs, ..graph }.into_model("encoder"))?;
    }
    Ok(folder)
}

fn inputs_of(graph: &Graph) -> Vec<ValueInfo> {
    let all: [(&str, i32, &[&str]); 4] = [
        (INPUT, INT32, &["batch", "tokens"]),
        (SEGMENT_IDS, INT32, &["batch", "tokens"]),
        (LENGTHS, INT32, &["batch"]),
        (SHARES, FLOAT, &["batch", "spans", "tokens"]),
    ];
    let read = all.into_iter().filter(|(name, ..)| graph.reads(name));
    read.map(|(name, element, axes)| ValueInfo::tensor(name, element, axes)).collect()
}
