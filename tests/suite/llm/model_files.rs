//! The forms in which a model comes: saved by transformers 5, in parts, or with a template of its own.

use std::{
    fs,
    sync::{Arc, Mutex},
};

use axum::{Router, extract::Path, http::StatusCode, response::IntoResponse, routing::get};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use tokio::runtime::Runtime;
use wolfcheck_llm::embedded::Embedded;
use wolfcheck_shared::chat::{Llm, Reply, Request};
use wolfcheck_tests::Sandbox;

use super::{generated_model, llama_server::program};
use crate::{mock_llm::serve, training};

/// Serves the sandbox's folders as the repositories of `acme`.
struct Hub {
    sandbox: Sandbox,
    asked_for: Arc<Mutex<Vec<String>>>,
    _runtime: Runtime,
}

impl Hub {
    fn start() -> Self {
        let sandbox =
            Sandbox::default().with("WOLFCHECK_CACHE_DIR", "cache").with("HF_HUB_CACHE", "cache/hub");
        let (runtime, asked_for) = (Runtime::new().unwrap(), Arc::new(Mutex::new(Vec::new())));
        let (files, log) = (sandbox.clone(), asked_for.clone());
        let send = async move |Path((model, _, name)): Path<(String, String, String)>| {
            log.lock().unwrap().push(name.clone());
            let Ok(bytes) = fs::read(files.path(&model).join(name)) else {
                return StatusCode::NOT_FOUND.into_response();
            };
            let digest = hex::encode(Sha256::digest(&bytes));
            ([("etag", digest), ("x-repo-commit", "c0ffee".into())], bytes).into_response()
        };
        let url = serve(&runtime, Router::new().route("/acme/{model}/resolve/{revision}/{*name}", get(send)));
        Self { sandbox: sandbox.with("WOLFCHECK_HUB_URL", &url), asked_for, _runtime: runtime }
    }

    fn ask(&self, model: &str) -> Result<Reply, String> {
        let (sandbox, arguments) = (self.sandbox.clone(), format!("embedded-llm -- {model} 1"));
        let grammar = Some("root ::= [a-z]{8}".to_owned());
        let request =
            Request { system: "a".into(), user: "b".into(), grammar, max_tokens: 9, ..Request::default() };
        let llm = Embedded::new(model, 1, move || Ok(sandbox.command(&arguments)));
        llm.complete(&request, None).map_err(|error| error.to_string())
    }

    /// A null takes a field out.
    fn change(&self, file: &str, changes: Value) {
        let mut content: Value = serde_json::from_slice(&fs::read(self.sandbox.path(file)).unwrap()).unwrap();
        let fields = content.as_object_mut().unwrap();
        fields.extend(changes.as_object().unwrap().clone());
        fields.retain(|_, value| !value.is_null());
        self.sandbox.write(file, content.to_string());
    }

    fn converted(&self, model: &str) -> Vec<u8> {
        let files = fs::read_dir(self.sandbox.path(&format!("cache/llms/acme--{model}"))).unwrap();
        let mut paths = files.map(|file| file.unwrap().path());
        fs::read(paths.find(|path| path.extension().is_some_and(|kind| kind == "gguf")).unwrap()).unwrap()
    }
}

#[test]
fn a_model_saved_by_transformers_5_converts_as_the_older_form_does_and_keeps_its_own_template() {
    let hub = Hub::start();
    let template = "{{ bos_token }}{% for message in messages %}{{ message.content }}|{% endfor %}";
    let mut rope = json!({
        "rope_type": "llama3", "factor": 8.0, "low_freq_factor": 1.0, "high_freq_factor": 4.0,
        "original_max_position_embeddings": 64,
    });
    generated_model(&hub.sandbox, "old");
    hub.change("old/config.json", json!({"rope_theta": 500.0, "rope_scaling": rope}));
    hub.change("old/tokenizer_config.json", json!({"chat_template": template}));
    generated_model(&hub.sandbox, "new");
    rope["rope_theta"] = json!(500.0);
    hub.change("new/config.json", json!({"rope_parameters": rope, "head_dim": 64}));
    hub.change("new/tokenizer_config.json", json!({"chat_template": null}));
    hub.sandbox.write("new/chat_template.jinja", template);

    let replies = ["acme/old", "acme/new", "new"].map(|model| hub.ask(model).unwrap());
    assert_eq!(replies[0].prompt_tokens, Some(1 + "a|b|".len() as u64));
    assert!(replies.iter().all(|reply| *reply == replies[0]), "{replies:?}");
    assert!(hub.converted("old") == hub.converted("new"));
}

#[test]
fn a_model_that_cannot_be_converted_is_refused_by_name_before_its_weights_are_downloaded() {
    let hub = Hub::start();
    let cases = [
        ("config.json", json!({"model_type": "gpt2", "hidden_size": null}), "not gpt2"),
        ("config.json", json!({"rope_parameters": {"rope_type": "yarn"}}), "position scaling yarn"),
        ("config.json", json!({"attention_bias": true}), "biases"),
        ("config.json", json!({"quantization_config": {}}), "quantised"),
        ("tokenizer.json", json!({"pre_tokenizer": {"type": "Metaspace"}}), "byte-level"),
        ("tokenizer_config.json", json!({"chat_template": null}), "no chat template"),
    ];
    for (number, (file, changes, cause)) in cases.into_iter().enumerate() {
        generated_model(&hub.sandbox, &format!("model{number}"));
        hub.change(&format!("model{number}/{file}"), changes);
        let error = hub.ask(&format!("acme/model{number}")).unwrap_err();
        assert!(error.contains(cause), "{error}");
    }
    assert!(hub.asked_for.lock().unwrap().iter().all(|name| !name.contains("safetensors")));
}

#[test]
fn a_gguf_in_parts_is_read_by_the_name_of_any_of_them() {
    let hub = Hub::start();
    let whole = generated_model(&hub.sandbox, "model/q8");
    let mut split = program("llama-gguf-split");
    split.args(["--split-max-tensors", "4"]).arg(whole).arg(hub.sandbox.path("model/q8/part"));
    assert!(split.status().unwrap().success());

    let expected = hub.ask("model/q8/generated.gguf").unwrap();
    for model in ["model/q8/part-00002-of-00003.gguf", "acme/model/q8/part-00001-of-00003.gguf"] {
        assert_eq!(hub.ask(model).unwrap(), expected);
    }
    assert!(
        hub.sandbox
            .path("cache/hub/models--acme--model/snapshots/c0ffee/q8/part-00003-of-00003.gguf")
            .exists()
    );
    fs::remove_file(hub.sandbox.path("model/q8/part-00003-of-00003.gguf")).unwrap();
    let error = hub.ask("model/q8/part-00001-of-00003.gguf").unwrap_err();
    assert!(error.contains("part-00003-of-00003.gguf is missing"), "{error}");
}

#[test]
fn a_modernbert_saved_by_transformers_5_trains_as_the_older_form_does() {
    let sandbox = training::sandbox(&["fake", "real"]);
    let fixture = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures/classifiers/modernbert");
    for folder in ["new", "old"] {
        fs::create_dir(sandbox.path(folder)).unwrap();
        for name in ["config.json", "model.safetensors", "tokenizer.json"] {
            fs::copy(fixture.join(name), sandbox.path(folder).join(name)).unwrap();
        }
    }
    let mut config: Value = serde_json::from_slice(&fs::read(fixture.join("config.json")).unwrap()).unwrap();
    let older = json!({"global_attn_every_n_layers": 2, "global_rope_theta": 160_000.0, "local_rope_theta": 10_000.0});
    let fields = config.as_object_mut().unwrap();
    assert!(fields.remove("rope_parameters").and(fields.remove("layer_types")).is_some());
    fields.extend(older.as_object().unwrap().clone());
    sandbox.write("old/config.json", config.to_string());

    sandbox.write("article.txt", training::THEMES[0]);
    for depth in ["head", "full"] {
        let [new, old] = ["new", "old"].map(|folder| {
            let flags =
                format!("--encoder {folder} --window-tokens 32 --depth {depth} --name {folder}-{depth}");
            sandbox.json(&format!("train --train train.csv {flags}"));
            sandbox.json(&format!("check article.txt --detector {folder}-{depth}"))["probabilities"].clone()
        });
        assert!(new["fake"].is_f64() && new == old, "{depth}: {new} {old}");
    }
}
