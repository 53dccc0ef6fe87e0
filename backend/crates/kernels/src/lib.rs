//! BERT's layers in 8-bit integers, for x86-64 processors with AVX2 or AVX-512 VNNI.
//!
//! [`quantize`] rounds a [`float::Layer`] once, and a [`Stack`] runs the rounded layers. Every token has its own
//! scales and integer sums are exact, so a result depends on neither the number of threads nor other windows.

mod attention;
mod block;
pub mod float;
mod product;
mod quantize;
mod rows;
mod simd;
mod stack;
#[cfg(test)]
mod tests;
mod weights;

pub use self::{
    quantize::quantize,
    simd::InstructionSet,
    stack::{Stack, Threads},
    weights::{Shape, WrongSize},
};

/// The code that decides a result. What is cached is keyed by it.
pub const SOURCE: &str = concat!(
    include_str!("attention.rs"),
    include_str!("block.rs"),
    include_str!("float.rs"),
    include_str!("quantize.rs"),
    include_str!("rows.rs"),
    include_str!("weights.rs"),
);
