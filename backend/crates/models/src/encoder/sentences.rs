//! Encoders that compare texts: one gives each text a vector, and one reads two texts together.

use std::{path::Path, sync::Arc};

use anyhow::{Context, Result, ensure};
use itertools::Itertools;
use ndarray::s;
use wolfcheck_hub::digest;

use super::{
    Encoder, EncoderId, Encoders, FILES, Pooling, WEIGHTS,
    architecture::Architecture,
    checkpoint::{Checkpoint, Linear},
};
use crate::{Precision, Provider};

/// Of one text. Sentence encoders are trained on no more.
const MAX_TOKENS: usize = 128;
/// Part of a sentence encoder's key. Change it with any change to its vectors that is more than rounding.
const POOLING: &str = "the mean of all states, at unit length";

/// A model of sentence-transformers that pools by the mean.
pub struct SentenceEncoder {
    encoder: Arc<Encoder>,
    key: String,
}

impl SentenceEncoder {
    pub fn open(encoders: &Encoders, source: &str) -> Result<Self> {
        let open = || open_all_layers(encoders, source, &encoders.folder_of(source, &FILES)?);
        let encoder = open().with_context(|| format!("Could not use {source} as a sentence encoder"))?;
        let key = digest::sha256(format!("{} {MAX_TOKENS} {POOLING}", encoder.id.sha256.values().join(" ")));
        Ok(Self { encoder, key })
    }

    /// The same for encoders whose vectors can be compared with each other, in whatever precision they run.
    pub fn key(&self) -> &str {
        &self.key
    }

    pub fn weights_sha256(&self) -> &str {
        &self.encoder.id.sha256[WEIGHTS]
    }

    pub fn width(&self) -> usize {
        self.encoder.width()
    }

    /// A vector of unit length for the start of each text.
    pub fn embed(&self, texts: &[&str]) -> Result<Vec<Vec<f32>>> {
        let most = MAX_TOKENS.min(self.encoder.max_window_tokens().saturating_sub(2));
        let windows: Vec<_> =
            texts.iter().map(|text| first_tokens(&self.encoder, text, most)).try_collect()?;
        let spans = windows.iter().map(|tokens| (&tokens[..], vec![Pooling::MeanOfAll.span(tokens.len())]));
        let means = self.encoder.means(spans)?;
        let means = means.iter().map(|means| means.row(0));
        Ok(means.map(|mean| (&mean / mean.dot(&mean).sqrt().max(f32::MIN_POSITIVE)).to_vec()).collect())
    }

    /// How many texts [`Self::embed`] needs to fill its batches.
    pub fn texts_at_once(&self) -> usize {
        self.encoder.texts_at_once()
    }
}

/// A BERT that was trained to say how relevant one text is to another.
pub struct CrossEncoder {
    encoder: Arc<Encoder>,
    pooler: Linear,
    classifier: Linear,
}

/// What a cross-encoder makes of two texts.
#[derive(Clone)]
pub struct PairReading {
    /// The relevance, by the published head.
    pub logit: f32,
    /// For a head of one's own: the opening token's state, and then the mean of the second text's states.
    pub states: Vec<f32>,
}

impl CrossEncoder {
    pub fn open(encoders: &Encoders, source: &str) -> Result<Self> {
        let open = || {
            let folder = encoders.folder_of(source, &FILES)?;
            let checkpoint = Checkpoint::open(&folder)?;
            ensure!(checkpoint.architecture.reads_pairs(), "It is not a BertForSequenceClassification");
            let width = checkpoint.architecture.width;
            let pooler = checkpoint.linear("pooler.dense", width, width)?;
            let classifier = checkpoint.linear("classifier", width, 1)?;
            Ok(Self { encoder: open_all_layers(encoders, source, &folder)?, pooler, classifier })
        };
        open().with_context(|| format!("Could not use {source} as a cross-encoder"))
    }

    pub fn weights_sha256(&self) -> &str {
        &self.encoder.id.sha256[WEIGHTS]
    }

    /// Reads the start of each text.
    pub fn read(&self, first: &str, second: &str) -> Result<PairReading> {
        let most = MAX_TOKENS.min(self.encoder.max_window_tokens().saturating_sub(3) / 2);
        let [first, second] = [first, second].map(|text| first_tokens(&self.encoder, text, most));
        let (first, separator) = (first?, &self.encoder.special_tokens[1..]);
        let tokens = [&first, separator, &second?].concat();
        let spans = vec![Pooling::FirstToken.span(tokens.len()), first.len() + 2..tokens.len() + 2];
        let means = self.encoder.means([(&tokens[..], spans)])?.swap_remove(0);
        let opening = means.slice(s![..1, ..]).to_owned();
        let logit = self.classifier.apply(&self.pooler.apply(&opening).mapv(f32::tanh))[(0, 0)];
        Ok(PairReading { logit, states: means.into_iter().collect() })
    }
}

fn open_all_layers(encoders: &Encoders, source: &str, folder: &Path) -> Result<Arc<Encoder>> {
    open_quickest(encoders, &encoders.identify(source, Some(Architecture::read(folder)?.layers))?)
}

/// In int8 on the CPU, where the kind of encoder allows it.
pub(super) fn open_quickest(encoders: &Encoders, id: &EncoderId) -> Result<Arc<Encoder>> {
    let is_on_cpu = encoders.runtime().provider() == Provider::Cpu;
    encoders.open_in(if is_on_cpu { Precision::Int8 } else { Precision::Fp32 }, id, None)
}

pub(super) fn first_tokens(encoder: &Encoder, text: &str, most: usize) -> Result<Vec<u32>> {
    Ok(encoder.tokenize(text)?.into_iter().take(most).collect())
}
