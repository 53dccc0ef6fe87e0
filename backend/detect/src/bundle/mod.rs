//! A stored detector: a card and its weights.

mod card;
mod weights;
mod weights_file;

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use wolfcheck_shared::examples;

pub use self::{
    card::*,
    weights::{Bag, Dense, Typical, Weights, softmax},
};
use crate::{Featurizer, digest, scope::Scope};

pub const CARD_FILE: &str = "card.json";
pub const ENCODER_FOLDER: &str = "encoder";
pub const WEIGHTS_FILE: &str = "weights.safetensors";

#[derive(Clone)]
pub struct Bundle {
    pub card: Card,
    pub weights: Weights,
    /// The folder of its own encoder, if it was fine-tuned or imported.
    pub encoder_files: Option<PathBuf>,
}

/// What only the trainer knows about a new detector.
pub struct Provenance {
    /// Made from the method and the weights when it is not given.
    pub id: Option<String>,
    pub description: String,
    pub labels: Vec<String>,
    pub deceptive: Vec<String>,
    pub training: Training,
}

impl Bundle {
    /// A head on the features of `featurizer`.
    pub fn new(featurizer: &Featurizer, weights: Weights, provenance: Provenance) -> Result<Self> {
        let Provenance { id, description, labels, deceptive, training } = provenance;
        let components = Components {
            encoder: featurizer.encoder().id().clone(),
            reading: featurizer.reading(),
            weights_sha256: digest::sha256(weights.to_bytes()?),
        };
        let content = digest::sha256(serde_json::to_vec(&(&components, &labels, &deceptive))?);
        let openings =
            [examples::WIRE_REPORT, examples::MIRACLE_CURE].map(|text| text.lines().next().unwrap_or(text));
        let probes = openings.into_iter().map(|text| {
            let features = featurizer.unbounded().features(text, &|| true)?;
            Ok(Probe { text: text.to_owned(), probabilities: weights.probabilities(&features) })
        });
        let is_linear = weights.hidden.is_none();
        let card = Card {
            format_version: FORMAT_VERSION,
            id: id.unwrap_or_else(|| format!("{}-{}", training.method, &content[..8])),
            description,
            kind: if is_linear { Kind::LinearHead } else { Kind::FirstTokenHead },
            capabilities: Capabilities { highlights: is_linear, pictures: false },
            probes: probes.collect::<Result<_>>()?,
            labels,
            deceptive,
            components,
            training,
            limits: Vec::new(),
            scope: Scope::default(),
            calibration: None,
            results: Vec::new(),
        };
        Ok(Self { card, weights, encoder_files: None })
    }

    pub fn from_files(card: &[u8], weights: &[u8]) -> Result<Self> {
        #[derive(Deserialize)]
        struct Versioned {
            format_version: u32,
        }
        let damaged = || format!("{CARD_FILE} is damaged");
        let Versioned { format_version } = serde_json::from_slice(card).with_context(damaged)?;
        ensure!(
            format_version <= FORMAT_VERSION,
            "It has format {format_version}, which needs a newer Wolfcheck"
        );
        let card: Card = serde_json::from_slice(card).with_context(damaged)?;
        ensure!(
            digest::sha256(weights) == card.components.weights_sha256,
            "{WEIGHTS_FILE} does not match its card"
        );
        let weights = Weights::from_bytes(weights)?;
        ensure!(
            weights.label_count() == card.labels.len() && card.labels.len() >= 2,
            "The card and the weights disagree on the number of labels"
        );
        Ok(Self { card, weights, encoder_files: None })
    }

    pub fn to_files(&self) -> Result<[(&'static str, Vec<u8>); 2]> {
        let card = serde_json::to_string_pretty(&self.card)? + "\n";
        Ok([(CARD_FILE, card.into_bytes()), (WEIGHTS_FILE, self.weights.to_bytes()?)])
    }
}
