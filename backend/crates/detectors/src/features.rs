//! From text to the vector that a head reads. Training, evaluation and serving all come through here.

use std::{ops::Range, path::Path, sync::Arc};

use anyhow::{Result, ensure};
use itertools::Itertools;
use ndarray::Array1;
use serde::{Deserialize, Serialize};
use tokio_util::sync::CancellationToken;
use tracing::trace_span;
use wolfcheck_models::{
    Pooling, Precision,
    encoder::{Encoder, Encoders},
};
use wolfcheck_shared::{
    limits::TextError,
    passages::sentence_starts,
    repair::{Repaired, Tampering, repair},
    tidy::tidy,
};

use crate::{
    feature_cache::FeatureCache,
    neutralise::Neutralised,
    windows::{self, Cuts, Window},
};

/// The opening and closing tokens of a window.
const SPECIAL_TOKENS: usize = 2;
const SHORTEST_WINDOW: usize = 8;

/// How a detector reads a text.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct ReadingOptions {
    pub repair: bool,
    pub window_tokens: usize,
    /// The most that the text after the opening window can weigh.
    pub later_share: f32,
    pub pooling: Pooling,
    // A detector's id is a digest of these options, so those that came later are left out when they are off.
    #[serde(default, skip_serializing_if = "is_default")]
    pub cuts: Cuts,
    /// Whether datelines, credits and quote marks are left unread.
    #[serde(default, skip_serializing_if = "is_default")]
    pub neutralise: bool,
    /// Whether the text goes untidied to the tokenizer, as an imported model expects it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub verbatim: bool,
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

pub struct PreparedText {
    /// Repaired and tidied.
    pub text: String,
    /// Of those that are read.
    pub words: usize,
    pub tokens: Vec<u32>,
    /// The byte of `text` at which each token starts.
    pub token_starts: Vec<usize>,
    pub windows: Vec<Window>,
    pub tampering: Vec<Tampering>,
}

impl PreparedText {
    pub fn coverage(&self) -> f64 {
        self.windows.iter().map(|window| window.tokens.len()).sum::<usize>() as f64 / self.tokens.len() as f64
    }
}

pub struct Features {
    pub prepared: PreparedText,
    pub vector: Array1<f32>,
}

#[derive(Clone)]
pub struct Featurizer {
    encoder: Arc<Encoder>,
    reading: ReadingOptions,
    max_tokens: usize,
    cache: Option<FeatureCache>,
}

impl Featurizer {
    /// Reads at most `max_tokens` of a text, but always its opening window.
    pub fn new(encoder: Arc<Encoder>, reading: ReadingOptions, max_tokens: usize) -> Result<Self> {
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
        Self { cache: Some(FeatureCache { folder: cache_dir.join("features") }), ..self }
    }

    /// For a pretrained encoder.
    pub fn in_precision(&self, precision: Precision, encoders: &Encoders) -> Result<Self> {
        Ok(Self { encoder: encoders.open_in(precision, self.encoder.id(), None)?, ..self.clone() })
    }

    /// For the same encoder in another precision.
    pub(crate) fn with_encoder(self, encoder: Arc<Encoder>) -> Self {
        Self { encoder, ..self }
    }

    pub(crate) fn limited_to(self, max_tokens: usize) -> Self {
        Self { max_tokens, ..self }
    }

    pub fn encoder(&self) -> &Arc<Encoder> {
        &self.encoder
    }

    pub fn reading(&self) -> ReadingOptions {
        self.reading
    }

    pub fn prepare(&self, text: &str) -> Result<PreparedText> {
        let Repaired { text, tampering } = if self.reading.repair {
            trace_span!(target: "stage", "repair").in_scope(|| repair(text))
        } else {
            Repaired { text: text.to_owned(), tampering: Vec::new() }
        };
        let text = if self.reading.verbatim { text } else { tidy(&text) };
        let read =
            if self.reading.neutralise { Neutralised::of(&text) } else { Neutralised::unchanged(&text) };
        let (tokens, starts) = trace_span!(target: "stage", "tokenize")
            .in_scope(|| self.encoder.tokens_with_starts(&read.text))?;
        ensure!(!tokens.is_empty(), TextError::Empty);

        let size = self.reading.window_tokens - SPECIAL_TOKENS;
        let all = match self.reading.cuts {
            Cuts::Tokens => windows::cut_evenly(tokens.len(), size),
            Cuts::Sentences => {
                windows::cut_at_sentences(&tokens, &starts_sentence(&read.text, &starts), size)
            }
        };
        let windows = windows::plan(&all, size, self.max_tokens, self.reading.later_share);
        let token_starts = starts.into_iter().map(|start| read.origin(start)).collect();
        Ok(PreparedText {
            text,
            words: read.text.split_whitespace().count(),
            tokens,
            token_starts,
            windows,
            tampering,
        })
    }

    pub fn features(&self, text: &str, cancel: &CancellationToken) -> Result<Features> {
        let prepared = self.prepare(text)?;
        let pooled = self.pooled(&prepared, 0..prepared.windows.len(), cancel)?;
        Ok(self.average(prepared, pooled.iter()))
    }

    /// A vector for each of these windows of the text.
    pub(crate) fn pooled(
        &self,
        prepared: &PreparedText,
        windows: Range<usize>,
        cancel: &CancellationToken,
    ) -> Result<Vec<Array1<f32>>> {
        let (windows, pooling) = (prepared.windows[windows].iter(), self.reading.pooling);
        let windows = windows.map(|window| &prepared.tokens[window.tokens.clone()]).collect_vec();
        let key = |tokens: &[u32]| self.encoder.window_key(tokens, pooling);
        let cached = |tokens: &&[u32]| self.cache.as_ref()?.get(&key(tokens), self.encoder.width());

        let mut pooled = windows.iter().map(cached).collect_vec();
        let missing = pooled.iter().positions(Option::is_none).collect_vec();
        let inputs = missing.iter().map(|&index| (windows[index], Vec::new())).collect_vec();
        for (index, pass) in missing.into_iter().zip(self.encoder.passes(&inputs, pooling, cancel)?) {
            if let Some(cache) = &self.cache {
                cache.insert(&key(windows[index]), &pass.pooled)?;
            }
            pooled[index] = Some(pass.pooled.clone());
        }
        Ok(pooled.into_iter().flatten().collect())
    }

    /// `receive` gets them in order. `progress` hears how many are done, and stops the work if it fails.
    pub fn features_of_each(
        &self,
        texts: &[&str],
        mut progress: impl FnMut(usize) -> Result<()>,
        mut receive: impl FnMut(Features),
    ) -> Result<()> {
        let (at_once, cancel) = (self.encoder.texts_at_once(), CancellationToken::new());
        for (place, texts) in texts.chunks(at_once).enumerate() {
            progress(place * at_once)?;
            let features = self.encoder.side_by_side(texts, |text| self.features(text, &cancel))?;
            features.into_iter().for_each(&mut receive);
        }
        Ok(())
    }

    /// `pooled` has a vector for each of the text's windows.
    pub(crate) fn average<'a>(
        &self,
        prepared: PreparedText,
        pooled: impl Iterator<Item = &'a Array1<f32>>,
    ) -> Features {
        let mut vector = Array1::zeros(self.encoder.width());
        for (window, pooled) in prepared.windows.iter().zip(pooled) {
            vector.scaled_add(window.weight, pooled);
        }
        Features { prepared, vector }
    }
}

/// For each token, whether a sentence begins with it.
fn starts_sentence(text: &str, token_starts: &[usize]) -> Vec<bool> {
    let mut starts = vec![false; token_starts.len()];
    for sentence in sentence_starts(text) {
        // The token may begin with the space before the word.
        let token = token_starts.partition_point(|&start| start <= sentence);
        starts[token.saturating_sub(1)] = true;
    }
    starts
}
