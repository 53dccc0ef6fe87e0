//! The embedded LLM's engine, on llama.cpp. It runs in a child process of `wolfcheck_llm::embedded`.

mod child;
mod convert;
pub mod cuda;
mod draft;
mod engine;
mod generated;
mod generation;
mod gguf;
mod model_files;
mod slots;
mod template;

pub use self::{
    child::serve_parent,
    generated::{write_generated_model, write_generated_model_of},
    model_files::provide_gguf,
};
