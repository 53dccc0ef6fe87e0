//! Text in, verdicts out. This crate knows nothing of HTTP routes or training.

pub mod bundle;
pub mod calibration;
mod detector;
pub mod embedding;
pub mod evaluation;
mod feature_cache;
mod features;
pub mod kinds;
mod neutralise;
pub mod scope;
mod score;
mod windows;

pub use self::{
    detector::{Detector, Post},
    features::{Features, Featurizer, PreparedText, ReadingOptions},
    score::{Rounding, Score},
    windows::Cuts,
};
