//! Has transformers and PyTorch do the same work, where Python has them.

use std::{fs, path::Path, process::Command};

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde_json::json;
use wolfcheck_models::{Provider, doctor::TIMED_TOKENS};
use wolfcheck_training::TIMED_BATCH;

use super::{serving::Times, workload::Workload};

#[derive(Deserialize)]
pub struct Peer {
    pub serving: Times,
    /// In seconds.
    pub step: f64,
}

pub fn time(
    python: &Path,
    provider: Provider,
    workload: &Workload,
    groups: &[Vec<String>],
    alone: &[String],
) -> Result<Peer> {
    let [script, file, encoder, tuned] =
        ["peer.py", "peer.json", "encoder", "tuned"].map(|name| workload.path(name));
    workload.sizes.tuned.write(&tuned)?;
    let work = json!({
        "device": provider.to_string(), "encoder": encoder, "window_tokens": TIMED_TOKENS, "groups": groups,
        "alone": alone, "tuned": tuned, "batch": TIMED_BATCH,
    });
    fs::write(&file, work.to_string())?;
    fs::write(&script, include_str!("peer.py"))?;
    // PyTorch brings CUDA libraries of its own, which must come before the launcher's.
    let output = Command::new(python)
        .args([script, file])
        .env("HF_HUB_OFFLINE", "1")
        .env_remove("LD_LIBRARY_PATH")
        .output();
    let output = output.with_context(|| format!("{} could not be started", python.display()))?;
    let [printed, errors] = [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
    ensure!(output.status.success(), "{}", errors.lines().last().unwrap_or("Python failed"));
    Ok(serde_json::from_str(printed.lines().last().unwrap_or_default())?)
}
