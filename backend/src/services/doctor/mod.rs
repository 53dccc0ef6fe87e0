//! Checks inference, training and the embedded LLM on generated models, with no network.

mod peer;
mod serving;
mod thorough;
mod workload;

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use serde::Serialize;
use wolfcheck_models::{
    Provider, Runtime,
    doctor::{self, Outcome, ProviderReport},
};
use wolfcheck_shared::chat::{Llm, Request};

use super::llm;
use crate::{App, config::ProviderChoice};

#[derive(Serialize)]
pub struct Diagnosis {
    pub ok: bool,
    pub onnxruntime: PathBuf,
    pub inference: Vec<ProviderReport>,
    pub training: Finding,
    pub llm: Finding,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub thorough: Vec<Check>,
}

#[derive(Serialize)]
pub struct Finding {
    pub status: &'static str,
    pub detail: String,
}

#[derive(Serialize)]
pub struct Check {
    pub name: &'static str,
    #[serde(flatten)]
    pub finding: Finding,
}

impl Finding {
    fn of(outcome: Result<String>) -> Self {
        match outcome {
            Ok(detail) => Self { status: "ok", detail },
            Err(error) => Self { status: "failed", detail: format!("{error:#}") },
        }
    }
}

/// With a Python to compare against, it also runs the thorough checks.
pub fn diagnose(app: &App, thorough: Option<&Path>) -> Result<Diagnosis> {
    let (choice, onnxruntime) = (app.config.provider, app.config.onnxruntime.clone());
    let runtime = Runtime::load(&onnxruntime)?;
    let providers: &[Provider] = match choice {
        ProviderChoice::Auto => &[Provider::Cpu, Provider::Cuda],
        ProviderChoice::Cpu => &[Provider::Cpu],
        ProviderChoice::Cuda => &[Provider::Cuda],
    };
    let (mut inference, mut best, mut ok) = (Vec::new(), Provider::Cpu, true);
    for &provider in providers {
        tracing::info!("Checking {provider}");
        let report = doctor::check_provider(&runtime, provider);
        match &report.outcome {
            Outcome::Ok { .. } => best = provider,
            // A machine without a GPU is healthy, unless CUDA was asked for.
            Outcome::Unavailable { advice, .. } => ok &= choice == ProviderChoice::Auto && advice.is_none(),
            Outcome::Failed { .. } => ok = false,
        }
        inference.push(report);
    }
    tracing::info!("Checking training and the embedded LLM");
    // burn panics where CUDA cannot start.
    let can_start = choice != ProviderChoice::Cuda || best == Provider::Cuda;
    let train = || {
        ensure!(can_start, "It was not tried, since CUDA does not work.");
        wolfcheck_training::examine_training(app.program.engines()?.training(), app.accelerator(best)?)
    };
    let [training, llm] = [train(), check_llm(app)].map(Finding::of);
    let thorough =
        thorough.filter(|_| can_start).map(|python| thorough::examine(app, &runtime, best, python));
    let thorough = thorough.transpose()?.unwrap_or_default();
    let findings = thorough.iter().map(|check| &check.finding);
    ok &= findings.chain([&training, &llm]).all(|finding| finding.status == "ok");
    Ok(Diagnosis { ok, onnxruntime, inference, training, llm, thorough })
}

/// A model with random weights says nothing of sense, but it must obey a grammar.
fn check_llm(app: &App) -> Result<String> {
    let (engines, folder) = (app.program.engines()?, tempfile::tempdir()?);
    let model = engines.write_random_llm(64, 1, folder.path())?;
    let grammar = Some(r#"root ::= "Yes""#.into());
    let request = Request { user: "Well?".into(), grammar, max_tokens: 8, ..Request::default() };
    let reply = llm::embedded(app, &model.to_string_lossy()).complete(&request, None)?;
    ensure!(reply.text == "Yes", "It wrote {:?} where its grammar allows only \"Yes\"", reply.text);
    let device = if engines.llm_uses_cuda() { "CUDA" } else { "the CPU" };
    Ok(format!("A generated model was converted, and answered on {device}."))
}
