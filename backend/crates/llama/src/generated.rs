//! A tiny Llama with random weights, for checks that need no download.

use std::{
    fs,
    path::{Path, PathBuf},
};

use anyhow::Result;
use serde_json::json;
use wolfcheck_models::tensors;

use crate::convert::{self, CONFIG_FILES, LAYER_NAMES, WEIGHTS};

const HEAD_WIDTH: usize = 64;

/// Writes it into `folder` as the hub would hold it, converts it, and gives the GGUF file.
pub fn write_generated_model(folder: &Path) -> Result<PathBuf> {
    write_generated_model_of(HEAD_WIDTH, 1, folder)
}

/// The same at any size. `width` is a multiple of 64.
pub fn write_generated_model_of(width: usize, layers: usize, folder: &Path) -> Result<PathBuf> {
    let special = ["<|im_start|>", "<|im_end|>"];
    let characters = ('!'..='~').chain(['Ġ', 'Ċ']).map(String::from);
    let tokens = special.map(String::from).into_iter().chain(characters).chain(["es".into()]);
    let vocabulary: serde_json::Map<_, _> = tokens.zip((0..).map(|id| json!(id))).collect();
    let config = json!({
        "model_type": "llama", "hidden_size": width, "intermediate_size": width, "num_hidden_layers": layers, "num_attention_heads": width / HEAD_WIDTH,
        "max_position_embeddings": 2048, "vocab_size": vocabulary.len(), "rms_norm_eps": 1e-5,
    });
    let added = [0, 1].map(|id| json!({"id": id, "content": special[id], "special": true}));
    let tokenizer = json!({"pre_tokenizer": {"type": "ByteLevel"}, "added_tokens": added, "model": {"vocab": vocabulary, "merges": ["e s"]}});
    let settings = json!({"bos_token": special[0], "eos_token": special[1], "chat_template": "chatml"});
    for (name, content) in CONFIG_FILES.into_iter().zip([config, tokenizer, settings]) {
        fs::write(folder.join(name), content.to_string())?;
    }

    let mut rng = fastrand::Rng::with_seed(0);
    let layer = |layer| {
        LAYER_NAMES.map(|(part, _)| {
            (format!("layers.{layer}.{part}"), if part.ends_with("norm") { 1 } else { width })
        })
    };
    // A wider model's sums would otherwise outgrow fp16.
    let scale = (HEAD_WIDTH as f32 / width as f32).sqrt();
    let parts = (0..layers)
        .flat_map(layer)
        .chain([("embed_tokens".to_owned(), vocabulary.len()), ("norm".to_owned(), 1)]);
    let weights = parts.map(|(name, rows)| {
        let values = (0..rows * width).map(|_| scale * (rng.f32() - 0.5)).collect();
        (format!("model.{name}.weight"), vec![rows, width], values)
    });
    fs::write(folder.join(WEIGHTS), tensors::serialize(&weights.collect::<Vec<_>>(), &[])?)?;

    let gguf = folder.join("generated.gguf");
    convert::to_gguf(folder, &[WEIGHTS.to_owned()].into(), &gguf)?;
    Ok(gguf)
}
