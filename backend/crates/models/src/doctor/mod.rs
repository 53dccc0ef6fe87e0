//! Checks each provider's answers and speed, offline, on generated weights.

mod generated;
mod memory;
mod placement;
mod reference;

use std::{path::Path, time::Instant};

use anyhow::{Result, ensure};
use serde::Serialize;
use wolfcheck_hub::Hub;

pub use self::{
    generated::{Generated, article},
    memory::examine_memory,
    placement::examine_placement,
};
use crate::{
    Precision, Provider, Runtime,
    encoder::{Encoders, checkpoint::Checkpoint},
};

pub const PARITY_TOLERANCE: f32 = 1e-3;
const FP16_TOLERANCE: f32 = 0.05;
pub const TIMED_TOKENS: usize = 192;
const TIMED_RUNS: usize = 9;
/// The shape of the starters' encoder.
pub const TIMED_ENCODER: Generated = Generated { model_type: "roberta", width: 768, layers: 9 };

#[derive(Serialize)]
pub struct ProviderReport {
    pub provider: String,
    #[serde(flatten)]
    pub outcome: Outcome,
}

/// `largest_error` is against plain arithmetic, and `window_ms` the median time of one window.
#[derive(Serialize)]
#[serde(tag = "status", rename_all = "snake_case")]
pub enum Outcome {
    Ok {
        largest_error: f32,
        window_ms: f64,
    },
    /// With the cause and the cure, if the machine has a GPU.
    Unavailable {
        reason: String,
        advice: Option<String>,
    },
    Failed {
        reason: String,
    },
}

pub fn check_provider(runtime: &Runtime, provider: Provider) -> ProviderReport {
    let outcome = match runtime.on(provider) {
        Ok(runtime) => {
            measure(runtime).unwrap_or_else(|error| Outcome::Failed { reason: format!("{error:#}") })
        }
        Err(error) => Outcome::Unavailable {
            reason: error.root_cause().to_string(),
            advice: Runtime::advice_on(&error),
        },
    };
    ProviderReport { provider: provider.to_string(), outcome }
}

fn measure(runtime: Runtime) -> Result<Outcome> {
    let scratch = tempfile::tempdir()?;
    let encoders = Encoders::new(runtime, Hub::new(None, scratch.path()), scratch.path());
    let mut largest_error = 0.0;
    for model_type in ["bert", "roberta"] {
        let generated = Generated { model_type, width: 128, layers: 2 };
        largest_error = parity(&encoders, &generated, &scratch.path().join(model_type))?.max(largest_error);
    }
    Ok(Outcome::Ok { largest_error, window_ms: speed(&encoders, &scratch.path().join("timed"))? })
}

/// The generated vocabulary has letters from 4 on.
fn letters(count: usize) -> Vec<u32> {
    (4..50).cycle().step_by(7).take(count).collect()
}

fn parity(encoders: &Encoders, generated: &Generated, folder: &Path) -> Result<f32> {
    generated.write(folder)?;
    let encoder = encoders.open_source(&folder.to_string_lossy(), Some(generated.layers))?;
    let windows = [1, 37, 510].map(letters);
    let exact = |tokens: &Vec<u32>| {
        let ids: Vec<usize> = encoder.with_special_tokens(tokens).into_iter().map(|id| id as usize).collect();
        reference::states(&Checkpoint::open(folder)?, &ids)
    };
    let expected = windows.iter().map(exact).collect::<Result<Vec<_>>>()?;
    let largest_error = |precision: Precision, tolerance: f32| {
        let encoder = encoders.open_in(precision, encoder.id(), None)?;
        let found = encoder.states_of_each(&windows.each_ref().map(Vec::as_slice))?;
        let errors = found.iter().zip(&expected).flat_map(|(found, expected)| (found - expected).abs());
        // This order puts NaN above every number.
        let largest = errors.max_by(f32::total_cmp).unwrap_or(0.0);
        ensure!(
            largest <= tolerance,
            "{} outputs in {precision} are off by {largest:e}",
            generated.model_type
        );
        Ok(largest)
    };
    if encoders.runtime().provider() == Provider::Cuda {
        largest_error(Precision::Fp16, FP16_TOLERANCE)?;
    }
    largest_error(Precision::Fp32, PARITY_TOLERANCE)
}

fn speed(encoders: &Encoders, folder: &Path) -> Result<f64> {
    TIMED_ENCODER.write(folder)?;
    let encoder = encoders.open_source(&folder.to_string_lossy(), Some(TIMED_ENCODER.layers))?;
    let mut times = Vec::new();
    for _ in 0..TIMED_RUNS {
        let start = Instant::now();
        encoder.states(&letters(TIMED_TOKENS - 2))?;
        times.push(start.elapsed());
    }
    times.sort();
    Ok(times[TIMED_RUNS / 2].as_secs_f64() * 1e3)
}
