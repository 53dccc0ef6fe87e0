//! One implementation behind each command and its route. They block, so a route calls them through a queue.

pub mod attacks;
pub mod backup;
pub mod check;
pub mod datasets;
pub mod detectors;
pub mod doctor;
pub mod documents;
pub mod evaluation;
pub mod fact_checks;
pub mod gate;
pub mod library;
pub mod llm;
pub mod names;
pub mod reviews;
pub mod run_identity;
pub mod sheets;
pub mod storage;
pub mod studies;
pub mod training;

use wolfcheck_shared::limits::TextError;
use wolfcheck_store::{Refusal, StorageFault};

/// For work whose errors are about what the user supplied, unless they say otherwise by their type.
pub fn blame_input(error: anyhow::Error) -> anyhow::Error {
    if error.is::<Refusal>() || error.is::<TextError>() || StorageFault::of(&error).is_some() {
        error
    } else {
        Refusal::Invalid(format!("{error:#}")).into()
    }
}
