//! Reads from ONNX Runtime's profile where each operator ran.

use std::{fs, path::Path};

use anyhow::{Context, Result, ensure};
use itertools::Itertools;
use serde_json::Value;
use tokio_util::sync::CancellationToken;
use wolfcheck_hub::Hub;

use super::letters;
use crate::{
    Pooling, Precision, Runtime,
    encoder::{EncoderId, Encoders},
};

/// ONNX Runtime keeps these on the CPU on purpose, where they work on shapes.
const SHAPE_ARITHMETIC: [&str; 5] = ["Concat", "Gather", "Shape", "Slice", "Unsqueeze"];

/// Runs a padded batch in fp16 and in fp32, and fails if any operator left the runtime's provider.
pub fn examine_placement(runtime: &Runtime, id: &EncoderId, cache_dir: &Path) -> Result<String> {
    let mut events = Vec::new();
    for precision in [Precision::Fp16, Precision::Fp32] {
        let folder = tempfile::tempdir()?;
        let profiled = runtime.clone().profiled_in(folder.path());
        let encoder =
            Encoders::new(profiled, Hub::new(None, cache_dir), cache_dir).open_in(precision, id, None)?;
        let windows = [20, 190].map(letters);
        let windows = windows.each_ref().map(|tokens| (&tokens[..], Vec::new()));
        encoder.passes(&windows, Pooling::Mean, &CancellationToken::new())?;
        drop(encoder);
        let file = fs::read_dir(folder.path())?.next().context("ONNX Runtime wrote no profile")??;
        events.extend(serde_json::from_slice::<Vec<Value>>(&fs::read(file.path())?)?);
    }
    judge(&events, &runtime.provider().to_string().to_uppercase())
}

fn judge(events: &[Value], provider: &str) -> Result<String> {
    let ran = events.iter().filter_map(|event| {
        Some((event["args"]["op_name"].as_str()?, event["args"]["provider"].as_str()?.starts_with(provider)))
    });
    let (placed, elsewhere): (Vec<_>, Vec<_>) = ran.partition(|&(_, is_placed)| is_placed);
    let strays = elsewhere.iter().map(|&(name, _)| name).filter(|name| !SHAPE_ARITHMETIC.contains(name));
    let strays = strays.unique().join(", ");
    ensure!(strays.is_empty(), "These operators did not run on {provider}: {strays}");
    ensure!(!placed.is_empty(), "The profile shows no operator");
    Ok(format!("{} operators ran on {provider}, and {} on shapes elsewhere.", placed.len(), elsewhere.len()))
}

#[test]
fn only_shape_arithmetic_may_stay_on_the_cpu() {
    let event = |name, provider| serde_json::json!({"args": {"op_name": name, "provider": provider}});
    let with = |name| [event("MatMul", "CUDAExecutionProvider"), event(name, "CPUExecutionProvider")];
    assert!(judge(&with("Shape"), "CUDA").is_ok());
    assert!(judge(&with("BiasGelu"), "CUDA").unwrap_err().to_string().ends_with("CUDA: BiasGelu"));
    assert!(judge(&[], "CUDA").is_err());
}
