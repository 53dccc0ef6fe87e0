//! Gives ONNX Runtime less memory than a batch needs.

use anyhow::{Result, ensure};
use itertools::Itertools;
use tokio_util::sync::CancellationToken;
use wolfcheck_hub::Hub;

use super::{Generated, PARITY_TOLERANCE, TIMED_TOKENS, article};
use crate::{Pooling, Runtime, encoder::Encoders, runtime::CUDA_BATCH_TOKENS};

const ENCODER: Generated = Generated { model_type: "roberta", width: 128, layers: 1 };
/// What a single step of that encoder gives for a full batch.
const LIMIT_BYTES: usize = CUDA_BATCH_TOKENS * 4 * ENCODER.width * size_of::<f32>();

/// The batch must be split, and give what it gives with all the memory.
pub fn examine_memory(runtime: &Runtime) -> Result<String> {
    let scratch = tempfile::tempdir()?;
    let folder = scratch.path().join("encoder");
    ENCODER.write(&folder)?;
    let open = |runtime: Runtime| {
        Encoders::new(
            runtime.with_batch_tokens(CUDA_BATCH_TOKENS),
            Hub::new(None, scratch.path()),
            scratch.path(),
        )
        .open_source(&folder.to_string_lossy(), Some(ENCODER.layers))
    };
    let (free, limited) = (open(runtime.clone())?, open(runtime.clone().with_memory_limit(LIMIT_BYTES)?)?);

    let count = CUDA_BATCH_TOKENS / TIMED_TOKENS;
    let texts: Vec<_> = (0..=count).map(|number| free.tokenize(&article(number))).try_collect()?;
    let windows = texts.iter().map(|tokens| (&tokens[..TIMED_TOKENS - 2], Vec::new())).collect_vec();
    // The last window comes after the full batch, as the next request would.
    let [expected, found] =
        [&free, &limited].map(|encoder| encoder.passes(&windows, Pooling::Mean, &CancellationToken::new()));
    let (expected, found) = (expected?, found?);
    let errors = expected.iter().zip(&found).flat_map(|(a, b)| (&a.pooled - &b.pooled).abs());
    let largest = errors.max_by(f32::total_cmp).unwrap_or(0.0);
    let (megabytes, budget) = (LIMIT_BYTES >> 20, limited.batch_tokens());
    ensure!(budget < CUDA_BATCH_TOKENS, "A limit of {megabytes} MB did not stop a full batch");
    ensure!(largest <= PARITY_TOLERANCE, "A batch that was split is off by {largest:e}");
    Ok(format!(
        "Within {megabytes} MB, a batch of {count} windows was split, and batches fell to {budget} tokens. \
         Every window got its answer, and so did the next."
    ))
}
