//! The settings that every command takes, as plain data.

use std::{ffi::OsString, path::PathBuf};

use clap::{Args, ValueEnum, builder::RangedU64ValueParser};
use wolfcheck_datasets::ReadOptions;
use wolfcheck_evidence::{
    google,
    matching::{DEFAULT_ENCODER, DEFAULT_RERANKER},
};
use wolfcheck_extract::IpNetwork;
use wolfcheck_shared::{limits::Limits, team::Mapping};
use wolfcheck_store::Location;

use crate::telemetry::LogFormat;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum ProviderChoice {
    /// CUDA when it starts, else the CPU, with a warning if there is a GPU
    Auto,
    Cpu,
    Cuda,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum PrecisionChoice {
    /// int8 on the CPU and fp16 on CUDA, for a detector that bears it
    Auto,
    Fp32,
}

#[derive(Args, Clone)]
#[command(next_help_heading = "Settings")]
pub struct Config {
    /// Where detectors, datasets, accounts and jobs are kept
    #[arg(long, global = true, default_value_os_t = in_user_folder(dirs::data_dir()))]
    pub data_dir: PathBuf,
    /// A PostgreSQL database that several machines share. Prefer the variable, since it may hold a password
    #[arg(long, global = true, value_name = "postgres://…")]
    pub database_url: Option<String>,
    /// The S3-compatible bucket that goes with it. The endpoint and keys come from the AWS_* variables
    #[arg(long, global = true, value_name = "s3://BUCKET/PREFIX")]
    pub files_url: Option<String>,
    /// How the log is written
    #[arg(long, global = true, default_value = "text")]
    pub log_format: LogFormat,
    /// Where encoders, their graphs and training features are kept
    #[arg(long, global = true, default_value_os_t = in_user_folder(dirs::cache_dir()))]
    pub cache_dir: PathBuf,
    /// Where inference and training run
    #[arg(long, global = true, default_value = "auto")]
    pub provider: ProviderChoice,
    /// How verdicts are computed. Training and studies always use fp32
    #[arg(long, global = true, default_value = "auto")]
    pub precision: PrecisionChoice,
    /// The most tokens in a batch of windows, which concurrent requests share [default: 16384 on CUDA, else 0]
    #[arg(long, global = true)]
    pub batch_tokens: Option<usize>,
    /// The ONNX Runtime library
    #[arg(long, global = true, default_value = "libonnxruntime.so")]
    pub onnxruntime: PathBuf,
    /// The model hub, or a mirror of it. It overrides HF_ENDPOINT [default: https://huggingface.co]
    #[arg(long, global = true)]
    pub hub_url: Option<String>,
    /// The longest article, in characters
    #[arg(long, global = true, value_parser = positive(), default_value_t = Limits::DEFAULT.max_chars)]
    pub max_chars: usize,
    /// The most tokens that are read of one article
    #[arg(long, global = true, value_parser = positive(), default_value_t = Limits::DEFAULT.max_tokens)]
    pub max_tokens: usize,
    /// The most rows of each regression set that the gate scores before a promotion
    #[arg(long, global = true, default_value_t = 500, value_parser = clap::value_parser!(u32).range(1..))]
    pub gate_rows: u32,
    /// The most texts in one batch request
    #[arg(long, global = true, value_parser = positive(), default_value_t = Limits::DEFAULT.max_batch)]
    pub max_batch: usize,
    /// The largest JSON request
    #[arg(long, global = true, value_parser = positive(), default_value_t = Limits::DEFAULT.max_body_bytes)]
    pub max_body_bytes: usize,
    /// The largest web page, document or uploaded file of articles
    #[arg(long, global = true, value_parser = positive(), default_value_t = Limits::DEFAULT.max_document_bytes)]
    pub max_document_bytes: usize,
    /// Private networks that articles may be fetched from, such as 10.2.0.0/16. Every visitor can then read their pages
    #[arg(long, global = true, value_name = "NETWORK,…", value_delimiter = ',')]
    pub fetch_allow: Vec<IpNetwork>,
    /// Private networks in which a member's study may ask a classifier, such as 127.0.0.1/32
    #[arg(long, global = true, value_name = "NETWORK,…", value_delimiter = ',')]
    pub classifier_allow: Vec<IpNetwork>,
    /// The embeddings, lexicons and pictures that members' studies may use [default: `library` in the data folder]
    #[arg(long, global = true, value_name = "DIR")]
    pub study_library: Option<PathBuf>,
    /// The largest dataset file
    #[arg(long, global = true, default_value_t = 512 << 20)]
    pub max_dataset_bytes: u64,
    /// The largest detector that can be imported
    #[arg(long, global = true, default_value_t = 8 << 30)]
    pub max_archive_bytes: u64,
    /// The largest file of fact-checks
    #[arg(long, global = true, default_value_t = 2 << 30)]
    pub max_fact_check_bytes: u64,
    /// The sentence encoder that finds fact-checks by meaning: its name on the hub, or a folder
    #[arg(long, global = true, value_name = "MODEL", default_value = DEFAULT_ENCODER)]
    pub fact_check_encoder: String,
    /// The cross-encoder that ranks them, likewise
    #[arg(long, global = true, value_name = "MODEL", default_value = DEFAULT_RERANKER)]
    pub fact_check_reranker: String,
    /// A key for Google's Fact Check Tools. Prefer the variable, since other users can see flags
    #[arg(long, global = true, value_name = "KEY")]
    pub google_key: Option<String>,
    /// Where Google's Fact Check Tools are asked
    #[arg(long, global = true, value_name = "URL", default_value = google::DEFAULT_URL)]
    pub google_url: String,
    /// Where public datasets are fetched from
    #[arg(long, global = true, default_value = "https://raw.githubusercontent.com")]
    pub datasets_url: String,
    /// An OpenAI-compatible server, such as http://localhost:11434/v1 [default: the embedded LLM]
    #[arg(long, global = true)]
    pub llm_url: Option<String>,
    /// The server's model; or, for the embedded LLM, a GGUF file, a folder or a name on the hub
    #[arg(long, global = true)]
    pub llm_model: Option<String>,
    /// The server's key. Prefer the variable, since other users can see flags
    #[arg(long, global = true)]
    pub llm_key: Option<String>,
    /// The model of a second LLM, which attacks in a study that asks for another attacker
    #[arg(long, global = true)]
    pub attacker_model: Option<String>,
    /// Its server. Without it, the second LLM is an embedded one
    #[arg(long, global = true, value_name = "URL")]
    pub attacker_url: Option<String>,
    /// Its server's key
    #[arg(long, global = true)]
    pub attacker_key: Option<String>,
    /// How many requests the LLM gets at once [default: 4 for a server, 8 for the embedded LLM]
    #[arg(long, global = true, value_parser = positive())]
    pub llm_concurrency: Option<usize>,
    /// Repeat a run on the LLM replies as they were stored at this time, such as 2026-05-01T12:00Z, unusable ones too
    #[arg(long, global = true, value_name = "TIME")]
    pub replies_as_of: Option<jiff::Timestamp>,
    /// These settings as variables, for child processes.
    #[arg(skip)]
    pub variables: Vec<(String, OsString)>,
}

pub fn positive() -> RangedU64ValueParser<usize> {
    (1..=u64::from(u32::MAX)).into()
}

fn in_user_folder(folder: Option<PathBuf>) -> PathBuf {
    folder.unwrap_or_default().join("wolfcheck")
}

impl Config {
    pub fn limits(&self) -> Limits {
        let &Self { max_chars, max_tokens, max_batch, max_body_bytes, max_document_bytes, .. } = self;
        Limits { max_chars, max_tokens, max_batch, max_body_bytes, max_document_bytes }
    }

    pub fn location(&self) -> Location {
        let (database_url, files_url) = (self.database_url.clone(), self.files_url.clone());
        Location { data_dir: self.data_dir.clone(), database_url, files_url }
    }

    pub fn read_options(&self, mapping: Mapping) -> ReadOptions {
        ReadOptions { mapping, limits: self.limits(), max_bytes: self.max_dataset_bytes }
    }
}
