//! Gives a vector to each row that lacks one.

use std::{collections::HashSet, fs::TryLockError, thread, time::Duration};

use anyhow::{Context, Result, ensure};
use itertools::Itertools;
use tokio_util::sync::CancellationToken;

use super::{Index, Row, Words, texts};

/// As many as a kill can lose, and as keep a search or another writer waiting. A GPU does more in that time.
const BATCH_ROWS: usize = 16;
/// A fact-check is about this many times shorter than an article.
const ROWS_AN_ARTICLE: usize = 4;
const LOCK_POLL: Duration = Duration::from_millis(50);
/// The vectors of rows that are gone are dropped once there is one for this many rows.
const ROWS_PER_UNUSED_VECTOR: usize = 10;

pub trait Embedder: Send + Sync {
    /// Differs between encoders whose vectors cannot be compared.
    fn key(&self) -> &str;

    fn width(&self) -> usize;

    /// A vector of unit length for each text.
    fn embed(&self, texts: &[&str]) -> Result<Vec<Vec<f32>>>;

    /// How many articles would fill its batches.
    fn texts_at_once(&self) -> usize {
        1
    }
}

impl Index {
    /// Goes on where an earlier call stopped, and shares the work with another process that does the same.
    /// `progress` gets how many rows have a vector, and how many rows there are.
    pub fn embed_missing(
        &self,
        encoder: &impl Embedder,
        mut progress: impl FnMut(u64, u64),
        cancel: &CancellationToken,
    ) -> Result<()> {
        let Some(words) = self.words() else { return Ok(()) };
        self.as_vector_writer(cancel, || self.prepare_vectors(encoder))?;
        let missing = self.without_vectors(words.keys());
        let total = words.manifest.status.fact_checks as u64;
        let mut done = total - missing.len() as u64;
        progress(done, total);
        for batch in missing.chunks(BATCH_ROWS.max(ROWS_AN_ARTICLE * encoder.texts_at_once())) {
            self.as_vector_writer(cancel, || self.embed_batch(&words, encoder, batch))?;
            done += batch.len() as u64;
            progress(done, total);
        }
        Ok(())
    }

    fn as_vector_writer(&self, cancel: &CancellationToken, write: impl FnOnce() -> Result<()>) -> Result<()> {
        let lock = self.lock_file("vectors.lock")?;
        loop {
            ensure!(!cancel.is_cancelled(), "Embedding the fact-checks was cancelled");
            match lock.try_lock() {
                Ok(()) => break,
                Err(TryLockError::WouldBlock) => thread::sleep(LOCK_POLL),
                Err(TryLockError::Error(error)) => return Err(error).context("Could not lock the vectors"),
            }
        }
        self.refresh_vectors()?;
        write()?;
        self.refresh_vectors()
    }

    /// Starts the file again if it is another encoder's, and drops unused vectors if they are many.
    fn prepare_vectors(&self, encoder: &dyn Embedder) -> Result<()> {
        let Some(words) = self.words() else { return Ok(()) };
        let vectors = self.vectors.read();
        let used: HashSet<u64> = if vectors.are_by(encoder) {
            words.keys().map(|(_, key)| key).filter(|&key| vectors.contains(key)).collect()
        } else {
            HashSet::new()
        };
        let unused = vectors.records() - used.len();
        if !vectors.are_by(encoder) || unused * ROWS_PER_UNUSED_VECTOR > words.manifest.status.fact_checks {
            vectors.rewrite(encoder, &used).context("Could not write the vectors of the fact-checks")?;
        }
        Ok(())
    }

    fn embed_batch(&self, words: &Words, encoder: &dyn Embedder, batch: &[(Row, u64)]) -> Result<()> {
        let is_ours = self.vectors.read().are_by(encoder);
        ensure!(is_ours, "Another process is embedding the fact-checks with a different encoder");
        let missing = self.without_vectors(batch.iter().copied().unique_by(|&(_, key)| key));
        let texts: Vec<String> = missing
            .iter()
            .map(|&(row, _)| words.fact_check(row).map(|row| texts::to_embed(&row)))
            .try_collect()?;
        let embedded = encoder.embed(&texts.iter().map(String::as_str).collect_vec())?;
        let records = missing.iter().map(|&(_, key)| key).zip(embedded);
        self.vectors.read().append(records).context("Could not write the vectors of the fact-checks")
    }

    fn without_vectors(&self, rows: impl Iterator<Item = (Row, u64)>) -> Vec<(Row, u64)> {
        let vectors = self.vectors.read();
        rows.filter(|&(_, key)| !vectors.contains(key)).collect()
    }
}
