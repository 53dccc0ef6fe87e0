//! `doctor`.

use anyhow::{Result, bail};
use serde_json::json;
use wolfcheck_detect::{
    Provider, Runtime,
    doctor::{self, Outcome, PARITY_TOLERANCE, TIMED_TOKENS},
};

use super::{Output, lines};
use crate::settings::{ProviderChoice, Settings};

pub fn run(settings: &Settings, output: Output) -> Result<()> {
    let runtime = Runtime::load(&settings.onnxruntime)?;
    let providers = match settings.provider {
        ProviderChoice::Auto => vec![Provider::Cpu, Provider::Cuda],
        ProviderChoice::Cpu => vec![Provider::Cpu],
        ProviderChoice::Cuda => vec![Provider::Cuda],
    };
    let reports: Vec<_> = (providers.into_iter())
        .inspect(|provider| tracing::info!("Checking {provider}"))
        .map(|provider| doctor::examine(&runtime, provider))
        .collect();
    // A machine without a GPU is healthy, unless CUDA was asked for.
    let is_healthy = reports.iter().all(|report| match report.outcome {
        Outcome::Ok { .. } => true,
        Outcome::Unavailable { .. } => settings.provider == ProviderChoice::Auto,
        Outcome::Failed { .. } => false,
    });

    let report_lines = reports.iter().map(|report| {
        let finding = match &report.outcome {
            Outcome::Ok { largest_error, window_ms } => format!(
                "ok. Largest error {largest_error:.1e} (limit {PARITY_TOLERANCE:.0e}). \
                 A window of {TIMED_TOKENS} tokens takes {window_ms:.0} ms."
            ),
            Outcome::Unavailable { reason } => format!("not available: {reason}"),
            Outcome::Failed { reason } => format!("FAILED: {reason}"),
        };
        format!("Inference on {}: {finding}", report.provider)
    });
    let document = json!({"ok": is_healthy, "onnxruntime": settings.onnxruntime, "inference": reports});
    let library = format!("ONNX Runtime: {}", settings.onnxruntime.display());
    output.print(&document, lines([library].into_iter().chain(report_lines)))?;
    if !is_healthy {
        bail!("A provider did not pass its checks");
    }
    Ok(())
}
