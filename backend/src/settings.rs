//! The settings that every command takes.

use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::{Args, ValueEnum, builder::RangedU64ValueParser};
use wolfcheck_detect::{
    Provider, Runtime,
    encoder::Encoders,
    hub::{self, Hub},
};
use wolfcheck_shared::limits::Limits;

use crate::{catalog::Catalog, store::Store};

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum ProviderChoice {
    /// CUDA when it starts, else the CPU
    Auto,
    Cpu,
    Cuda,
}

#[derive(Args)]
#[command(next_help_heading = "Settings")]
pub struct Settings {
    /// Where trained detectors are kept
    #[arg(long, global = true, default_value_os_t = in_user_folder(dirs::data_dir()))]
    pub data_dir: PathBuf,
    /// Where encoders, their graphs and training features are kept
    #[arg(long, global = true, default_value_os_t = in_user_folder(dirs::cache_dir()))]
    pub cache_dir: PathBuf,
    /// Where inference runs
    #[arg(long, global = true, default_value = "auto")]
    pub provider: ProviderChoice,
    /// The ONNX Runtime library
    #[arg(long, global = true, default_value = "libonnxruntime.so")]
    pub onnxruntime: PathBuf,
    /// The model hub, or a mirror of it
    #[arg(long, global = true, default_value = hub::DEFAULT_URL)]
    hub_url: String,
    /// The longest article, in characters
    #[arg(long, global = true, value_parser = positive(), default_value_t = Limits::DEFAULT.max_chars)]
    max_chars: usize,
    /// The most tokens that are read of one article
    #[arg(long, global = true, value_parser = positive(), default_value_t = Limits::DEFAULT.max_tokens)]
    max_tokens: usize,
    /// The most texts in one batch request
    #[arg(long, global = true, value_parser = positive(), default_value_t = Limits::DEFAULT.max_batch)]
    max_batch: usize,
    /// The largest JSON request
    #[arg(long, global = true, value_parser = positive(), default_value_t = Limits::DEFAULT.max_body_bytes)]
    max_body_bytes: usize,
    /// The largest dataset file
    #[arg(long, global = true, default_value_t = 512 << 20)]
    pub max_dataset_bytes: u64,
}

pub fn positive() -> RangedU64ValueParser<usize> {
    (1..=u64::from(u32::MAX)).into()
}

fn in_user_folder(folder: Option<PathBuf>) -> PathBuf {
    folder.unwrap_or_default().join("wolfcheck")
}

impl Settings {
    pub fn limits(&self) -> Limits {
        let &Self { max_chars, max_tokens, max_batch, max_body_bytes, .. } = self;
        Limits { max_chars, max_tokens, max_batch, max_body_bytes }
    }

    pub fn store(&self) -> Store {
        Store::new(&self.data_dir)
    }

    pub fn encoders(&self) -> Result<Encoders> {
        let cpu = Runtime::load(&self.onnxruntime)?;
        let runtime = match self.provider {
            ProviderChoice::Cpu => cpu,
            ProviderChoice::Auto => cpu.on(Provider::Cuda).unwrap_or(cpu),
            ProviderChoice::Cuda => cpu.on(Provider::Cuda).context(
                "CUDA was asked for, but it needs an NVIDIA driver and the CUDA build of ONNX Runtime. \
                 Use --provider cpu to go without",
            )?,
        };
        Ok(Encoders::new(runtime, Hub::new(&self.hub_url), &self.cache_dir))
    }

    pub fn catalog(&self) -> Result<Catalog> {
        Ok(Catalog::new(self.store(), self.encoders()?, self.max_tokens))
    }
}
