//! A model's `config.json`, as version 4 or 5 of transformers saves it.

use std::{f32::consts::TAU, path::Path};

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde_json::Value;

use super::read;
use crate::gguf::{Gguf, Quantization};

#[derive(Deserialize)]
pub struct Config {
    pub hidden_size: usize,
    intermediate_size: usize,
    num_hidden_layers: usize,
    num_attention_heads: usize,
    num_key_value_heads: Option<usize>,
    head_dim: Option<usize>,
    max_position_embeddings: usize,
    pub vocab_size: usize,
    rms_norm_eps: f32,
    rope_theta: Option<f64>,
    rope_scaling: Option<Value>,
    /// In version 5 it holds both of the above.
    rope_parameters: Option<Value>,
}

impl Config {
    /// Refuses, by name, whatever the converter would get wrong.
    pub fn read(folder: &Path) -> Result<Self> {
        let config = read(folder, "config.json")?;
        let family = config["model_type"].as_str().unwrap_or("one that names no type");
        ensure!(family == "llama", "Only Llama-family models are converted, not {family}. Give a GGUF file");
        let activation = config["hidden_act"].as_str().unwrap_or("silu");
        let found = Self::deserialize(&config).context("config.json is incomplete")?;
        let scaling = found.scaling().map_or("default", |(kind, _)| kind);
        for (is_unknown, what) in [
            (config["attention_bias"] == true || config["mlp_bias"] == true, "biases".to_owned()),
            (!config["quantization_config"].is_null(), "quantised weights".to_owned()),
            (activation != "silu", format!("the activation {activation}")),
            (!["default", "llama3"].contains(&scaling), format!("the position scaling {scaling}")),
        ] {
            ensure!(!is_unknown, "A model with {what} is not converted. Give a GGUF file");
        }
        Ok(found)
    }

    pub fn head_width(&self) -> usize {
        self.head_dim.unwrap_or(self.hidden_size / self.num_attention_heads.max(1))
    }

    fn rope_base(&self) -> f32 {
        let newer = self.rope_parameters.as_ref().and_then(|rope| rope["rope_theta"].as_f64());
        newer.or(self.rope_theta).unwrap_or(10_000.0) as f32
    }

    /// Its kind, and its parameters.
    fn scaling(&self) -> Option<(&str, &Value)> {
        let rope = self.rope_scaling.as_ref().or(self.rope_parameters.as_ref())?;
        Some((rope["rope_type"].as_str().or(rope["type"].as_str())?, rope))
    }

    pub fn describe(&self, gguf: &mut Gguf) -> Result<()> {
        gguf.set_string("general.architecture", "llama")?;
        for (key, value) in [
            ("context_length", self.max_position_embeddings),
            ("embedding_length", self.hidden_size),
            ("feed_forward_length", self.intermediate_size),
            ("block_count", self.num_hidden_layers),
            ("attention.head_count", self.num_attention_heads),
            ("attention.head_count_kv", self.num_key_value_heads.unwrap_or(self.num_attention_heads)),
            ("attention.key_length", self.head_width()),
            ("attention.value_length", self.head_width()),
            ("rope.dimension_count", self.head_width()),
        ] {
            gguf.set_u32(&format!("llama.{key}"), value)?;
        }
        let base = self.rope_base();
        gguf.set_f32("llama.attention.layer_norm_rms_epsilon", self.rms_norm_eps)?;
        gguf.set_f32("llama.rope.freq_base", base)?;

        let Some(("llama3", scaling)) = self.scaling() else { return Ok(()) };
        // Llama 3 slows its long wavelengths by `factor`, leaves the short ones, and blends between.
        let [factor, low, high, context] =
            ["factor", "low_freq_factor", "high_freq_factor", "original_max_position_embeddings"]
                .map(|key| scaling[key].as_f64().unwrap_or(1.0) as f32);
        let divisors: Vec<f32> = (0..self.head_width() / 2)
            .map(|pair| TAU * base.powf(2.0 * pair as f32 / self.head_width() as f32))
            .map(|wavelength| ((context / wavelength - low) / (high - low)).clamp(0.0, 1.0))
            .map(|kept| 1.0 / ((1.0 - kept) / factor + kept))
            .collect();
        gguf.add_tensor("rope_freqs.weight", &divisors, divisors.len(), Quantization::Q8)
    }
}
