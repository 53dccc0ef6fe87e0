//! Pools a window's states into vectors, and caches them so that detectors share a forward pass.

use std::{iter, ops::Range, sync::Arc, time::Duration};

use anyhow::{Result, ensure};
use itertools::Itertools;
use ndarray::{Array1, Array2, ArrayView2, Axis, s};
use quick_cache::{
    Weighter,
    sync::{Cache, GuardResult},
};
use serde::{Deserialize, Serialize};
use tokio_util::sync::CancellationToken;
use wolfcheck_hub::digest;

use super::{Encoder, batches::Window};

pub const SOURCE: &str = include_str!("pooling.rs");
/// About 600 windows of news, at a width of 768.
pub const CACHE_BYTES: u64 = 16 << 20;

/// It holds digests and averages, never text.
pub type PassCache = Cache<(String, Vec<usize>), Arc<Pass>, BySize>;

/// A window's tokens, and the lengths of consecutive runs of them.
pub type Runs<'a> = (&'a [u32], Vec<usize>);

/// How a window's states become one vector.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Pooling {
    /// The average over the text's own tokens.
    #[default]
    Mean,
    FirstToken,
    /// The average with the opening and closing tokens, as ModernBERT's classifier takes it.
    MeanOfAll,
}

/// What is kept of a forward pass.
pub struct Pass {
    pub pooled: Array1<f32>,
    /// The average over each run of tokens that was asked for.
    pub runs: Vec<Array1<f32>>,
}

impl Pass {
    /// The pooled vector is the first row.
    fn new(means: &Array2<f32>) -> Arc<Self> {
        let runs = means.outer_iter().skip(1).map(|mean| mean.to_owned()).collect();
        Arc::new(Self { pooled: means.row(0).to_owned(), runs })
    }
}

impl Pooling {
    /// Of a window with this many tokens of text.
    pub(super) fn span(self, tokens: usize) -> Range<usize> {
        match self {
            Self::Mean => 1..tokens + 1,
            Self::FirstToken => 0..1,
            Self::MeanOfAll => 0..tokens + 2,
        }
    }
}

/// For a graph that does not pool. No span is empty.
pub fn means_of(states: ArrayView2<f32>, spans: &[Range<usize>]) -> Array2<f32> {
    let mut means = Array2::zeros((spans.len(), states.ncols()));
    for (mut mean, span) in means.outer_iter_mut().zip(spans) {
        mean.assign(&(states.slice(s![span.clone(), ..]).sum_axis(Axis(0)) / span.len() as f32));
    }
    means
}

#[derive(Clone)]
pub struct BySize;

impl<Key> Weighter<Key, Arc<Pass>> for BySize {
    fn weight(&self, _: &Key, pass: &Arc<Pass>) -> u64 {
        ((1 + pass.runs.len()) * pass.pooled.len() * size_of::<f32>()) as u64
    }
}

impl Encoder {
    /// A digest of all that the window's pooled vector depends on.
    pub fn window_key(&self, tokens: &[u32], pooling: Pooling) -> String {
        digest::sha256(
            [format!("{} {pooling:?} ", self.key).as_bytes(), bytemuck::cast_slice(tokens)].concat(),
        )
    }

    /// For each window, a row for each of its spans, in which the opening token has place 0.
    pub(super) fn means<'a>(
        &self,
        windows: impl IntoIterator<Item = (&'a [u32], Vec<Range<usize>>)>,
    ) -> Result<Vec<Array2<f32>>> {
        let window = |(tokens, spans): (&[u32], Vec<Range<usize>>)| {
            let tokens = self.with_special_tokens(tokens);
            ensure!(
                spans.iter().all(|span| !span.is_empty() && span.end <= tokens.len()),
                "The window is empty"
            );
            Ok(Window { tokens, spans })
        };
        let outputs = self.batches.run(windows.into_iter().map(window).collect::<Result<_>>()?)?;
        Ok(outputs.into_iter().map(|mut outputs| outputs.swap_remove(0)).collect())
    }

    /// `cancel` is checked before each batch.
    pub fn passes(
        &self,
        windows: &[Runs],
        pooling: Pooling,
        cancel: &CancellationToken,
    ) -> Result<Vec<Arc<Pass>>> {
        let longest = windows.iter().map(|(tokens, _)| tokens.len() + 2).max().unwrap_or(1);
        let run = |batch: &[Runs]| {
            ensure!(!cancel.is_cancelled(), "The request was cancelled");
            self.batch_passes(batch, pooling)
        };
        windows.chunks((self.batch_tokens / longest).max(1)).map(run).flatten_ok().collect()
    }

    fn batch_passes(&self, windows: &[Runs], pooling: Pooling) -> Result<Vec<Arc<Pass>>> {
        let keys = windows.iter().map(|(tokens, runs)| (self.window_key(tokens, pooling), runs.clone()));
        let (keys, mut passes, mut guards) = (keys.collect_vec(), vec![None; windows.len()], Vec::new());
        // Waiting for another caller's window while holding a guard could deadlock, so those come last.
        for (index, key) in keys.iter().enumerate() {
            match self.cache.get_value_or_guard(key, Some(Duration::ZERO)) {
                GuardResult::Value(pass) => passes[index] = Some(pass),
                GuardResult::Guard(guard) => guards.push((index, guard)),
                GuardResult::Timeout => {}
            }
        }
        let with_spans = |index: usize| {
            let (tokens, runs) = &windows[index];
            let runs = runs.iter().scan(1, |end, &length| {
                *end += length;
                Some(*end - length..*end)
            });
            (*tokens, iter::once(pooling.span(tokens.len())).chain(runs).collect_vec())
        };
        let means = self.means(guards.iter().map(|(index, _)| with_spans(*index)))?;
        for ((index, guard), means) in guards.into_iter().zip(means) {
            let _ = guard.insert(passes[index].insert(Pass::new(&means)).clone());
        }
        let wait = |index: usize| {
            let run = || anyhow::Ok(Pass::new(&self.means([with_spans(index)])?[0]));
            self.cache.get_or_insert_with(&keys[index], run)
        };
        passes.into_iter().enumerate().map(|(index, pass)| pass.map_or_else(|| wait(index), Ok)).collect()
    }
}
