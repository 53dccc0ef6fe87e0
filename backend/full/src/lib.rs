//! Links the two libraries that take longest to compile: burn and llama.cpp.

use std::path::{Path, PathBuf};

use anyhow::Result;
use wolfcheck::{App, Engines};
use wolfcheck_training::Engine;

pub struct BurnAndLlama;

impl Engines for BurnAndLlama {
    fn training(&self) -> &dyn Engine {
        &wolfcheck_finetune::Burn
    }

    fn serve_llm(&self, app: &App, model: &str, concurrency: usize) -> Result<()> {
        wolfcheck_llama::serve_parent(concurrency, || {
            wolfcheck_llama::provide_gguf(model, &app.hub(), &app.config.cache_dir)
        })
    }

    fn write_random_llm(&self, width: usize, layers: usize, folder: &Path) -> Result<PathBuf> {
        wolfcheck_llama::write_generated_model_of(width, layers, folder)
    }

    fn llm_uses_cuda(&self) -> bool {
        wolfcheck_llama::cuda::is_in_use()
    }
}
