//! The training engine on burn: networks, their loss, the optimiser's step and checkpoints.
//!
//! The layers are functions over named tensors, because the names are those of published checkpoints.

mod bert;
mod data_parallel;
mod forward;
mod fused;
mod memory;
mod modernbert;
mod objective;
mod optimiser;
mod t5;
mod trainer;
mod two_branch;

use anyhow::Result;
use wolfcheck_training::engine::{Engine, Parameters, Setup, T5, Trainer, TransformerShape};

pub use self::trainer::BurnTrainer;

pub struct Burn;

impl Engine for Burn {
    fn is_cuda_built(&self) -> bool {
        cfg!(feature = "cuda")
    }

    fn trainer(&self, parameters: &Parameters, setup: Setup) -> Result<Box<dyn Trainer>> {
        Ok(Box::new(BurnTrainer::new(parameters, setup)?))
    }

    fn t5(&self, parameters: Parameters, shape: TransformerShape, setup: Setup) -> Result<Box<dyn T5>> {
        Ok(Box::new(t5::BurnT5::new(parameters, shape, setup)?))
    }
}
