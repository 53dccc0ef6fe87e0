//! The shape of an encoder, from its `config.json`.

use std::{fs, path::Path};

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::CONFIG;

/// Tables of these sizes are allocated before any weight's shape has been checked.
const MAX_POSITIONS: usize = 16_384;
const MAX_HEAD_WIDTH: usize = 256;

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Family {
    Bert,
    #[serde(alias = "xlm-roberta", alias = "camembert")]
    Roberta,
    Distilbert,
    Modernbert,
}

#[derive(Deserialize)]
pub struct Architecture {
    #[serde(rename = "model_type")]
    pub family: Family,
    #[serde(rename = "hidden_size", alias = "dim")]
    pub width: usize,
    #[serde(rename = "intermediate_size", alias = "hidden_dim")]
    pub inner_width: usize,
    #[serde(rename = "num_hidden_layers", alias = "n_layers")]
    pub layers: usize,
    #[serde(rename = "num_attention_heads", alias = "n_heads")]
    pub heads: usize,
    pub vocab_size: usize,
    pub max_position_embeddings: usize,
    #[serde(default = "bert_epsilon")]
    pub layer_norm_eps: f32,
    #[serde(alias = "activation", alias = "hidden_activation")]
    hidden_act: String,
    pad_token_id: Option<usize>,
    position_embedding_type: Option<String>,
    architectures: Option<Vec<String>>,
    #[serde(flatten)]
    pub modern: Option<ModernBertConfig>,
}

/// What only ModernBERT's config has.
#[derive(Clone, Copy, Deserialize)]
pub struct ModernBertConfig {
    pub norm_eps: f32,
    pub global_attn_every_n_layers: usize,
    /// The width of the sliding window that the other layers attend to.
    pub local_attention: usize,
    pub global_rope_theta: f32,
    pub local_rope_theta: f32,
    pub attention_bias: bool,
    pub mlp_bias: bool,
    pub norm_bias: bool,
}

fn bert_epsilon() -> f32 {
    1e-12
}

/// Version 5 of transformers saves the kinds of layer and their rotary positions under new names.
pub(super) fn complete_modernbert(config: &Value, fields: &mut Map<String, Value>) -> Result<()> {
    for (kind, old_name) in
        [("full_attention", "global_rope_theta"), ("sliding_attention", "local_rope_theta")]
    {
        let rope = &config["rope_parameters"][kind];
        let is_plain = rope["rope_type"].as_str().is_none_or(|name| name == "default");
        ensure!(is_plain && config["rope_scaling"].is_null(), "Scaled rotary positions are not supported");
        if rope["rope_theta"].is_number() {
            fields.insert(old_name.to_owned(), rope["rope_theta"].clone());
        }
        ensure!(fields.get(old_name).is_some_and(Value::is_number), "{CONFIG} has no {old_name}");
    }
    if let Some(kinds) = config["layer_types"].as_array() {
        let is_global = |layer: &usize| kinds[*layer] == "full_attention";
        let period = (1..kinds.len()).find(is_global).unwrap_or(kinds.len().max(1));
        ensure!(
            (0..kinds.len()).all(|layer| is_global(&layer) == layer.is_multiple_of(period)),
            "Only a ModernBERT whose global layers come at regular steps works"
        );
        fields.insert("global_attn_every_n_layers".to_owned(), json!(period));
    }
    Ok(())
}

impl Architecture {
    pub fn read(folder: &Path) -> Result<Self> {
        let config = serde_json::from_slice(&fs::read(folder.join(CONFIG))?);
        Self::parse(&config.with_context(|| format!("{CONFIG} is not JSON"))?)
    }

    pub fn parse(config: &Value) -> Result<Self> {
        let family = &config["model_type"];
        ensure!(
            Family::deserialize(family).is_ok(),
            "The model type is {family}, but only BERT, DistilBERT, RoBERTa and ModernBERT encoders work"
        );
        let mut fields = config.as_object().cloned().unwrap_or_default();
        if family == "modernbert" {
            complete_modernbert(config, &mut fields)?;
        }
        let found =
            Self::deserialize(Value::Object(fields)).with_context(|| format!("{CONFIG} is incomplete"))?;
        ensure!(found.hidden_act == "gelu", "The activation is {}, but only gelu works", found.hidden_act);
        ensure!(
            found.position_embedding_type.as_deref().is_none_or(|kind| kind == "absolute"),
            "Only encoders with absolute positions work"
        );
        let head_width =
            found.width.checked_div(found.heads).filter(|width| width * found.heads == found.width);
        ensure!(
            head_width.is_some_and(|width| (1..=MAX_HEAD_WIDTH).contains(&width))
                && found.max_position_embeddings <= MAX_POSITIONS
                && found.pad_token_id.is_none_or(|id| id < found.vocab_size),
            "The sizes in {CONFIG} are not those of an encoder that works"
        );
        Ok(found)
    }

    /// RoBERTa counts positions from just after its padding token.
    pub fn first_position(&self) -> usize {
        if self.family == Family::Roberta { self.pad_token_id.unwrap_or(1) + 1 } else { 0 }
    }

    /// Whether it may be given two texts, each in its own segment.
    pub fn reads_pairs(&self) -> bool {
        self.family == Family::Bert
            && self.architectures.iter().flatten().any(|name| name == "BertForSequenceClassification")
    }

    pub fn max_tokens(&self) -> usize {
        self.max_position_embeddings.saturating_sub(self.first_position())
    }
}
