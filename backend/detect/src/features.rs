//! From text to the vector that a head reads. Training, evaluation and serving all come through here.

use std::{
    fs,
    io::Write,
    path::{Path, PathBuf},
    sync::Arc,
};

use anyhow::{Context, Result, ensure};
use ndarray::Array1;
use serde::{Deserialize, Serialize};
use tempfile::NamedTempFile;
use wolfcheck_shared::{
    limits::TextError,
    repair::{Repaired, Tampering, repair},
    tidy::tidy,
};

use crate::{encoder::Encoder, windows};

/// The opening and closing tokens of a window.
const FRAME_TOKENS: usize = 2;
const SHORTEST_WINDOW: usize = 8;

/// How a detector reads a text.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Reading {
    pub repair: bool,
    pub window_tokens: usize,
    /// The most that the text after the opening window can weigh.
    pub later_share: f32,
    #[serde(default)]
    pub pooling: Pooling,
}

/// How a window's states become one vector.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Pooling {
    /// The average over the text's own tokens.
    #[default]
    Mean,
    FirstToken,
}

/// A text as the encoder will meet it.
pub struct Prepared {
    /// Each window's tokens, and its weight.
    pub windows: Vec<(Vec<u32>, f32)>,
    tampering: Vec<Tampering>,
    coverage: f64,
}

pub struct Features {
    pub vector: Array1<f32>,
    pub tampering: Vec<Tampering>,
    pub coverage: f64,
}

#[derive(Clone)]
pub struct Featurizer {
    encoder: Arc<Encoder>,
    reading: Reading,
    max_tokens: usize,
    cache: Option<PathBuf>,
}

impl Featurizer {
    /// Reads at most `max_tokens` of a text, but always its opening window.
    pub fn new(encoder: Arc<Encoder>, reading: Reading, max_tokens: usize) -> Result<Self> {
        let longest = encoder.max_window_tokens();
        ensure!(
            (SHORTEST_WINDOW..=longest).contains(&reading.window_tokens),
            "A window of this encoder holds {SHORTEST_WINDOW} to {longest} tokens, not {}",
            reading.window_tokens
        );
        Ok(Self { encoder, reading, max_tokens, cache: None })
    }

    /// Keeps each window's result on disk. This is for datasets: a checked article leaves no trace.
    pub fn cached_in(self, cache_dir: &Path) -> Self {
        Self { cache: Some(cache_dir.join("features")), ..self }
    }

    /// Reads whole texts, so that a probe's score does not depend on a limit.
    pub(crate) fn unbounded(&self) -> Self {
        Self { max_tokens: usize::MAX, ..self.clone() }
    }

    pub fn encoder(&self) -> &Arc<Encoder> {
        &self.encoder
    }

    pub fn reading(&self) -> Reading {
        self.reading
    }

    pub fn prepare(&self, text: &str) -> Result<Prepared> {
        let Repaired { text, tampering } = if self.reading.repair {
            repair(text)
        } else {
            Repaired { text: text.to_owned(), tampering: Vec::new() }
        };
        let tokens = self.encoder.tokenize(&tidy(&text))?;
        ensure!(!tokens.is_empty(), TextError::Empty);

        let size = self.reading.window_tokens - FRAME_TOKENS;
        let plan = windows::plan(tokens.len(), size, self.max_tokens, self.reading.later_share);
        let read: usize = plan.iter().map(|window| window.tokens.len()).sum();
        let windows =
            plan.into_iter().map(|window| (tokens[window.tokens].to_vec(), window.weight)).collect();
        Ok(Prepared { windows, tampering, coverage: read as f64 / tokens.len() as f64 })
    }

    /// `is_wanted` is asked before each window, so that work stops soon after its caller has gone.
    pub fn features(&self, text: &str, is_wanted: &dyn Fn() -> bool) -> Result<Features> {
        let Prepared { windows, tampering, coverage } = self.prepare(text)?;
        let mut vector = Array1::zeros(self.encoder.width());
        for (tokens, weight) in windows {
            ensure!(is_wanted(), "The caller has gone");
            vector.scaled_add(weight, &self.pooled(&tokens)?);
        }
        Ok(Features { vector, tampering, coverage })
    }

    fn pooled(&self, tokens: &[u32]) -> Result<Array1<f32>> {
        let Some(cache) = &self.cache else { return self.encoder.pooled(tokens, self.reading.pooling) };
        let key = self.encoder.window_key(tokens, self.reading.pooling);
        let folder = cache.join(&key[..2]);
        if let Ok(bytes) = fs::read(folder.join(&key))
            && bytes.len() == self.encoder.width() * size_of::<f32>()
        {
            return Ok(bytemuck::pod_collect_to_vec(&bytes).into());
        }
        let pooled = self.encoder.pooled(tokens, self.reading.pooling)?;
        let store = || -> Result<()> {
            fs::create_dir_all(&folder)?;
            let mut file = NamedTempFile::new_in(&folder)?;
            file.write_all(bytemuck::cast_slice(&pooled.to_vec()))?;
            Ok(file.persist(folder.join(&key)).map(drop)?)
        };
        store().with_context(|| format!("Could not write to the feature cache in {}", cache.display()))?;
        Ok(pooled)
    }
}
