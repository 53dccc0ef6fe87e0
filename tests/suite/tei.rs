//! The routes that the clients of text-embeddings-inference and huggingface_hub call.

use serde_json::{Value, json};
use wolfcheck_shared::examples::{MIRACLE_CURE, WIRE_REPORT};
use wolfcheck_tests::Server;

#[test]
fn predict_and_info_have_the_shapes_of_text_embeddings_inference() {
    let server = Server::start();
    let predict = |inputs: Value| server.post("/predict", json!({"inputs": inputs, "truncate": true}));
    let fake = server.post("/api/v1/check", json!({"text": MIRACLE_CURE}))["probabilities"]["fake"].clone();
    let one = predict(json!(MIRACLE_CURE));
    assert_eq!([&one[0], &one[1]["label"]], [&json!({"score": fake, "label": "fake"}), &json!("real")]);
    assert_eq!(
        predict(json!([[MIRACLE_CURE], ["Bridge", WIRE_REPORT]])),
        json!([one, predict(json!(["Bridge", WIRE_REPORT]))])
    );
    let raw = server.post("/predict", json!({"inputs": MIRACLE_CURE, "raw_scores": true}));
    assert_eq!(raw[0]["score"], fake.as_f64().unwrap().ln());
    for inputs in [json!(["a", "b", "c"]), json!([]), json!(7), json!("")] {
        let refused = server.send("/predict", &json!({"inputs": inputs}));
        assert_eq!(refused.status(), 422);
        assert_eq!(refused.json::<Value>().unwrap()["error_type"], "Validation");
    }
    let info = server.read("/info");
    assert_eq!(info["model_id"], "starter-hardened");
    assert_eq!(
        info["model_type"]["classifier"],
        json!({"id2label": {"0": "fake", "1": "real"}, "label2id": {"fake": 0, "real": 1}})
    );
}

#[test]
fn the_root_predicts_and_is_still_the_home_page() {
    let server = Server::start();
    let request = json!({"inputs": MIRACLE_CURE});
    assert_eq!(server.post("/", request.clone()), server.post("/predict", request));
    let refused = server.send("/", &json!({"inputs": ""}));
    assert_eq!(refused.json::<Value>().unwrap()["error_type"], "Validation");
    assert_eq!(server.get("/health").text().unwrap(), "ok");
    assert_eq!(server.get("/").headers()["content-type"], "text/html");
}

/// The requests are those of huggingface_hub 2.8.0, which takes the answer's first element as the list of labels.
#[test]
fn text_classification_of_huggingface_hub_gets_a_list_of_lists() {
    let server = Server::start();
    let request = |parameters: Value| json!({"inputs": MIRACLE_CURE, "parameters": parameters});
    let labels = server.post("/predict", json!({"inputs": MIRACLE_CURE}));
    for path in ["/", "/predict"] {
        assert_eq!(server.post(path, request(json!({}))), json!([labels]));
    }
    assert_eq!(
        server.post("/", request(json!({"function_to_apply": "none", "top_k": 1}))),
        json!([[{"score": labels[0]["score"].as_f64().unwrap().ln(), "label": "fake"}]])
    );
    for parameters in [json!({"top_k": 0}), json!({"function_to_apply": "tanh"})] {
        assert_eq!(server.send("/", &request(parameters)).status(), 422);
    }
}
