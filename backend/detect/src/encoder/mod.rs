//! A pretrained encoder as a fused ONNX graph with its tokenizer.

pub(crate) mod architecture;
mod bert;
pub(crate) mod checkpoint;
mod graph;
mod int8;
mod library;
mod modernbert;
pub(crate) mod onnx;
mod source;
mod tasks;
mod tunable;
mod word_pieces;
mod writer;

use std::{
    fs::File,
    path::{Path, PathBuf},
    sync::Arc,
};

use anyhow::{Context, Result, anyhow};
use itertools::Itertools;
use memmap2::Mmap;
use ndarray::{Array1, Array2, ArrayView2, Axis, s};
use ort::{session::Session, value::Tensor};
use parking_lot::FairMutex;
use quick_cache::{Weighter, sync::Cache};
use tokenizers::Tokenizer;

use self::architecture::Architecture;
pub(crate) use self::{graph::trial_graph, int8::NoInt8};
pub use self::{
    library::Encoders,
    source::{EncoderId, FILES},
    tasks::{MaskedModel, Tagger},
    tunable::Tunable,
};
use crate::{Pooling, Precision, Runtime, digest};

pub(crate) const CONFIG: &str = "config.json";
pub(crate) const TOKENIZER: &str = "tokenizer.json";
pub(crate) const WEIGHTS: &str = "model.safetensors";
/// About 600 windows of news, at a width of 768.
const REMEMBERED_BYTES: u64 = 16 << 20;

/// What is kept of a window's states.
pub(crate) struct Pass {
    pub pooled: Array1<f32>,
    /// The average over each run of tokens that was asked for.
    pub runs: Vec<Array1<f32>>,
}

#[derive(Clone)]
struct BySize;

impl<Key> Weighter<Key, Arc<Pass>> for BySize {
    fn weight(&self, _: &Key, pass: &Arc<Pass>) -> u64 {
        ((1 + pass.runs.len()) * pass.pooled.len() * size_of::<f32>()) as u64
    }
}

pub struct Encoder {
    id: EncoderId,
    precision: Precision,
    folder: PathBuf,
    architecture: Architecture,
    tokenizer: Tokenizer,
    /// The tokens that open and close every window.
    frame: [u32; 2],
    /// Taken for one window at a time, and in turn, so that a long article does not hold up short ones.
    session: FairMutex<Session>,
    /// Lets detectors share a pass over the same text. It holds digests and averages, never text.
    recent: Cache<(String, Vec<usize>), Arc<Pass>, BySize>,
}

impl Encoder {
    fn open(runtime: &Runtime, id: EncoderId, precision: Precision, folder: &Path) -> Result<Self> {
        let mut tokenizer =
            Tokenizer::from_file(folder.join(TOKENIZER)).map_err(|error| anyhow!("{TOKENIZER}: {error}"))?;
        // The file may carry its own truncation and padding, and "</s>" in an article is only text.
        tokenizer.with_padding(None).with_truncation(None).map_err(|error| anyhow!(error))?;
        tokenizer.set_encode_special_tokens(true);
        let empty = tokenizer.encode_fast("", true).map_err(|error| anyhow!(error))?;
        let frame =
            empty.get_ids().try_into().ok().context("The tokenizer has no opening and closing token")?;
        Ok(Self {
            id,
            precision,
            folder: folder.to_owned(),
            architecture: Architecture::read(folder)?,
            tokenizer,
            frame,
            session: FairMutex::new(runtime.open(&folder.join(graph::GRAPH))?),
            recent: Cache::with_weighter(1024, REMEMBERED_BYTES, BySize),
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
    pub(crate) fn whole_words(&self) -> Vec<(usize, String)> {
        let vocabulary = self.tokenizer.get_vocab(false);
        // Byte-level and SentencePiece vocabularies mark the tokens that start a word. WordPiece marks the others.
        let mark =
            ["Ġ", "▁"].into_iter().find(|mark| vocabulary.contains_key(&format!("{mark}the"))).unwrap_or("");
        let words = vocabulary
            .iter()
            .filter_map(|(token, &id)| Some((id as usize, token.strip_prefix(mark)?.to_owned())));
        words.sorted().collect()
    }

    /// Lends the table that has a row for each token.
    pub(crate) fn with_word_embeddings<T>(&self, read: impl FnOnce(ArrayView2<f32>) -> T) -> Result<T> {
        // SAFETY: a cached graph is written once, before it gets its name, and is never changed.
        let file = unsafe { Mmap::map(&File::open(self.folder.join(graph::WORD_EMBEDDINGS))?)? };
        let values: &[f32] = bytemuck::cast_slice(&file);
        Ok(read(ArrayView2::from_shape((values.len() / self.width(), self.width()), values)?))
    }

    pub fn tokenize(&self, text: &str) -> Result<Vec<u32>> {
        Ok(self.tokenizer.encode_fast(text, false).map_err(|error| anyhow!(error))?.get_ids().to_vec())
    }

    /// The byte at which each of the text's tokens starts.
    pub(crate) fn token_starts(&self, text: &str) -> Result<Vec<usize>> {
        let encoding = self.tokenizer.encode(text, false).map_err(|error| anyhow!(error))?;
        Ok(encoding.get_offsets().iter().map(|&(start, _)| start).collect())
    }

    pub fn framed(&self, tokens: &[u32]) -> Vec<u32> {
        [&self.frame[..1], tokens, &self.frame[1..]].concat()
    }

    /// One row for each token, with the opening token first and the closing one last.
    ///
    /// A window runs alone and unpadded, so nothing but its own tokens can change the result.
    pub fn states(&self, tokens: &[u32]) -> Result<Array2<f32>> {
        Ok(self.outputs(tokens)?.swap_remove(0))
    }

    /// The states, and then whatever else the graph gives for each token.
    fn outputs(&self, tokens: &[u32]) -> Result<Vec<Array2<f32>>> {
        let framed: Vec<i32> = self.framed(tokens).into_iter().map(u32::cast_signed).collect();
        let length = framed.len();
        let input = Tensor::from_array(([1, length], framed))?;
        let mut session = self.session.lock();
        let outputs = session.run(ort::inputs![input])?;
        let rows = |index: usize| {
            let (_, values) = outputs[index].try_extract_tensor::<f32>()?;
            Ok(Array2::from_shape_vec((length, values.len() / length), values.to_vec())?)
        };
        (0..outputs.len()).map(rows).collect()
    }

    /// Names this encoder's pass over these tokens.
    pub(crate) fn window_key(&self, tokens: &[u32], pooling: Pooling) -> String {
        let suffix: &[u8] = if pooling == Pooling::FirstToken { b"first" } else { b"" };
        digest::sha256(
            [self.id.key_in(self.precision).as_bytes(), bytemuck::cast_slice(tokens), suffix].concat(),
        )
    }

    /// `runs` are the lengths of stretches of `tokens`, one after the other.
    pub(crate) fn pass(&self, tokens: &[u32], pooling: Pooling, runs: &[usize]) -> Result<Arc<Pass>> {
        self.recent.get_or_insert_with(&(self.window_key(tokens, pooling), runs.to_vec()), || {
            let states = self.states(tokens)?;
            let mean = |start: usize, length: usize| {
                states.slice(s![start..start + length, ..]).mean_axis(Axis(0)).context("The window is empty")
            };
            let pooled = match pooling {
                Pooling::Mean => mean(1, tokens.len())?,
                Pooling::FirstToken => states.row(0).to_owned(),
            };
            let runs = runs.iter().scan(1, |end, &length| {
                *end += length;
                Some(mean(*end - length, length))
            });
            Ok(Arc::new(Pass { pooled, runs: runs.collect::<Result<_>>()? }))
        })
    }
}
