//! Trains detectors. [`train`] is the pipeline, [`methods`] has the methods, and an [`Engine`] computes the gradients.

pub mod abstention;
mod card;
mod doctor;
pub mod engine;
pub mod estimate;
mod held_out;
pub mod linear;
pub mod methods;
mod model;
mod pipeline;
mod progress;
mod rounds;
mod start;
pub mod two_branch;

pub use self::{
    card::{describe, measurement, today},
    doctor::{TIMED_BATCH, examine_step, examine_training},
    engine::{Accelerator, Engine},
    estimate::{Pace, estimate},
    linear::HeadOptions,
    pipeline::{Data, RoundServices, Run, Trained, ensure_an_honest_label, train},
    progress::Watcher,
    rounds::{CheckpointStore, Split, best_round},
    start::Start,
};
