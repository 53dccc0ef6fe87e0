//! Converts a Llama-family model with a byte-level BPE tokenizer from safetensors to GGUF.

mod config;
mod tokenizer;

use std::{
    collections::{BTreeMap, BTreeSet},
    fs::{self, File},
    path::Path,
};

use anyhow::{Context, Result};
use memmap2::Mmap;
use safetensors::SafeTensors;
use serde_json::Value;
use wolfcheck_hub::progress::Progress;
use wolfcheck_models::tensors::floats;

pub use self::{config::Config, tokenizer::chat_template};
use crate::gguf::{Gguf, Quantization};

/// A change to it converts every model again.
pub const SOURCE: &str = concat!(
    include_str!("mod.rs"),
    include_str!("config.rs"),
    include_str!("tokenizer.rs"),
    include_str!("../gguf.rs")
);
pub const CONFIG_FILES: [&str; 3] = ["config.json", "tokenizer.json", "tokenizer_config.json"];
/// Version 5 of transformers saves the chat template here, and no longer in `tokenizer_config.json`.
pub const TEMPLATE_FILE: &str = "chat_template.jinja";
pub const WEIGHTS: &str = "model.safetensors";
/// Narrower models lose too much at four bits, and are fast enough at eight.
const MIN_WIDTH_FOR_Q4: usize = 2_048;
pub const LAYER_NAMES: [(&str, &str); 9] = [
    ("input_layernorm", "attn_norm"),
    ("self_attn.q_proj", "attn_q"),
    ("self_attn.k_proj", "attn_k"),
    ("self_attn.v_proj", "attn_v"),
    ("self_attn.o_proj", "attn_output"),
    ("post_attention_layernorm", "ffn_norm"),
    ("mlp.gate_proj", "ffn_gate"),
    ("mlp.up_proj", "ffn_up"),
    ("mlp.down_proj", "ffn_down"),
];

fn read(folder: &Path, name: &str) -> Result<Value> {
    let parse = || anyhow::Ok(serde_json::from_slice(&fs::read(folder.join(name))?)?);
    parse().with_context(|| format!("Could not read {name} in {}", folder.display()))
}

/// All but the weights, so it also tells before their download whether the model can be converted.
pub fn describe(folder: &Path) -> Result<(Config, Gguf)> {
    let (config, mut gguf) = (Config::read(folder)?, Gguf::new());
    config.describe(&mut gguf)?;
    tokenizer::describe(folder, config.vocab_size, &mut gguf)?;
    Ok((config, gguf))
}

pub fn to_gguf(folder: &Path, weight_files: &BTreeSet<String>, destination: &Path) -> Result<()> {
    let (config, mut gguf) = describe(folder)?;

    for file in weight_files {
        let opened = File::open(folder.join(file)).with_context(|| format!("Could not open {file}"))?;
        // SAFETY: the file is only read, and is not replaced while the model's lock is held.
        let bytes = unsafe { Mmap::map(&opened)? };
        let tensors = SafeTensors::deserialize(&bytes).with_context(|| format!("{file} is damaged"))?;
        let mut progress = Progress::start(format!("Converting {file} for llama.cpp"), tensors.len() as u64);
        // In the order of their names, so that the same model gives the same bytes.
        let sorted: BTreeMap<_, _> = tensors.iter().filter(|(name, _)| !name.ends_with("inv_freq")).collect();
        for (name, tensor) in sorted {
            let name = gguf_name(name).with_context(|| format!("The tensor {name} is not one of Llama's"))?;
            let row_length = *tensor.shape().last().context("A tensor has no shape")?;
            let mut values = floats(&tensor)?;
            if name.contains("attn_q") || name.contains("attn_k") {
                values = interleave_halves(&values, row_length, config.head_width());
            }
            let is_q4 = name.starts_with("blk") && config.hidden_size >= MIN_WIDTH_FOR_Q4;
            gguf.add_tensor(
                &name,
                &values,
                row_length,
                if is_q4 { Quantization::Q4 } else { Quantization::Q8 },
            )?;
            progress.advance(1);
        }
    }
    let temporary = tempfile::NamedTempFile::new_in(destination.parent().unwrap_or(folder))?;
    gguf.write(temporary.path())?;
    Ok(temporary.persist(destination).map(drop)?)
}

fn gguf_name(name: &str) -> Option<String> {
    let stem = match name.strip_suffix(".weight")? {
        "model.embed_tokens" => "token_embd".to_owned(),
        "model.norm" => "output_norm".to_owned(),
        "lm_head" => "output".to_owned(),
        other => {
            let (layer, part) = other.strip_prefix("model.layers.")?.split_once('.')?;
            format!("blk.{layer}.{}", LAYER_NAMES.iter().find(|(theirs, _)| *theirs == part)?.1)
        }
    };
    Some(stem + ".weight")
}

/// transformers rotates row i of a head with row i + half. llama.cpp rotates neighbouring rows.
fn interleave_halves(values: &[f32], row_length: usize, head_width: usize) -> Vec<f32> {
    let heads = values.chunks(head_width * row_length).map(|head| head.split_at(head.len() / 2));
    let pairs = heads.flat_map(|(first, second)| first.chunks(row_length).zip(second.chunks(row_length)));
    pairs.flat_map(|(first, second)| first.iter().chain(second)).copied().collect()
}
