//! A stored detector: its card, its weights and its members.

mod card;
mod folder;
mod migration;

use std::{path::PathBuf, sync::Arc};

use anyhow::{Result, ensure};
use wolfcheck_hub::digest;
use wolfcheck_shared::examples;

pub use self::{
    card::*,
    folder::{CARD_FILE, ENCODER_FOLDER, WEIGHTS_FILE, is_bundle_file},
    migration::FORMAT_VERSION,
};
use crate::{kinds::Components, scope::Scope};

pub const MOST_MEMBERS: usize = 9;

#[derive(Clone)]
pub struct Bundle {
    pub card: Card,
    /// The bytes of the weights file, which only its kind can read. Empty if it has none.
    pub(crate) weights: Arc<[u8]>,
    pub(crate) members: Vec<Bundle>,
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
    pub(crate) fn new(
        kind: &str,
        components: Components,
        weights: Vec<u8>,
        provenance: Provenance,
    ) -> Result<Self> {
        let Provenance { id, description, labels, deceptive, training } = provenance;
        let content = digest::sha256(serde_json::to_vec(&(&components, &labels, &deceptive))?);
        let card = Card {
            format_version: FORMAT_VERSION,
            id: id.unwrap_or_else(|| format!("{}-{}", training.method, &content[..8])),
            version: None,
            description,
            kind: kind.to_owned(),
            labels,
            deceptive,
            components,
            training,
            ancestors: Vec::new(),
            domains: Vec::new(),
            capabilities: Capabilities::default(),
            limits: Vec::new(),
            scope: Scope::default(),
            calibration: None,
            results: Vec::new(),
            probes: Vec::new(),
            rounding: None,
        };
        Ok(Self { card, weights: weights.into(), members: Vec::new(), encoder_files: None })
    }

    pub(crate) fn with_probes(mut self, probabilities: impl Fn(&str) -> Result<Vec<f64>>) -> Result<Self> {
        for article in [examples::WIRE_REPORT, examples::MIRACLE_CURE] {
            let text = article.lines().next().unwrap_or(article);
            self.card.probes.push(Probe { text: text.to_owned(), probabilities: probabilities(text)? });
        }
        Ok(self)
    }

    /// Those of an ensemble, or those that a head was trained on top of.
    pub fn members(&self) -> &[Self] {
        &self.members
    }

    pub(crate) fn with_members(self, members: Vec<Self>) -> Result<Self> {
        ensure!(members.len() <= MOST_MEMBERS, "A detector has at most {MOST_MEMBERS} members");
        ensure!(members.iter().all(|member| member.members.is_empty()), "A member has members of its own");
        ensure!(
            members.iter().all(|member| member.card.labels == self.card.labels),
            "The members' labels differ"
        );
        Ok(Self { members, ..self })
    }
}
