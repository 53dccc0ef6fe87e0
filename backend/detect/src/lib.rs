//! Text in, scores out. This crate knows nothing of HTTP routes, datasets or training.

pub mod bundle;
mod detector;
mod digest;
pub mod doctor;
pub mod encoder;
mod features;
mod highlights;
pub mod hub;
mod neighbours;
pub mod progress;
mod runtime;
pub mod scope;
pub mod tensors;
pub mod terms;
mod windows;

pub use self::{
    detector::Detector,
    features::{Features, Featurizer, Pooling, Prepared, Reading},
    neighbours::WordSpace,
    runtime::{Provider, Runtime},
};
