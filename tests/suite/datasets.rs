//! Uploading, mapping and fetching datasets.

use axum::{Router, extract::Path, http::StatusCode, routing::get};
use serde_json::{Value, json};
use tokio::runtime::Runtime;
use wolfcheck_tests::Sandbox;

use crate::{api::check_error, mock_llm::serve};

#[test]
fn a_mapping_mends_an_upload_and_shared_texts_are_reported() {
    let server = Sandbox::default().with("WOLFCHECK_MAX_DATASET_BYTES", "1000").serve().signed_in();
    let upload = |file: &str| server.upload("/api/v1/datasets?name=%3DSUM(A1)", file);
    let stored: Value = upload("story;kind\nMoon sold;1\nRain due;0\n").json().unwrap();
    assert_eq!(
        (&stored["name"], &stored["report"]["columns"]),
        (&json!("=SUM(A1)"), &json!(["story", "kind"]))
    );

    let remap = |mapping| {
        server.post(&format!("/api/v1/datasets/{}/mapping", stored["id"].as_str().unwrap()), mapping)["report"].clone()
    };
    assert!(
        remap(json!({"text_column": "story", "label_column": "kind"}))["problem"]
            .as_str()
            .unwrap()
            .contains("which means deceptive")
    );
    let report =
        remap(json!({"text_column": "story", "label_column": "kind", "rename": {"1": "fake", "0": "real"}}));
    assert_eq!(
        (&report["labels"], &report["deceptive"], &report["problem"]),
        (&json!({"fake": 1, "real": 1}), &json!(["fake"]), &Value::Null)
    );

    let other: Value = upload("text,label\nRAIN DUE!,real\nSun stolen,fake\n").json().unwrap();
    assert!(other["report"]["warnings"][0].as_str().unwrap().contains("also in =SUM(A1): 1"));
    check_error(upload("{\"text\": "), 422, "invalid", "malformed");
    check_error(upload(&"a".repeat(1_001)), 413, "body_too_large", "1,000");
}

/// Protocol 0 of `{field: ["Moon sold in FILE", "Rain due in FILE"], "labels": [1, 0]}`.
fn pickle(file: &str) -> String {
    let field = if file.contains("reframings") { "rewritten" } else { "news" };
    format!("(dV{field}\n(lVMoon sold in {file}\naVRain due in {file}\nasVlabels\n(lI1\naI0\nas.")
}

#[test]
fn public_datasets_are_fetched_at_their_pinned_commits() {
    let runtime = Runtime::new().unwrap();
    let github = Router::new()
        .route(
            "/jiayingwu19/SheepDog/fe3c2e6fff01b9abcf51810e8c2885e9201d9e24/data/{*file}",
            get(
                async |Path(file): Path<String>| {
                    if file.contains("politifact") { Ok(pickle(&file)) } else { Err(StatusCode::NOT_FOUND) }
                },
            ),
        )
        .route(
            "/diptamath/covid_fake_news/030deba36d118c124709fd72d7d5f14c7bc69053/data/{file}",
            get("id,tweet,label\n1,Cure found,fake\n2,Cases up,real\n"),
        );
    let server =
        Sandbox::default().with("WOLFCHECK_DATASETS_URL", &serve(&runtime, github)).serve().signed_in();

    assert_eq!(
        server.sandbox.json("dataset fetch politifact --output-dir got")["files"].as_array().unwrap().len(),
        6
    );
    let report = server.sandbox.json("dataset inspect got/politifact-train.jsonl");
    assert_eq!(
        (&report["preview"][0]["label"], &report["rewrites"]),
        (&json!("fake"), &json!(["emotional", "neutral", "objective", "sensational"]))
    );

    let fetch = || server.post("/api/v1/datasets/fetch", json!({"name": "constraint"}))["datasets"].clone();
    assert_eq!(fetch()[0]["name"], "constraint-train.csv");
    assert_eq!(fetch(), json!([]));
    check_error(
        server.send("/api/v1/datasets/fetch", &json!({"name": "gossipcop"})),
        502,
        "upstream",
        "upload the data yourself",
    );
}
