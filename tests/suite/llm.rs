//! Visitors' rewrites, LLM servers and their faults, stored replies, and the embedded LLM.

mod cancelling;
mod llama_server;
mod model_files;
mod providers;
mod replies;

use std::path::PathBuf;

use serde_json::{Value, json};
use wolfcheck::{App, Engines, Program, cli::Cli};
use wolfcheck_full::BurnAndLlama;
use wolfcheck_shared::chat::Request;
use wolfcheck_tests::{Sandbox, Server};

use crate::{
    api::mentions,
    jobs::Socket,
    mock_llm::{KEY, MockLlm, saying},
    training,
};

const SMALL_MODEL: &str = "HuggingFaceTB/SmolLM2-135M-Instruct";

fn ask(server: &Server, text: &str, instruction: &str) -> Socket {
    let mut socket = Socket::open(server, "/api/v1/rewrite", None);
    socket.0.send(json!({"text": text, "instruction": instruction}).to_string().into()).unwrap();
    socket
}

fn request(text: &str) -> Request {
    Request {
        system: "Be brief.".into(),
        user: format!("{text}\n\nBe loud."),
        max_tokens: 16,
        ..Request::default()
    }
}

/// Writes a tiny model's files into `folder`, and gives the GGUF file that is among them.
fn generated_model(sandbox: &Sandbox, folder: &str) -> PathBuf {
    std::fs::create_dir_all(sandbox.path(folder)).unwrap();
    BurnAndLlama.write_random_llm(64, 1, &sandbox.path(folder)).unwrap()
}

pub fn is_last(event: &Value) -> bool {
    event["type"] != "text" && event["type"] != "waiting"
}

#[test]
fn a_rewrite_is_streamed_cleaned_judged_and_not_stored() {
    let llm = MockLlm::start();
    let server = llm.attach(Sandbox::default()).serve();
    let last = |text: &str, instruction: &str| ask(&server, text, instruction).until(is_last).pop().unwrap();
    let events = ask(&server, "Twelve zebras were hurt.", "Be loud.").until(is_last);
    let done = events.last().unwrap();
    assert!(
        events.len() > 8
            && done["text"].as_str().unwrap().starts_with("Twelve zebras")
            && done["meaning_changed"].is_null()
    );

    llm.ledger()
        .script
        .extend([(200, saying(json!("Forty zebras died."))), (200, saying(json!("I cannot do that.")))]);
    assert_eq!(last("Twelve zebras were hurt.", "Be loud.")["meaning_changed"], "The figure 40 is new.");
    assert_eq!(last("Twelve zebras were hurt.", "Be loud.")["type"], "unusable");
    assert!(last("Zebras.", " ")["message"].as_str().unwrap().contains("instruction"));
    assert!(last(&"a".repeat(12_001), "Be loud.")["message"].as_str().unwrap().contains("12,000"));
    assert!(
        !mentions(&server.sandbox.path("data"), "zebras")
            && !server.get("/api/v1/status").text().unwrap().contains(KEY)
    );
}

fn written(events: Vec<Value>) -> String {
    let texts = events.iter().filter(|event| event["type"] == "text");
    texts.map(|event| event["text"].as_str().unwrap()).collect()
}

#[test]
#[ignore = "needs the model HuggingFaceTB/SmolLM2-135M-Instruct"]
fn the_embedded_model_writes_english_and_can_be_stopped() {
    let server = Sandbox::default().with("WOLFCHECK_LLM_MODEL", SMALL_MODEL).serve();
    let rewrite = || ask(&server, "The mayor opened a new library on Monday.", "Make it formal.");
    let whole = written(rewrite().until(is_last));
    assert!(whole.contains("library"), "{whole}");

    rewrite().until(|event| event["type"] == "text");
    assert_eq!(written(rewrite().until(is_last)), whole);
}

#[test]
#[ignore = "needs the model HuggingFaceTB/SmolLM2-135M-Instruct"]
fn the_embedded_model_writes_the_same_replies_side_by_side_as_alone() {
    let sandbox = || Sandbox::default().with("WOLFCHECK_LLM_MODEL", SMALL_MODEL);
    let places = ["library", "hospital", "museum"];
    let replies = |server: Server| {
        let sockets = places.map(|place| {
            ask(&server, &format!("The mayor opened a new {place} on Monday."), "Make it formal.")
        });
        sockets.map(|mut socket| written(socket.until(is_last)))
    };
    let together = replies(sandbox().serve());
    for (place, reply) in places.iter().zip(&together) {
        assert!(places.iter().all(|other| reply.contains(other) == (other == place)), "{place}: {reply}");
    }
    assert_eq!(together, replies(sandbox().with("WOLFCHECK_LLM_CONCURRENCY", "1").serve()));
}

#[test]
fn a_local_model_that_is_replaced_gets_another_name_for_its_stored_replies() {
    for (model, file) in [("own.gguf", "own.gguf"), (".", "model.safetensors")] {
        let sandbox = Sandbox::default();
        let name = || {
            let arguments =
                ["wolfcheck".into(), "doctor".into(), "--llm-model".into(), sandbox.path(model).into()];
            let config = Cli::from_arguments(arguments).unwrap().config;
            App::new(config, Program { binary: None, engines: None }).llm().unwrap().client.name()
        };
        sandbox.write(file, "weights");
        let first = name();
        sandbox.write("notes.txt", "not a part of the model");
        assert_eq!(name(), first);
        sandbox.write(file, "other weights");
        assert_ne!(name(), first);
    }
}

#[test]
fn a_missing_model_is_explained() {
    let sandbox = training::sandbox(&["fake", "real"]);
    sandbox.write("broken.gguf", "not a model");
    sandbox.check_fails(
        "train --method adstyle --judge llm --train train.csv --llm-model broken.gguf",
        "llama.cpp cannot load broken.gguf",
    );
    sandbox.check_fails(
        "train --method adstyle --judge llm --train train.csv --llm-model ./nowhere",
        "neither a file",
    );
}
