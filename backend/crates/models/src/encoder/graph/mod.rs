//! Writes an encoder as an ONNX graph of ONNX Runtime's fused operators.

mod bert;
mod int8;
mod modernbert;
mod writer;

use std::{fs, path::Path, sync::LazyLock};

use anyhow::{Context, Result};
use itertools::Itertools;
use ndarray::Array1;
use tempfile::TempDir;
use wolfcheck_hub::{digest, rename_unless_present};
use wolfcheck_shared::examples::{MIRACLE_CURE, QUIET_HOAX, WIRE_REPORT};

use self::writer::{Mode, Writer};
use super::{CONFIG, Encoder, EncoderId, TOKENIZER, architecture::Family, checkpoint::Checkpoint};
use crate::{
    Precision, Runtime,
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
const CALIBRATION_TEXTS: [&str; 3] = [WIRE_REPORT, MIRACLE_CURE, QUIET_HOAX];

/// Of the code and the texts that a graph is made with.
static SOURCE_DIGEST: LazyLock<String> = LazyLock::new(|| {
    let graph = [include_str!("mod.rs"), include_str!("writer.rs"), include_str!("../../onnx.rs")];
    let layers = [include_str!("bert.rs"), include_str!("modernbert.rs"), include_str!("int8.rs")];
    let weights = [
        include_str!("../architecture.rs"),
        include_str!("../checkpoint.rs"),
        include_str!("../../tensors.rs"),
    ];
    digest::sha256([graph, layers, weights, CALIBRATION_TEXTS].concat().concat())
});

#[derive(Debug, thiserror::Error)]
#[error("This kind of encoder runs only in fp32")]
pub struct OnlyFp32;

/// The same for the same weights and depth, wherever they came from.
pub fn key(id: &EncoderId, precision: Precision) -> String {
    let inputs = id.sha256.values().chain([&*SOURCE_DIGEST]).join(" ");
    format!("{}-{}-{precision}", &digest::sha256(inputs)[..24], id.layers)
}

/// Converts the encoder in `files`. `folder` appears whole or not at all.
pub fn build(
    runtime: &Runtime,
    id: &EncoderId,
    precision: Precision,
    files: &Path,
    folder: &Path,
) -> Result<()> {
    tracing::info!("Building the {precision} ONNX graph of {}", id.source);
    let parent = folder.parent().context("The graph's folder has no parent")?;
    fs::create_dir_all(parent)?;
    let write = |mode| {
        write(files, id.layers, mode, parent).with_context(|| format!("Could not convert {}", id.source))
    };
    let written = match precision {
        Precision::Fp32 => write(Mode::Fp32)?,
        Precision::Fp16 => write(Mode::Fp16)?,
        Precision::Int8 => {
            let observed = write(Mode::Calibration)?;
            let alone = runtime.clone().with_batch_tokens(0);
            let peaks = calibrate(&Encoder::open(&alone, id, Precision::Fp32, observed.path())?)?;
            drop(observed);
            write(Mode::Int8(peaks.into_iter()))?
        }
    };
    Ok(rename_unless_present(written.path(), folder)?)
}

/// For each matrix product, the largest magnitude of each channel of its input.
fn calibrate(encoder: &Encoder) -> Result<Vec<Array1<f32>>> {
    let mut peaks: Vec<Array1<f32>> = Vec::new();
    for text in CALIBRATION_TEXTS {
        let mut latest =
            encoder.outputs(&encoder.first_window(text)?)?[1..].iter().map(int8::peaks_of).collect_vec();
        for (latest, earlier) in latest.iter_mut().zip(&peaks) {
            latest.zip_mut_with(earlier, |peak, &earlier| *peak = peak.max(earlier));
        }
        peaks = latest;
    }
    Ok(peaks)
}

/// Writes the embeddings and the first `layers` layers into a new folder, one file for each weight.
fn write(files: &Path, layers: usize, mode: Mode, parent: &Path) -> Result<TempDir> {
    let (checkpoint, folder) = (Checkpoint::open(files)?, tempfile::tempdir_in(parent)?);
    let mut writer = Writer { graph: Graph::default(), folder: folder.path(), mode, checkpoint: &checkpoint };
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
    for name in [CONFIG, TOKENIZER] {
        fs::copy(files.join(name), folder.path().join(name))?;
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
