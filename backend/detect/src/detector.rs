//! A detector that is ready to give verdicts.

use std::{path::Path, sync::Arc};

use anyhow::{Result, ensure};
use wolfcheck_shared::api::Verdict;

use crate::{
    Featurizer,
    bundle::{Bundle, Card},
    encoder::{Encoder, Encoders},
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
            let found = detector.bundle.weights.probabilities(features.vector.view());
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

    /// In the order of the card's labels.
    pub fn probabilities(&self, text: &str) -> Result<Vec<f64>> {
        Ok(self.bundle.weights.probabilities(self.featurizer.features(text, &|| true)?.vector.view()))
    }

    pub fn check(&self, text: &str, is_wanted: &dyn Fn() -> bool) -> Result<Verdict> {
        let features = self.featurizer.features(text, is_wanted)?;
        let probabilities = self.bundle.weights.probabilities(features.vector.view());
        let labelled = self.card().labels.iter().cloned().zip(probabilities);
        Ok(Verdict {
            label: labelled
                .clone()
                .max_by(|a, b| a.1.total_cmp(&b.1))
                .map(|(label, _)| label)
                .unwrap_or_default(),
            probabilities: labelled.collect(),
            tampering: features.tampering,
            coverage: features.coverage,
            detector: self.card().id.clone(),
        })
    }
}
