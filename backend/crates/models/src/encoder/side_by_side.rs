//! Works on many texts at once, so that their windows fill the batches and tokenizing uses every core.

use std::sync::LazyLock;

use anyhow::Result;
use rayon::{ThreadPool, ThreadPoolBuilder, prelude::*};

use super::Encoder;
use crate::runtime::{MOST_TEXTS_AT_ONCE, texts_to_fill};

/// Its threads mostly wait for a batch, so they outnumber the cores.
static THREADS: LazyLock<Option<ThreadPool>> =
    LazyLock::new(|| ThreadPoolBuilder::new().num_threads(MOST_TEXTS_AT_ONCE).build().ok());

impl Encoder {
    /// How many texts to hand to [`Self::side_by_side`] at a time. It is 1 where windows run alone.
    pub fn texts_at_once(&self) -> usize {
        texts_to_fill(self.batch_tokens)
    }

    /// Does `work`, which calls this encoder, on each item. The results are in order, and so is the first error.
    pub fn side_by_side<Item: Sync, Output: Send>(
        &self,
        items: &[Item],
        work: impl Fn(&Item) -> Result<Output> + Sync,
    ) -> Result<Vec<Output>> {
        if self.texts_at_once() > 1
            && items.len() > 1
            && let Some(threads) = &*THREADS
        {
            let outcomes: Vec<_> = threads.install(|| items.par_iter().with_max_len(1).map(&work).collect());
            return outcomes.into_iter().collect();
        }
        items.iter().map(work).collect()
    }
}
