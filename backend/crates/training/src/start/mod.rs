//! The detector that a run starts from, and how far the run's rows may change it.

pub(crate) mod kind;

use anyhow::{Context, Result};
use serde_json::{Value, json};
use wolfcheck_detectors::{
    Detector, Featurizer, ReadingOptions,
    bundle::{Ancestor, Bundle, Card},
    kinds::head::HeadWeights,
};
use wolfcheck_models::encoder::{EncoderId, Encoders};
use wolfcheck_shared::recipe::{HeadKind, Recipe};

/// A head trains further. Any other kind stays as it is, and a new head learns what to add to its logits.
#[derive(Clone)]
pub struct Start {
    bundle: Bundle,
    head: Option<(EncoderId, ReadingOptions, HeadWeights)>,
}

impl Start {
    pub fn of(bundle: Bundle) -> Result<Self> {
        let head = bundle.head()?.map(|(encoder, reading, weights)| (encoder.clone(), reading, weights));
        Ok(Self { bundle, head })
    }

    pub fn card(&self) -> &Card {
        &self.bundle.card
    }

    /// With the fields that the start decides. Repair may be added, as it leaves an undisguised text as it is.
    pub fn recipe(&self, recipe: &Recipe) -> Recipe {
        let recipe = Recipe { from: Some(self.card().id.clone()), ..recipe.clone() };
        let Some((encoder, reading, weights)) = &self.head else {
            return Recipe { head: HeadKind::Linear, ..recipe };
        };
        Recipe {
            encoder: encoder.source.clone(),
            layers: Some(encoder.layers),
            head: if weights.hidden.is_some() { HeadKind::FirstToken } else { HeadKind::Linear },
            window_tokens: reading.window_tokens,
            later_share: reading.later_share,
            repair: reading.repair || recipe.repair,
            ..recipe
        }
    }

    /// All of it that a run's result depends on. Its id is not enough, since a name can be used again.
    pub fn identity(&self) -> Value {
        let Card { components, labels, deceptive, scope, calibration, domains, .. } = self.card();
        json!([components, labels, deceptive, scope, calibration, domains])
    }

    /// If so, the run takes the start's encoder, and not its recipe's.
    pub fn has_head(&self) -> bool {
        self.head.is_some()
    }

    pub(crate) fn weights(&self) -> Option<&HeadWeights> {
        self.head.as_ref().map(|(.., weights)| weights)
    }

    /// The detectors that the head's logits are added to.
    pub(crate) fn members(&self) -> &[Bundle] {
        match self.bundle.members() {
            [] if self.head.is_none() => std::slice::from_ref(&self.bundle),
            members => members,
        }
    }

    /// The folder of its head's encoder, if that was fine-tuned or imported.
    pub(crate) fn encoder_files(&self) -> Option<&std::path::Path> {
        self.head.as_ref().and(self.bundle.encoder_files.as_deref())
    }

    /// `None` if it has no head. Opening it as a detector checks its parts and its probes.
    pub(crate) fn featurizer(&self, encoders: &Encoders, recipe: &Recipe) -> Result<Option<Featurizer>> {
        let Some((_, reading, _)) = &self.head else { return Ok(None) };
        let detector = Detector::open(self.bundle.clone(), encoders, usize::MAX)
            .with_context(|| format!("The detector {} cannot be used", self.card().id))?;
        let encoder = detector.encoder().context("The detector has no encoder")?;
        let reading = ReadingOptions { repair: recipe.repair, ..*reading };
        Featurizer::new(encoder, reading, recipe.train_tokens()).map(Some)
    }

    /// Those of a detector that starts from it.
    pub(crate) fn lineage(&self) -> Vec<Ancestor> {
        let Card { id, version, training, ancestors, .. } = self.card();
        let own = Ancestor { id: id.clone(), version: version.clone(), data: training.data.clone() };
        [own].into_iter().chain(ancestors.iter().cloned()).collect()
    }
}
