//! The two pretrained models of matching.

use anyhow::Result;
use wolfcheck_models::encoder::{CrossEncoder, Encoders, PairReading, SentenceEncoder};

use super::weights::{Digests, Weights};
use crate::index::Embedder;

/// It knows some fifty languages. After reranking, it finds English fact-checks as well as an English encoder does.
pub const DEFAULT_ENCODER: &str = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2";
/// It knows only English, and so is not asked about other languages.
pub const DEFAULT_RERANKER: &str = "cross-encoder/ms-marco-MiniLM-L6-v2";

pub trait Reranker: Send + Sync {
    fn read(&self, passage: &str, fact_check: &str) -> Result<PairReading>;
}

pub struct Models {
    pub encoder: Box<dyn Embedder>,
    pub reranker: Box<dyn Reranker>,
    pub digests: Digests,
}

impl Models {
    /// Each source is a folder, or a repository of the hub, which is downloaded once.
    pub fn open(encoders: &Encoders, encoder: &str, reranker: &str) -> Result<Self> {
        let (encoder, reranker) =
            (SentenceEncoder::open(encoders, encoder)?, CrossEncoder::open(encoders, reranker)?);
        let digests =
            Digests { encoder: encoder.weights_sha256().into(), reranker: reranker.weights_sha256().into() };
        let fitted = &Weights::built_in().heads.fitted_with;
        if digests.encoder != fitted.encoder {
            tracing::warn!(
                "Scores were fitted with {DEFAULT_ENCODER}. This encoder finds fact-checks, but words score them"
            );
        } else if digests.reranker != fitted.reranker {
            tracing::warn!("Scores were fitted with {DEFAULT_RERANKER}. This reranker is not used");
        }
        Ok(Self { encoder: Box::new(encoder), reranker: Box::new(reranker), digests })
    }
}

impl Embedder for Models {
    fn key(&self) -> &str {
        self.encoder.key()
    }

    fn width(&self) -> usize {
        self.encoder.width()
    }

    fn embed(&self, texts: &[&str]) -> Result<Vec<Vec<f32>>> {
        self.encoder.embed(texts)
    }

    fn texts_at_once(&self) -> usize {
        self.encoder.texts_at_once()
    }
}

impl Embedder for SentenceEncoder {
    fn key(&self) -> &str {
        self.key()
    }

    fn width(&self) -> usize {
        self.width()
    }

    fn embed(&self, texts: &[&str]) -> Result<Vec<Vec<f32>>> {
        self.embed(texts)
    }

    fn texts_at_once(&self) -> usize {
        self.texts_at_once()
    }
}

impl Reranker for CrossEncoder {
    fn read(&self, passage: &str, fact_check: &str) -> Result<PairReading> {
        self.read(passage, fact_check)
    }
}
