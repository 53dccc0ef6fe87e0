//! A detector's model card: what it is, and how it was trained.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use wolfcheck_models::Precision;
use wolfcheck_shared::verdict::Calibration;

use super::{CARD_FILE, FORMAT_VERSION, migration::migrate};
use crate::{
    kinds::Components,
    scope::{DomainLimits, Scope},
};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Card {
    /// The format that it was stored in. The other fields are always those of the newest.
    pub format_version: u32,
    pub id: String,
    /// For a detector that is trained again under the same id.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub version: Option<String>,
    pub description: String,
    /// Where it should not be relied on, in plain words.
    pub limits: Vec<String>,
    /// One of a scorer's [names](crate::kinds::Scorer::names).
    pub kind: String,
    pub capabilities: Capabilities,
    /// In the order of a score's probabilities.
    pub labels: Vec<String>,
    /// The labels that mean deceptive. Empty where the names do not say and the user did not.
    pub deceptive: Vec<String>,
    pub components: Components,
    pub scope: Scope,
    pub calibration: Option<Calibration>,
    /// For each of a head's [domains](crate::kinds::head::Domain).
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub domains: Vec<DomainLimits>,
    pub training: Training,
    /// The detector that its training started from, then the one that that started from, and so on.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub ancestors: Vec<Ancestor>,
    pub results: Vec<Measurement>,
    /// Scores at the time of training, to catch a runtime that computes others.
    pub probes: Vec<Probe>,
    /// Absent if it was imported, runs only in fp32, or is older than this check.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rounding: Option<RoundingCheck>,
}

impl Card {
    /// Reads any format up to the newest.
    pub fn parse(file: &[u8]) -> Result<Self> {
        let damaged = || format!("{CARD_FILE} is damaged");
        let mut json: Value = serde_json::from_slice(file).with_context(damaged)?;
        let version = u32::deserialize(&json["format_version"]).with_context(damaged)?;
        migrate(&mut json, version)?;
        let mut card = Self::deserialize(&json).with_context(damaged)?;
        // Two kinds may have the same fields, so the name decides.
        card.components = Components::of_kind(&card.kind, &json["components"]).with_context(damaged)?;
        ensure!(card.labels.len() >= 2, "The card has fewer than two labels");
        Ok(card)
    }

    /// Writes the newest format.
    pub fn to_json(&self) -> Result<String> {
        Ok(serde_json::to_string_pretty(&Self { format_version: FORMAT_VERSION, ..self.clone() })? + "\n")
    }

    pub(crate) fn rounding_in(&self, precision: Precision) -> Option<&RoundingCheck> {
        self.rounding.as_ref().filter(|check| check.precision == precision.to_string())
    }

    /// How much wider the margins must be than the encoder's own sample asks for.
    pub(crate) fn error_ratio(&self, precision: Precision) -> f32 {
        self.rounding_in(precision).map_or(1.0, |check| check.error_ratio.max(1.0) as f32)
    }

    pub(crate) fn ensure_label_count(&self, count: usize) -> Result<()> {
        ensure!(count == self.labels.len(), "The card and the weights disagree on the number of labels");
        Ok(())
    }
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Capabilities {
    /// Whether the logit is a sum over tokens, so that it can be traced to single words.
    pub highlights: bool,
    pub pictures: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Training {
    pub method: String,
    pub date: String,
    pub seed: u64,
    pub settings: Value,
    pub data: Vec<DataFile>,
    /// The prompts that AdStyle chose, up to the round that was kept.
    #[serde(default)]
    pub prompts: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Ancestor {
    pub id: String,
    pub version: Option<String>,
    pub data: Vec<DataFile>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct DataFile {
    pub file: String,
    /// `train`, `rewrites` or `not_news`.
    pub role: String,
    pub sha256: String,
    pub rows: usize,
    pub labels: BTreeMap<String, usize>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Measurement {
    /// The rows that were scored.
    pub data: String,
    pub rows: usize,
    pub auc: Option<f64>,
    pub macro_f1: Option<f64>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Probe {
    pub text: String,
    pub probabilities: Vec<f64>,
}

/// How a detector's verdicts in int8 or fp16 compared with those in fp32, on its validation rows.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RoundingCheck {
    pub precision: String,
    pub rows: usize,
    /// The rows that landed near a threshold, and those whose verdict differed all the same.
    pub read_again: usize,
    pub differing: usize,
    /// Of a probability.
    pub largest_move: f64,
    /// The size of the errors, against what the encoder's own sample predicted.
    pub error_ratio: f64,
    /// If not, it runs in fp32.
    pub is_faithful: bool,
}
