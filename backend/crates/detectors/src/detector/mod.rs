//! A detector of any kind that is ready to give verdicts.

mod highlights;
mod rounding;

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use anyhow::{Result, ensure};
use itertools::Itertools;
use tokio_util::sync::CancellationToken;
use wolfcheck_models::{
    Precision, Provider,
    encoder::{Encoder, Encoders, OnlyFp32},
};
use wolfcheck_shared::{
    limits::PictureError,
    passages::Grain,
    verdict::{Highlights, Verdict},
};

use self::highlights::keep_heaviest;
pub(crate) use self::highlights::two_likeliest_classes;
use crate::{
    Rounding, Score,
    bundle::{Bundle, Card},
    embedding::Embedding,
    kinds::{Request, Resources, Scorer},
};

/// How far a probe's probability may lie from the one on the card.
const DRIFT_TOLERANCE: f64 = 0.005;
const ROUNDED_DRIFT_TOLERANCE: f64 = 0.03;

#[derive(Debug, thiserror::Error)]
#[error("{0}")]
struct Drift(String);

/// A text, and the file of its picture.
#[derive(Clone, Copy)]
pub struct Post<'a> {
    pub text: &'a str,
    pub picture: Option<&'a [u8]>,
}

impl<'a, Text: AsRef<str> + ?Sized> From<&'a Text> for Post<'a> {
    fn from(text: &'a Text) -> Self {
        Self { text: text.as_ref(), picture: None }
    }
}

#[derive(Clone)]
pub struct Detector {
    card: Card,
    scorer: Arc<dyn Scorer>,
    max_tokens: usize,
    cache_dir: Option<PathBuf>,
}

impl Detector {
    /// In fp32. It scores the card's probes, which also warms the encoder.
    pub fn open(bundle: Bundle, encoders: &Encoders, max_tokens: usize) -> Result<Self> {
        Self::open_in(Precision::Fp32, bundle, encoders, max_tokens)
    }

    /// In fp16 on CUDA and in int8 on the CPU, if its kind and its card allow that and its probes keep their scores.
    pub fn open_quickest(bundle: Bundle, encoders: &Encoders, max_tokens: usize) -> Result<Self> {
        let quickest = match encoders.runtime().provider() {
            Provider::Cpu => Precision::Int8,
            Provider::Cuda => Precision::Fp16,
        };
        let is_faithful = bundle.card.rounding_in(quickest).is_none_or(|check| check.is_faithful);
        if is_faithful && bundle.card.components.manifest().tolerates_rounding {
            match Self::open_in(quickest, bundle.clone(), encoders, max_tokens) {
                Err(error) if error.is::<Drift>() => {
                    tracing::info!("{} runs in fp32, as {quickest} moves its scores too far", bundle.card.id);
                }
                Err(error) if error.is::<OnlyFp32>() => {}
                outcome => return outcome,
            }
        }
        Self::open(bundle, encoders, max_tokens)
    }

    pub fn open_in(
        precision: Precision,
        bundle: Bundle,
        encoders: &Encoders,
        max_tokens: usize,
    ) -> Result<Self> {
        let Bundle { card, weights, members, encoder_files } = bundle;
        let open_encoder = |id| encoders.open_in(precision, id, encoder_files.as_deref());
        let encoder = card.components.encoder().map(open_encoder).transpose()?;
        let rounded = encoder.as_ref().filter(|encoder| encoder.precision() != Precision::Fp32);
        let fallback =
            rounded.map(|rounded| encoders.fallback_for(rounded, encoder_files.as_deref())).transpose()?;
        let is_rounded = fallback.is_some();
        let scorer = card.components.open(Resources {
            card: &card,
            weights: &weights,
            encoder,
            fallback,
            members: members
                .into_iter()
                .map(|member| Self::open(member, encoders, max_tokens))
                .try_collect()?,
            encoders,
        })?;
        let detector = Self { card, scorer, max_tokens, cache_dir: None };
        detector.check_probes(is_rounded, encoders)?;
        Ok(detector)
    }

    fn check_probes(&self, is_rounded: bool, encoders: &Encoders) -> Result<()> {
        let tolerance = if is_rounded { ROUNDED_DRIFT_TOLERANCE } else { DRIFT_TOLERANCE };
        let cancel = CancellationToken::new();
        for probe in &self.card.probes {
            // A probe is read whole, so that its score does not depend on a limit.
            let request =
                Request { max_tokens: usize::MAX, may_rerun: false, ..self.request(&probe.text, &cancel) };
            let found = self.score(request)?.probabilities;
            let graph = self.encoder().map(|encoder| {
                format!(", or delete {} to have the graph built again", encoder.folder().display())
            });
            ensure!(
                found.iter().zip(&probe.probabilities).all(|(now, then)| (now - then).abs() <= tolerance),
                Drift(format!(
                    "Its scores have drifted: on {} a probe text gets {found:.3?}, but the card says {:.3?}. Run \
                     `wolfcheck doctor`, try --provider cpu{}",
                    encoders.runtime().provider(),
                    probe.probabilities,
                    graph.unwrap_or_default()
                ))
            );
        }
        Ok(())
    }

    /// See [`Featurizer::cached_in`](crate::Featurizer::cached_in).
    pub fn cached_in(self, cache_dir: &Path) -> Self {
        Self { cache_dir: Some(cache_dir.to_owned()), ..self }
    }

    pub fn card(&self) -> &Card {
        &self.card
    }

    pub fn seen_texts(&self) -> Vec<u64> {
        self.scorer.seen_texts()
    }

    pub fn embedding(&self) -> Option<Embedding> {
        self.scorer.embedding()
    }

    pub fn encoder(&self) -> Option<Arc<Encoder>> {
        self.embedding()?.encoder().cloned()
    }

    /// The verdict without highlights. A detector that reads no pictures ignores one.
    pub fn predict<'a>(&self, post: impl Into<Post<'a>>, cancel: &CancellationToken) -> Result<Verdict> {
        Ok(self.score(self.request(post, cancel))?.verdict(&self.card))
    }

    /// The same, and what int8 or fp16 did to it.
    pub fn predict_with_rounding(
        &self,
        text: &str,
        cancel: &CancellationToken,
    ) -> Result<(Verdict, Rounding)> {
        let score = self.score(self.request(text, cancel))?;
        let rounding = score.rounding;
        Ok((score.verdict(&self.card), rounding))
    }

    /// The verdict with the few heaviest sentences highlighted.
    pub fn check<'a>(&self, post: impl Into<Post<'a>>, cancel: &CancellationToken) -> Result<Verdict> {
        let (verdict, highlights) = self.explain(post, Grain::Sentences, cancel)?;
        Ok(Verdict { highlights: highlights.map(keep_heaviest), ..verdict })
    }

    /// The verdict without highlights, and the weight of every passage. Only a linear head weighs single words.
    pub fn explain<'a>(
        &self,
        post: impl Into<Post<'a>>,
        grain: Grain,
        cancel: &CancellationToken,
    ) -> Result<(Verdict, Option<Highlights>)> {
        let request = self.request(post, cancel);
        ensure!(request.post.picture.is_none() || self.card.capabilities.pictures, PictureError::NotRead);
        if let Some((score, highlights)) = self.scorer.explain(&self.card, request, grain)? {
            return Ok((score.verdict(&self.card), Some(highlights)));
        }
        let score = self.score(request)?;
        let highlights =
            matches!(grain, Grain::Sentences).then(|| self.score_sentences(request, &score)).transpose()?;
        Ok((score.verdict(&self.card), highlights))
    }

    pub(crate) fn request<'a, 'p: 'a>(
        &'a self,
        post: impl Into<Post<'p>>,
        cancel: &'a CancellationToken,
    ) -> Request<'a> {
        Request {
            post: post.into(),
            max_tokens: self.max_tokens,
            cache_dir: self.cache_dir.as_deref(),
            may_rerun: true,
            cancel,
        }
    }

    pub(crate) fn score(&self, request: Request) -> Result<Score> {
        let score = self.scorer.score(&self.card, request)?;
        self.card.ensure_label_count(score.probabilities.len())?;
        Ok(score)
    }
}
