//! What stands behind an encoder in int8 or fp16: its twin in fp32, and a sample of how far the two differ.

use std::{fs, io::Write, path::Path, sync::Arc};

use anyhow::Result;
use itertools::Itertools;
use ndarray::{Array2, ArrayView2};
use parking_lot::Mutex;
use tempfile::NamedTempFile;
use tokio_util::sync::CancellationToken;

use super::{Encoder, Encoders, Pooling, cache::BuiltGraph};
use crate::Precision;

/// Invented texts, one on each line. None of them took part in rounding the weights.
pub const SAMPLE: &str = include_str!("../../data/rounding-sample.txt");
/// Beside the rounded graph.
const ERRORS_FILE: &str = "rounding-errors.f32";
/// The rounding of single tokens evens out in an average, but that of the weights does not. In a window of this
/// many tokens the two are equally large.
const BALANCED_TOKENS: f32 = 85.0;
/// Of the variance that does not even out, the share that all windows of a text have in common.
const SHARED_BY_WINDOWS: f32 = 0.3;

pub struct Fallback {
    graph: BuiltGraph,
    /// Opened when it is first needed, since it takes four times the memory.
    exact: Mutex<Option<Arc<Encoder>>>,
    errors: Array2<f32>,
}

impl Encoders {
    /// `own` is the encoder's own folder, as for [`Self::open`].
    pub fn fallback_for(&self, rounded: &Encoder, own: Option<&Path>) -> Result<Fallback> {
        let graph = self.build(Precision::Fp32, rounded.id(), own)?;
        let windows: Vec<_> = SAMPLE.lines().map(|text| rounded.first_window(text)).try_collect()?;
        let (file, shape) = (rounded.folder().join(ERRORS_FILE), (windows.len(), rounded.width()));
        let stored = fs::read(&file).ok().filter(|bytes| bytes.len() == shape.0 * shape.1 * size_of::<f32>());
        let errors = match stored {
            Some(bytes) => bytemuck::pod_collect_to_vec(&bytes),
            None => {
                let errors = measure(rounded, &*graph.open()?, &windows)?;
                // A cache that cannot be written only costs the next start a second.
                let _ = NamedTempFile::new_in(rounded.folder()).and_then(|mut new| {
                    new.write_all(bytemuck::cast_slice(&errors))?;
                    Ok(new.persist(&file)?)
                });
                errors
            }
        };
        let scales =
            Array2::from_shape_fn((shape.0, 1), |(row, _)| Fallback::scale([(1.0, windows[row].len())]));
        Ok(Fallback {
            graph,
            exact: Mutex::default(),
            errors: Array2::from_shape_vec(shape, errors)? / scales,
        })
    }
}

fn measure(rounded: &Encoder, exact: &Encoder, windows: &[Vec<u32>]) -> Result<Vec<f32>> {
    let windows = windows.iter().map(|tokens| (&tokens[..], Vec::new())).collect_vec();
    let passes = |encoder: &Encoder| encoder.passes(&windows, Pooling::Mean, &CancellationToken::new());
    let pairs = passes(rounded)?.into_iter().zip(passes(exact)?);
    Ok(pairs.flat_map(|(rounded, exact)| &rounded.pooled - &exact.pooled).collect())
}

impl Fallback {
    pub fn exact(&self) -> Result<Arc<Encoder>> {
        Ok(match &mut *self.exact.lock() {
            Some(exact) => exact.clone(),
            none => none.insert(self.graph.open()?).clone(),
        })
    }

    /// A row for each sample text: what rounding added to the mean of its states, at a [scale](Self::scale) of 1.
    pub fn errors(&self) -> ArrayView2<'_, f32> {
        self.errors.view()
    }

    /// How large the errors are in a weighted sum of windows, given the weight and the tokens of each.
    pub fn scale(windows: impl IntoIterator<Item = (f32, usize)>) -> f32 {
        let (mut total, mut variance) = (0.0, 0.0);
        for (weight, tokens) in windows {
            total += weight;
            variance += weight * weight * (1.0 - SHARED_BY_WINDOWS + BALANCED_TOKENS / tokens as f32);
        }
        (variance + SHARED_BY_WINDOWS * total * total).sqrt()
    }
}
