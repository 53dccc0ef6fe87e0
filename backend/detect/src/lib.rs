//! Text in, scores out. This crate knows nothing of HTTP routes, datasets or training.

pub mod bundle;
mod detector;
pub mod digest;
pub mod doctor;
pub mod elmo;
pub mod encoder;
mod ensemble;
mod features;
mod head;
mod highlights;
pub mod hub;
mod neighbours;
pub mod network;
pub mod progress;
mod runtime;
pub mod scope;
mod score;
pub mod t5;
pub mod tensors;
pub mod terms;
pub mod vision;
mod windows;

pub use self::{
    detector::{Detector, Post},
    features::{Features, Featurizer, Pooling, Prepared, Reading},
    neighbours::WordSpace,
    runtime::{Precision, Provider, Runtime},
};
