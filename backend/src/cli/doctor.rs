//! `doctor`.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::Args;
use wolfcheck_models::doctor::{Outcome, PARITY_TOLERANCE, TIMED_TOKENS};

use super::Output;
use crate::{App, services::doctor::diagnose};

#[derive(Args)]
pub struct DoctorArgs {
    /// Also run the six checks of a GPU: operators, fp16, HTTP, fine-tuning, LLM speed and full memory
    #[arg(long)]
    thorough: bool,
    /// With --thorough: a Python with PyTorch and transformers, to time beside Wolfcheck
    #[arg(long, default_value = "python3")]
    python: PathBuf,
}

pub fn run(app: &App, args: &DoctorArgs, output: Output) -> Result<()> {
    let diagnosis = diagnose(app, args.thorough.then_some(args.python.as_path()))?;
    let mut lines = vec![format!("ONNX Runtime: {}", diagnosis.onnxruntime.display())];
    for report in &diagnosis.inference {
        let finding = match &report.outcome {
            Outcome::Ok { largest_error, window_ms } => format!(
                "ok. Largest error {largest_error:.1e} (limit {PARITY_TOLERANCE:.0e}). \
                 A window of {TIMED_TOKENS} tokens takes {window_ms:.0} ms."
            ),
            Outcome::Unavailable { reason, advice: None } => format!("not available: {reason}"),
            Outcome::Unavailable { reason, advice: Some(advice) } => {
                format!(
                    "FAILED. The GPU is not in use. {advice} To go without it, use --provider cpu.\n  {reason}"
                )
            }
            Outcome::Failed { reason } => format!("FAILED: {reason}"),
        };
        lines.push(format!("Inference on {}: {finding}", report.provider));
    }
    let parts = [("Training", &diagnosis.training), ("Embedded LLM", &diagnosis.llm)].into_iter();
    for (part, finding) in parts.chain(diagnosis.thorough.iter().map(|check| (check.name, &check.finding))) {
        lines.push(format!("{part}: {}. {}", finding.status, finding.detail));
    }
    output.print(&diagnosis, lines)?;
    ensure!(diagnosis.ok, "A check did not pass");
    Ok(())
}
