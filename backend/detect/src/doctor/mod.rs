//! Checks each provider's answers and speed, offline, on generated weights.

mod generated;
mod reference;

use std::{path::Path, time::Instant};

use anyhow::Result;
use serde::Serialize;

pub use self::generated::Generated;
use crate::{
    Provider, Runtime,
    encoder::{Encoders, checkpoint::Checkpoint},
    hub::{self, Hub},
};

pub const PARITY_TOLERANCE: f32 = 1e-3;
pub const TIMED_TOKENS: usize = 192;
const TIMED_RUNS: usize = 9;
/// The shape of the starters' encoder.
const TIMED_ENCODER: Generated = Generated { model_type: "roberta", width: 768, layers: 9 };

#[derive(Serialize)]
pub struct ProviderReport {
    pub provider: String,
    #[serde(flatten)]
    pub outcome: Outcome,
}

#[derive(Serialize)]
#[serde(tag = "status", rename_all = "snake_case")]
pub enum Outcome {
    /// `largest_error` is against plain arithmetic, and `window_ms` the median time of one window.
    Ok {
        largest_error: f32,
        window_ms: f64,
    },
    Unavailable {
        reason: String,
    },
    Failed {
        reason: String,
    },
}

pub fn examine(runtime: &Runtime, provider: Provider) -> ProviderReport {
    let outcome = match runtime.on(provider) {
        Ok(runtime) => {
            measure(runtime).unwrap_or_else(|error| Outcome::Failed { reason: format!("{error:#}") })
        }
        Err(error) => Outcome::Unavailable { reason: error.root_cause().to_string() },
    };
    ProviderReport { provider: provider.to_string(), outcome }
}

fn measure(runtime: Runtime) -> Result<Outcome> {
    let scratch = tempfile::tempdir()?;
    let encoders = Encoders::new(runtime, Hub::new(hub::DEFAULT_URL), scratch.path());
    let mut largest_error = 0.0;
    for model_type in ["bert", "roberta"] {
        let generated = Generated { model_type, width: 128, layers: 2 };
        largest_error = parity(&encoders, &generated, &scratch.path().join(model_type))?.max(largest_error);
    }
    Ok(Outcome::Ok { largest_error, window_ms: speed(&encoders, &scratch.path().join("timed"))? })
}

/// The generated vocabulary has its opening and closing tokens at 2 and 3, and letters from 4 on.
fn letters(count: usize) -> Vec<u32> {
    (4..50).cycle().step_by(7).take(count).collect()
}

fn parity(encoders: &Encoders, generated: &Generated, folder: &Path) -> Result<f32> {
    generated.write(folder)?;
    let encoder = encoders.open_source(&folder.to_string_lossy(), Some(generated.layers))?;
    let mut largest: f32 = 0.0;
    for tokens in [1, 37, 510].map(letters) {
        let framed: Vec<usize> =
            [&[2], &tokens[..], &[3]].concat().into_iter().map(|id| id as usize).collect();
        let errors =
            (encoder.states(&tokens)? - reference::states(&Checkpoint::open(folder)?, &framed)?).abs();
        largest = errors.fold(largest, |largest, &error| largest.max(error));
        let agrees = errors.iter().all(|&error| error <= PARITY_TOLERANCE);
        anyhow::ensure!(agrees, "{} outputs are off by {largest:e}", generated.model_type);
    }
    Ok(largest)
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
