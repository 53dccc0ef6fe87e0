//! Decides from a classifier's `config.json` whether Wolfcheck computes what transformers would.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;
use serde_json::Value;

use crate::{
    Pooling,
    encoder::{
        CONFIG,
        architecture::{Architecture, Family, complete_modernbert},
        classifier::{HeadConfig, OWN_TYPE},
    },
};

const CLASS_SUFFIX: &str = "ForSequenceClassification";
/// Each model type, and how the name of its class starts.
const CLASSES: [(&str, &str); 7] = [
    ("bert", "Bert"),
    ("distilbert", "DistilBert"),
    ("roberta", "Roberta"),
    ("xlm-roberta", "XLMRoberta"),
    ("camembert", "Camembert"),
    ("modernbert", "ModernBert"),
    (OWN_TYPE, "Wolfcheck"),
];
/// What transformers assumes when the config names no labels.
const DEFAULT_LABELS: [&str; 2] = ["LABEL_0", "LABEL_1"];

pub struct ClassifierConfig {
    pub class_name: String,
    pub labels: Vec<String>,
    /// The config of the encoder alone, in the form that [`Architecture`] reads.
    pub encoder: Value,
    pub architecture: Architecture,
    /// Of a folder that Wolfcheck exported with its own head.
    pub(super) own_head: Option<HeadConfig>,
    pub pooling: Pooling,
}

impl ClassifierConfig {
    pub fn parse(config: &Value) -> Result<Self> {
        let (class_name, is_own) = (class_name(config)?, config["model_type"] == OWN_TYPE);
        // The code in Wolfcheck's own exports is not read either: the config describes the head.
        ensure!(
            is_own || config["auto_map"].is_null(),
            "This {class_name} comes with code of its own (auto_map), and Wolfcheck runs no remote code"
        );
        ensure!(config["quantization_config"].is_null(), "Its weights are quantised. Import the original");
        ensure!(config["is_decoder"] != true, "It is a decoder, but only encoders work");
        if let Some(kind @ ("regression" | "multi_label_classification")) = config["problem_type"].as_str() {
            bail!("Its problem type is {kind}, but a detector gives each text exactly one label");
        }

        let encoder = encoder_config(if is_own { &config["encoder_config"] } else { config })?;
        let architecture = Architecture::parse(&encoder)?;
        let own_head = is_own.then(|| HeadConfig::deserialize(&config["head_config"])).transpose();
        let own_head = own_head.with_context(|| format!("{CONFIG} does not describe the head"))?;
        let pooling = match &own_head {
            Some(head) => head.pooling,
            None if architecture.family == Family::Modernbert => modernbert_pooling(config)?,
            None => Pooling::FirstToken,
        };
        Ok(Self { class_name, labels: labels(config)?, encoder, architecture, own_head, pooling })
    }
}

fn class_name(config: &Value) -> Result<String> {
    let model_type = config["model_type"].as_str().unwrap_or("not given");
    let names = CLASSES.map(|(_, start)| format!("{start}{CLASS_SUFFIX}"));
    let usual = CLASSES.iter().position(|&(known, _)| known == model_type).map(|at| &names[at]);
    match (config["architectures"][0].as_str(), usual) {
        (Some(name), Some(_)) if names.iter().any(|known| known == name) => Ok(name.to_owned()),
        (None, Some(usual)) if config["id2label"].is_object() => Ok(usual.clone()),
        (name, _) => bail!(
            "Its architecture, {} (model type {model_type}), is not supported. Wolfcheck imports the sequence \
             classifiers of BERT, DistilBERT, RoBERTa, XLM-RoBERTa, CamemBERT and ModernBERT",
            name.unwrap_or("which it does not name")
        ),
    }
}

fn labels(config: &Value) -> Result<Vec<String>> {
    if config["id2label"].is_null() {
        let count = config["num_labels"].as_u64().or(config["_num_labels"].as_u64());
        ensure!(count.is_none_or(|count| count == 2), "{CONFIG} does not name its labels in id2label");
        return Ok(DEFAULT_LABELS.map(String::from).into());
    }
    let by_place = BTreeMap::<usize, Value>::deserialize(&config["id2label"]).ok();
    let by_place = (by_place.filter(|labels| labels.keys().copied().eq(0..labels.len())))
        .with_context(|| format!("id2label in {CONFIG} does not number its labels 0, 1 and so on"))?;
    ensure!(by_place.len() >= 2, "It gives one score and no labels, but a detector needs two labels or more");
    Ok(by_place.values().map(|name| name.as_str().map_or_else(|| name.to_string(), str::to_owned)).collect())
}

fn encoder_config(config: &Value) -> Result<Value> {
    let mut fields = config.as_object().with_context(|| format!("{CONFIG} describes no encoder"))?.clone();
    // A BERT that names its class would be opened to read pairs of texts.
    let ignored: &[&str] = match config["model_type"].as_str() {
        Some("modernbert") => {
            complete_modernbert(config, &mut fields)?;
            let biases = ["attention_bias", "mlp_bias", "norm_bias"];
            ensure!(
                biases.iter().all(|&name| config[name] == false),
                "Only a ModernBERT with no biases in its layers works"
            );
            &["architectures", "_name_or_path", "position_embedding_type"]
        }
        Some("distilbert") => &["architectures", "_name_or_path", "layer_norm_eps"],
        _ => &["architectures", "_name_or_path"],
    };
    fields.retain(|name, _| !ignored.contains(&name.as_str()));
    Ok(fields.into())
}

fn modernbert_pooling(config: &Value) -> Result<Pooling> {
    let activation = config["classifier_activation"].as_str().unwrap_or("gelu");
    ensure!(activation == "gelu", "Its head's activation is {activation}, but only gelu works");
    match config["classifier_pooling"].as_str().unwrap_or("cls") {
        "cls" => Ok(Pooling::FirstToken),
        "mean" => Ok(Pooling::MeanOfAll),
        other => bail!("Its head pools by {other}, but only cls and mean work"),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn parse(changes: Value) -> Result<ClassifierConfig> {
        let mut config = json!({
            "model_type": "bert", "architectures": ["BertForSequenceClassification"], "hidden_act": "gelu",
            "hidden_size": 64, "intermediate_size": 8, "num_hidden_layers": 4, "num_attention_heads": 1,
            "vocab_size": 9, "max_position_embeddings": 16,
        });
        config.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
        ClassifierConfig::parse(&config)
    }

    #[test]
    fn labels_follow_their_numbers() {
        assert_eq!(parse(json!({})).unwrap().labels, ["LABEL_0", "LABEL_1"]);
        assert_eq!(parse(json!({"id2label": {"1": "FAKE", "0": 7}})).unwrap().labels, ["7", "FAKE"]);
    }

    #[test]
    fn what_would_be_computed_wrongly_is_refused_with_its_cause() {
        for (changes, cause) in [
            (json!({"architectures": ["BertForMaskedLM"]}), "BertForMaskedLM"),
            (json!({"model_type": "deberta-v2"}), "deberta-v2"),
            (json!({"architectures": null}), "does not name"),
            (json!({"auto_map": {"AutoModel": "modeling.Model"}}), "remote code"),
            (json!({"problem_type": "multi_label_classification"}), "multi_label"),
            (json!({"quantization_config": {}}), "quantised"),
            (json!({"is_decoder": true}), "decoder"),
            (json!({"hidden_act": "gelu_new"}), "gelu_new"),
            (json!({"id2label": {"0": "score"}}), "one score"),
            (json!({"id2label": {"1": "fake", "2": "real"}}), "0, 1 and so on"),
        ] {
            let error = parse(changes).err().unwrap().to_string();
            assert!(error.contains(cause), "{error}");
        }
    }

    #[test]
    fn modernbert_is_read_as_version_5_of_transformers_saves_it() {
        let (full, sliding) = ("full_attention", "sliding_attention");
        let with_layers = |kinds: [&str; 4]| {
            parse(json!({
                "model_type": "modernbert", "architectures": ["ModernBertForSequenceClassification"],
                "layer_types": kinds, "local_attention": 8, "norm_eps": 1e-5, "classifier_pooling": "mean",
                "rope_parameters": {"full_attention": {"rope_theta": 500.0}, "sliding_attention": {"rope_theta": 20.0}},
                "attention_bias": false, "mlp_bias": false, "norm_bias": false,
            }))
        };
        let config = with_layers([full, sliding, full, sliding]).unwrap();
        let modern = config.architecture.modern.unwrap();
        assert_eq!((modern.global_rope_theta, modern.local_rope_theta), (500.0, 20.0));
        assert_eq!((modern.global_attn_every_n_layers, config.pooling), (2, Pooling::MeanOfAll));
        assert!(with_layers([full, full, sliding, full]).is_err());
    }
}
