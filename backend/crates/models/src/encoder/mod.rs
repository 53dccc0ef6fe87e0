//! A pretrained encoder as a fused ONNX graph with its tokenizer.

mod architecture;
mod batches;
mod cache;
pub(crate) mod checkpoint;
pub mod classifier;
mod fallback;
mod graph;
mod heads;
mod nli;
mod pooling;
mod sentences;
mod session;
mod side_by_side;
mod source;
mod tunable;
mod word_pieces;

use std::{
    fs::File,
    path::{Path, PathBuf},
};

use anyhow::{Context, Error, Result};
use itertools::Itertools;
use memmap2::Mmap;
use ndarray::{Array2, ArrayView2};
use wolfcheck_hub::digest;

use self::{
    architecture::Architecture,
    batches::{Batches, Window},
    pooling::PassCache,
    session::GraphSession,
};
pub use self::{
    architecture::ModernBertConfig,
    cache::Encoders,
    fallback::Fallback,
    graph::{OnlyFp32, key as graph_key},
    heads::{MaskedModel, Tagger},
    nli::{NLI_MODEL, Nli},
    pooling::{Pass, Pooling, Runs},
    sentences::{CrossEncoder, PairReading, SentenceEncoder},
    source::EncoderId,
    tunable::{TransformerShape, Tunable},
};
use crate::{Precision, Runtime, Tokenizer};

pub const CONFIG: &str = "config.json";
pub const TOKENIZER: &str = "tokenizer.json";
pub const WEIGHTS: &str = "model.safetensors";
pub const FILES: [&str; 3] = [CONFIG, TOKENIZER, WEIGHTS];

pub struct Encoder {
    id: EncoderId,
    /// A digest of the graph, the provider and the code that pools.
    key: String,
    precision: Precision,
    folder: PathBuf,
    /// Keeps the graph from expiring while it is open.
    _lease: Option<wolfcheck_hub::lease::Lease>,
    architecture: Architecture,
    tokenizer: Tokenizer,
    /// The tokens that open and close every window.
    special_tokens: [u32; 2],
    batch_tokens: usize,
    batches: Batches<GraphSession>,
    cache: PassCache,
}

impl Encoder {
    fn open(runtime: &Runtime, id: &EncoderId, precision: Precision, folder: &Path) -> Result<Self> {
        let tokenizer = Tokenizer::open(folder)?;
        let empty = tokenizer.0.encode_fast("", true).map_err(Error::from_boxed)?;
        let special_tokens = empty.get_ids().try_into().ok();
        // The int8 kernels take one window at a time, which keeps every core busy.
        let batch_tokens = if precision == Precision::Int8 { 0 } else { runtime.batch_tokens() };
        let file = if batch_tokens > 0 { graph::BATCHED_GRAPH } else { graph::GRAPH };
        Ok(Self {
            id: id.clone(),
            key: digest::sha256(
                [&graph::key(id, precision), &runtime.provider().to_string(), pooling::SOURCE].concat(),
            ),
            precision,
            folder: folder.to_owned(),
            _lease: wolfcheck_hub::lease::Lease::shared(folder)?,
            architecture: Architecture::read(folder)?,
            tokenizer,
            special_tokens: special_tokens.context("The tokenizer has no opening and closing token")?,
            batch_tokens,
            batches: Batches::new(GraphSession::open(runtime, &folder.join(file))?, batch_tokens),
            cache: PassCache::with_weighter(1024, pooling::CACHE_BYTES, pooling::BySize),
        })
    }

    pub fn id(&self) -> &EncoderId {
        &self.id
    }

    pub fn precision(&self) -> Precision {
        self.precision
    }

    pub fn width(&self) -> usize {
        self.architecture.width
    }

    /// The longest window, with its opening and closing tokens.
    pub fn max_window_tokens(&self) -> usize {
        self.architecture.max_tokens()
    }

    /// Where its ONNX graph is.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// The tokens that can start a word, with their ids and in that order.
    pub fn whole_words(&self) -> Vec<(usize, String)> {
        let vocabulary = self.tokenizer.0.get_vocab(false);
        // Byte-level and SentencePiece vocabularies mark the tokens that start a word. WordPiece marks the others.
        let mark =
            ["Ġ", "▁"].into_iter().find(|mark| vocabulary.contains_key(&format!("{mark}the"))).unwrap_or("");
        let words = vocabulary
            .iter()
            .filter_map(|(token, &id)| Some((id as usize, token.strip_prefix(mark)?.to_owned())));
        words.sorted().collect()
    }

    /// Calls `read` with the table that has a row for each token.
    pub fn with_word_embeddings<T>(&self, read: impl FnOnce(ArrayView2<f32>) -> T) -> Result<T> {
        // SAFETY: a cached graph is written once, before it gets its name, and is never changed.
        let file = unsafe { Mmap::map(&File::open(self.folder.join(graph::WORD_EMBEDDINGS))?)? };
        let values: &[f32] = bytemuck::cast_slice(&file);
        Ok(read(ArrayView2::from_shape((values.len() / self.width(), self.width()), values)?))
    }

    pub fn tokenize(&self, text: &str) -> Result<Vec<u32>> {
        self.tokenizer.encode(text)
    }

    /// As many of the text's tokens as the longest window holds.
    fn first_window(&self, text: &str) -> Result<Vec<u32>> {
        Ok(self.tokenize(text)?.into_iter().take(self.max_window_tokens() - 2).collect())
    }

    /// The text's tokens, and the byte at which each starts.
    pub fn tokens_with_starts(&self, text: &str) -> Result<(Vec<u32>, Vec<usize>)> {
        let encoding = self.tokenizer.0.encode(text, false).map_err(Error::from_boxed)?;
        Ok((encoding.get_ids().to_vec(), encoding.get_offsets().iter().map(|&(start, _)| start).collect()))
    }

    pub fn with_special_tokens(&self, tokens: &[u32]) -> Vec<u32> {
        [&self.special_tokens[..1], tokens, &self.special_tokens[1..]].concat()
    }

    /// One row for each token, with the opening token first and the closing one last.
    pub fn states(&self, tokens: &[u32]) -> Result<Array2<f32>> {
        Ok(self.states_of_each(&[tokens])?.swap_remove(0))
    }

    /// The same for several windows, which may share a batch.
    pub fn states_of_each(&self, windows: &[&[u32]]) -> Result<Vec<Array2<f32>>> {
        let outputs = self.batches.run(windows.iter().map(|tokens| self.unpooled(tokens)).collect())?;
        Ok(outputs.into_iter().map(|mut outputs| outputs.swap_remove(0)).collect())
    }

    fn unpooled(&self, tokens: &[u32]) -> Window {
        Window { tokens: self.with_special_tokens(tokens), spans: Vec::new() }
    }

    /// The most tokens in a batch. It falls when memory runs out.
    pub fn batch_tokens(&self) -> usize {
        self.batches.budget()
    }
}
