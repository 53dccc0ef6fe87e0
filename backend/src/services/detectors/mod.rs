//! Detectors: where they are stored, which are open, and which one is live.

pub mod archive;
mod cache;
pub mod hugging_face;
pub mod live;
mod store;

use anyhow::Result;
use wolfcheck_shared::api::{DetectorList, DetectorSummary};

pub use self::{
    cache::{DetectorCache, OpenDetector},
    store::{DetectorStore, STARTERS, UnknownDetector, ensure_valid_id},
};
use crate::App;

/// A detector with a damaged card is logged and left out, so that it does not hide the others.
pub fn list(app: &App, live: &str) -> Result<DetectorList> {
    let store = app.detector_store()?;
    let card = |id: String| store.card(&id).inspect_err(|error| tracing::warn!("{error:#}")).ok();
    let summaries = store.ids()?.into_iter().filter_map(card).map(|card| DetectorSummary {
        default: card.id == live,
        id: card.id,
        version: card.version,
        description: card.description,
        limits: card.limits,
        calibration: card.calibration,
        labels: card.labels,
        deceptive: card.deceptive,
        repairs_text: card.components.repairs_text(),
        reads_pictures: card.capabilities.pictures,
        encoder: card.components.base_model().to_owned(),
        prompts: card.training.prompts,
    });
    Ok(DetectorList { detectors: summaries.collect() })
}

pub fn delete(app: &App, id: &str, member: &str) -> Result<()> {
    app.detector_store()?.delete(id, app.store()?, member)?;
    app.detectors()?.close_changed();
    Ok(())
}
