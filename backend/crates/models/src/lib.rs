//! Pretrained models as ONNX graphs: encoders, ELMo, ResNet and T5.

mod activation;
pub mod doctor;
pub mod elmo;
pub mod encoder;
mod gpu;
mod neighbours;
mod onnx;
mod operator;
mod runtime;
pub mod t5;
pub mod tensors;
mod tokenizer;
mod turns;
pub mod vision;

pub use wolfcheck_kernels::InstructionSet;

pub use self::{
    activation::Activation,
    encoder::Pooling,
    neighbours::WordSpace,
    runtime::{CUDA_BATCH_TOKENS, Precision, Provider, Runtime},
    tokenizer::Tokenizer,
    turns::Turn,
};
