//! Encoders with random weights, written in the layout of the hub, for checks that need no download.

use std::{fmt, fs, path::Path};

use anyhow::Result;
use rand::{RngExt, SeedableRng, rngs::ChaCha8Rng};
use serde_json::{Value, json};

use crate::{
    encoder::{
        CONFIG, TOKENIZER, WEIGHTS,
        checkpoint::{BERT_PARTS, DISTILBERT_PARTS},
    },
    tensors,
};

const POSITIONS: usize = 514;
const HEAD_WIDTH: usize = 64;

pub struct Generated {
    /// `bert`, `distilbert`, `roberta`, `xlm-roberta` or `modernbert`.
    pub model_type: &'static str,
    /// A multiple of 64.
    pub width: usize,
    pub layers: usize,
}

/// As many tokens as a 500-word article has. Odd and even numbers draw on different letters.
pub fn article(number: usize) -> String {
    let (mut rng, first) = (ChaCha8Rng::seed_from_u64(number as u64), [b'a', b'k'][number % 2]);
    let mut word = || String::from_iter((0..5).map(|_| char::from(first + rng.random_range(0..16_u8))));
    let mut sentence = || format!("A {}.", Vec::from_iter((0..6).map(|_| word())).join(" "));
    Vec::from_iter((0..20).map(|_| sentence())).join(" ")
}

impl fmt::Display for Generated {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "an encoder of depth {} and width {}", self.layers, self.width)
    }
}

impl Generated {
    /// Its tokenizer has one token for each letter or digit.
    pub fn write(&self, folder: &Path) -> Result<()> {
        let characters = ('a'..='z').chain('0'..='9').flat_map(|c| [c.to_string(), format!("##{c}")]);
        let tokens = ["[UNK]", "[PAD]", "[CLS]", "[SEP]"].map(String::from).into_iter().chain(characters);
        let vocabulary: serde_json::Map<_, _> = tokens.zip((0..).map(|id| json!(id))).collect();
        let tokenizer = json!({
            "normalizer": {"type": "Lowercase"},
            "pre_tokenizer": {"type": "BertPreTokenizer"},
            "post_processor": {"type": "BertProcessing", "cls": ["[CLS]", 2], "sep": ["[SEP]", 3]},
            "model": {
                "type": "WordPiece", "unk_token": "[UNK]", "continuing_subword_prefix": "##",
                "max_input_chars_per_word": 100, "vocab": vocabulary,
            },
        });
        fs::create_dir_all(folder)?;
        fs::write(folder.join(CONFIG), self.config(vocabulary.len()).to_string())?;
        fs::write(folder.join(TOKENIZER), tokenizer.to_string())?;

        let mut rng = ChaCha8Rng::seed_from_u64(0);
        let mut tensors = Vec::new();
        for (name, shape) in self.shapes(vocabulary.len()) {
            // Layer norms scale by about 1, and matrices keep the size of their input.
            let centre = if name.to_lowercase().ends_with("norm.weight") { 1.0 } else { 0.0 };
            let spread = shape.get(1).map_or(0.1, |&inputs| (3.0 / inputs as f32).sqrt());
            let values: Vec<f32> =
                (0..shape.iter().product()).map(|_| centre + rng.random_range(-spread..spread)).collect();
            tensors.push((name, shape, values));
        }
        Ok(fs::write(folder.join(WEIGHTS), tensors::serialize(&tensors, &[])?)?)
    }

    fn config(&self, vocabulary: usize) -> Value {
        let Self { model_type, width, layers } = *self;
        let heads = width / HEAD_WIDTH;
        let mut config = match model_type {
            "distilbert" => json!({
                "dim": width, "hidden_dim": 4 * width, "n_layers": layers, "n_heads": heads, "activation": "gelu",
            }),
            "modernbert" => json!({
                "hidden_size": width, "intermediate_size": 4 * width, "num_hidden_layers": layers,
                "num_attention_heads": heads, "hidden_activation": "gelu", "norm_eps": 1e-5,
                "global_attn_every_n_layers": 3, "local_attention": 8, "global_rope_theta": 160_000.0,
                "local_rope_theta": 10_000.0, "attention_bias": false, "mlp_bias": false, "norm_bias": false,
            }),
            _ => json!({
                "hidden_size": width, "intermediate_size": 4 * width, "num_hidden_layers": layers,
                "num_attention_heads": heads, "hidden_act": "gelu",
            }),
        };
        config["model_type"] = model_type.into();
        config["vocab_size"] = vocabulary.into();
        config["max_position_embeddings"] = POSITIONS.into();
        config["pad_token_id"] = 1.into();
        config
    }

    fn shapes(&self, vocabulary: usize) -> Vec<(String, Vec<usize>)> {
        if self.model_type == "modernbert" {
            return self.modernbert_shapes(vocabulary);
        }
        let (width, is_distilbert) = (self.width, self.model_type == "distilbert");
        let (stack, parts, table_count) =
            if is_distilbert { ("transformer", DISTILBERT_PARTS, 2) } else { ("encoder", BERT_PARTS, 3) };
        let tables = [("word", vocabulary), ("position", POSITIONS), ("token_type", 2)]
            .map(|(table, rows)| (format!("embeddings.{table}_embeddings.weight"), vec![rows, width]));
        let layer_parts = (0..self.layers).flat_map(|layer| {
            parts.into_iter().zip(BERT_PARTS).map(move |(part, in_bert)| {
                let shape = match in_bert {
                    "intermediate.dense" => vec![4 * width, width],
                    "output.dense" => vec![width, 4 * width],
                    _ if in_bert.ends_with("LayerNorm") => vec![width],
                    _ => vec![width, width],
                };
                (format!("{stack}.layer.{layer}.{part}"), shape)
            })
        });
        let parts = layer_parts.chain([("embeddings.LayerNorm".to_owned(), vec![width])]);
        let pairs = parts.flat_map(|(name, shape)| {
            [(format!("{name}.bias"), vec![shape[0]]), (format!("{name}.weight"), shape)]
        });
        pairs.chain(tables.into_iter().take(table_count)).collect()
    }

    fn modernbert_shapes(&self, vocabulary: usize) -> Vec<(String, Vec<usize>)> {
        let width = self.width;
        let layer_parts = (0..self.layers).flat_map(|layer| {
            let parts = [
                ("attn_norm", vec![width]),
                ("attn.Wqkv", vec![3 * width, width]),
                ("attn.Wo", vec![width, width]),
                ("mlp_norm", vec![width]),
                ("mlp.Wi", vec![8 * width, width]),
                ("mlp.Wo", vec![width, 4 * width]),
            ];
            // The first layer has no norm before its attention.
            let parts = parts.into_iter().skip(usize::from(layer == 0));
            parts.map(move |(part, shape)| (format!("layers.{layer}.{part}.weight"), shape))
        });
        let others = [
            ("embeddings.tok_embeddings", vec![vocabulary, width]),
            ("embeddings.norm", vec![width]),
            ("final_norm", vec![width]),
        ];
        layer_parts.chain(others.map(|(name, shape)| (format!("{name}.weight"), shape))).collect()
    }
}
