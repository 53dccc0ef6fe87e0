//! A detector that is ready to give verdicts.

use std::{path::Path, sync::Arc};

use anyhow::{Context, Result, ensure};
use itertools::Itertools;
use wolfcheck_shared::{
    passages::{Grain, passages},
    verdict::{Band, Doubt, Highlights, Strength, UNSURE, Verdict},
};

use crate::{
    Features, Featurizer, Pooling,
    bundle::{Bundle, Card},
    encoder::{Encoder, Encoders},
    highlights,
};

/// How far a probe's probability may lie from the one on the card.
const DRIFT_TOLERANCE: f64 = 0.005;

#[derive(Clone)]
pub struct Detector {
    bundle: Bundle,
    featurizer: Featurizer,
}

impl Detector {
    /// Scores the card's probes, which also warms the encoder.
    pub fn open(bundle: Bundle, encoders: &Encoders, max_tokens: usize) -> Result<Self> {
        let components = &bundle.card.components;
        let encoder = encoders.open(&components.encoder, bundle.encoder_files.as_deref())?;
        ensure!(encoder.width() == bundle.weights.input_width(), "The head does not fit its encoder");
        let detector = Self { featurizer: Featurizer::new(encoder, components.reading, max_tokens)?, bundle };

        for probe in &detector.card().probes {
            let features = detector.featurizer.unbounded().features(&probe.text, &|| true)?;
            let found = detector.bundle.weights.probabilities(&features);
            ensure!(
                found
                    .iter()
                    .zip(&probe.probabilities)
                    .all(|(now, then)| (now - then).abs() <= DRIFT_TOLERANCE),
                "Its scores have drifted: on {} a probe text gets {found:.3?}, but the card says {:.3?}. Run \
                 `wolfcheck doctor`, try --provider cpu, or delete {} to have the graph built again",
                encoders.runtime().provider(),
                probe.probabilities,
                detector.encoder().folder().display()
            );
        }
        Ok(detector)
    }

    /// See [`Featurizer::cached_in`].
    pub fn cached_in(self, cache_dir: &Path) -> Self {
        Self { featurizer: self.featurizer.cached_in(cache_dir), ..self }
    }

    pub fn card(&self) -> &Card {
        &self.bundle.card
    }

    pub fn seen_texts(&self) -> &[u64] {
        &self.bundle.weights.seen
    }

    pub fn encoder(&self) -> &Arc<Encoder> {
        self.featurizer.encoder()
    }

    /// The verdict without highlights, and what the bag of words would say alone, by the card's labels.
    pub fn judge(&self, text: &str, is_wanted: &dyn Fn() -> bool) -> Result<(Verdict, Option<Vec<f64>>)> {
        let features = self.featurizer.features(text, is_wanted)?;
        Ok((self.verdict(&features), self.bundle.weights.bag_probabilities(&features)))
    }

    pub fn check(&self, text: &str, is_wanted: &dyn Fn() -> bool) -> Result<Verdict> {
        let (mut verdict, passages) = self.weigh(text, Grain::Sentences, is_wanted)?;
        verdict.highlights = passages.map(|all| {
            let (passages, rest) = highlights::heaviest(all.passages);
            Highlights { passages, rest, ..all }
        });
        Ok(verdict)
    }

    /// The verdict without highlights, and the weight of every passage, where the score can be traced.
    pub fn weigh(
        &self,
        text: &str,
        grain: Grain,
        is_wanted: &dyn Fn() -> bool,
    ) -> Result<(Verdict, Option<Highlights>)> {
        let (Bundle { card, weights, .. }, pooling) = (&self.bundle, self.featurizer.reading().pooling);
        if weights.hidden.is_some() || pooling != Pooling::Mean {
            return Ok((self.judge(text, is_wanted)?.0, None));
        }
        let spans = passages(text, grain);
        let features = self.featurizer.traced(text, &spans, is_wanted)?;
        let verdict = self.verdict(&features);

        // Of the two likeliest labels, a deceptive one comes first, so that a weight's sign is easy to read.
        let ranked = (0..card.labels.len()).sorted_by(|&a, &b| {
            verdict.probability(&card.labels[b]).total_cmp(&verdict.probability(&card.labels[a]))
        });
        let mut classes = ranked.take(2).collect_array().context("The detector has only one label")?;
        classes.sort_by_key(|&class| !card.deceptive.contains(&card.labels[class]));
        let [towards, against] = classes.map(|class| card.labels[class].clone());
        let passages = highlights::weigh(weights, &features, &spans, classes);
        Ok((verdict, Some(Highlights { towards, against, passages, rest: 0.0 })))
    }

    fn verdict(&self, features: &Features) -> Verdict {
        let Bundle { card, weights, .. } = &self.bundle;
        let probabilities = weights.probabilities(features);
        let likeliest = probabilities.iter().position_max_by(|a, b| a.total_cmp(b)).unwrap_or_default();
        let (label, probability) = (&card.labels[likeliest], probabilities[likeliest]);

        let calibration = card.calibration.as_ref();
        let strength =
            Strength::of(probability, calibration.map_or(Strength::USUAL_BAR, |known| known.answers_from));
        let is_rewritten =
            weights.rewritten.as_ref().is_some_and(|screen| screen.says_yes(features.vector.view()));
        let bar_for_rewrite =
            calibration.and_then(|known| known.answers_rewrites_from).filter(|_| is_rewritten);
        let doubt = (card.scope.doubt(weights, features))
            .or((strength == Strength::Borderline).then_some(Doubt::Borderline))
            .or(bar_for_rewrite.is_some_and(|bar| probability < bar).then_some(Doubt::Rewritten));
        let record = (calibration.iter().flat_map(|known| &known.bands))
            .find(|band| band.label == *label && band.strength == strength)
            .and_then(|band| band.record)
            .filter(|_| doubt.is_none_or(|doubt| doubt == Doubt::Borderline));

        Verdict {
            label: if doubt.is_some() { UNSURE } else { label }.to_owned(),
            probabilities: card.labels.iter().cloned().zip(probabilities).collect(),
            unsure: doubt.map(Into::into),
            band: Band { label: label.clone(), strength, record },
            highlights: None,
            tampering: features.read.tampering.clone(),
            coverage: features.read.coverage(),
            detector: card.id.clone(),
        }
    }
}
