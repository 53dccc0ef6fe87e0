//! A detector's parts, as ONNX Runtime serves them.

use std::collections::HashSet;

use anyhow::Result;
use ndarray::Array1;
use tokio_util::sync::CancellationToken;
use wolfcheck_datasets::fingerprint;
use wolfcheck_detectors::{
    Features, Featurizer,
    kinds::head::{Dense, HeadWeights, Members},
};

use crate::{Run, Start};

pub struct Classifier {
    pub featurizer: Featurizer,
    pub weights: HeadWeights,
    pub members: Members,
}

/// What a classifier's head needs of a text.
pub struct Reading {
    pub vector: Array1<f32>,
    pub tokens: Vec<u32>,
    /// From the members.
    pub prior: Option<Array1<f32>>,
}

impl Classifier {
    /// The run's start, or else a head of zeros.
    pub fn starting(run: &Run, featurizer: Featurizer) -> Result<Self> {
        let (start, labels) = (run.start.as_ref(), run.data.corpus.labels.len());
        let zeros = || HeadWeights::linear(Dense::zeros(labels, featurizer.encoder().width()));
        let weights = start.and_then(Start::weights).cloned().unwrap_or_else(zeros);
        let members = Members::open(start.map_or(&[][..], Start::members), run.encoders)?;
        Ok(Self { featurizer, weights, members })
    }

    pub fn read(&self, run: &Run, text: &str) -> Result<Reading> {
        self.read_up_to(run.recipe.train_tokens(), text)
    }

    /// In shared batches, where the encoder has them.
    pub fn read_each(&self, run: &Run, texts: &[&str]) -> Result<Vec<Reading>> {
        let max_tokens = run.recipe.train_tokens();
        self.featurizer.encoder().side_by_side(texts, |text| self.read_up_to(max_tokens, text))
    }

    fn read_up_to(&self, max_tokens: usize, text: &str) -> Result<Reading> {
        let Features { prepared, vector } = self.featurizer.features(text, &CancellationToken::new())?;
        Ok(Reading { vector, tokens: prepared.tokens, prior: self.members.prior(text, max_tokens)? })
    }

    /// Those of these rows that its start never trained on.
    pub fn unseen(&self, run: &Run, rows: &[usize]) -> Vec<usize> {
        let seen: HashSet<u64> = self.members.seen_texts().chain(self.weights.seen.iter().copied()).collect();
        rows.iter()
            .copied()
            .filter(|&row| !seen.contains(&fingerprint(&run.data.corpus.examples[row].text)))
            .collect()
    }

    pub fn logits(&self, reading: &Reading) -> Array1<f32> {
        let own = self.weights.logits(reading.vector.view(), &reading.tokens);
        reading.prior.iter().fold(own, |own, prior| own + prior)
    }
}
