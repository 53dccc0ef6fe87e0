//! Studies as jobs on a server.

use std::fs;

use serde_json::{Value, json};
use wolfcheck_tests::{Sandbox, Server};

use super::{cell, materials, outside::MockClassifier};
use crate::{
    api::check_error,
    jobs::{is_finished, kill_worker, team_sandbox, upload, watch},
    mock_llm::MockLlm,
    training::THEMES,
};

fn with_data(server: Server) -> (Server, Value) {
    materials::write(&server.sandbox.path("data/library"));
    let server = server.signed_in();
    let [train, test] = ["train.csv", "test.csv"].map(|name| {
        let file = fs::read(server.sandbox.path("data/library").join(name)).unwrap();
        server.upload(&format!("/api/v1/datasets?name={name}"), file).json::<Value>().unwrap()["id"].clone()
    });
    let network = json!({"name": "GloVe", "embedding": "glove", "source": "glove.txt", "width": 16, "batch_size": 8, "learning_rate": 0.02, "epochs": 8});
    (server, json!({"train": train, "test": test, "network": [network]}))
}

fn launch(server: &Server, study: &Value) -> String {
    server.post("/api/v1/studies", study.clone())["id"].as_str().unwrap().to_owned()
}

#[test]
fn a_study_outlives_its_worker_and_its_ensemble_is_promoted_and_exported() {
    let (server, mut study) = with_data(Sandbox::default().spawn_server());
    study["defences"] = json!(["tr", "ensemble_cw"]);
    study["runs"] = json!(2);
    let id = launch(&server, &study);
    let (job, files) = (format!("/api/v1/jobs/{id}"), format!("/api/v1/studies/{id}/files"));
    let seen = watch(&server, &job, 0).until(|event| event["type"] == "cell").len();
    kill_worker(&server);
    check_error(server.get(&format!("{files}/report.html")), 404, "not_found", "finished study");
    let events = watch(&server, &job, seen).until(is_finished);

    let report: Value = server.get(&format!("{files}/report.json")).json().unwrap();
    let last = events.iter().rfind(|event| event["type"] == "cell").unwrap();
    assert_eq!(
        [&last["runs"], &last["error"]],
        [&json!(2), &cell(&report, "GloVe", Some("ensemble_cw"), "nearest_word")["error"]["value"]]
    );
    assert_eq!(report["study"]["train"], "train.csv");
    assert!(
        server.get(&format!("{files}/report.html")).headers()["content-security-policy"]
            .to_str()
            .unwrap()
            .contains("default-src 'none'")
    );
    check_error(server.get(&format!("{files}/trainees.json")), 404, "not_found", "file");

    let keep = |defence, name| {
        server.send(
            &format!("/api/v1/studies/{id}/detectors"),
            &json!({"subject": "GloVe", "defence": defence, "name": name}),
        )
    };
    check_error(keep("all_c", "vote"), 404, "not_found", "detector in this study");
    check_error(keep("tr", "../vote"), 422, "invalid", "letters, digits");
    assert_eq!(keep("ensemble_cw", "vote").status(), 200);
    server.post("/api/v1/live", json!({"detector": "vote", "override_reason": "A test."}));
    let verdict = server.post("/api/v1/check", json!({"text": THEMES[0]}));
    assert_eq!([&verdict["detector"], &verdict["label"]], ["vote", "satire"]);

    let (archive, elsewhere) =
        (server.get("/api/v1/detectors/vote/archive").bytes().unwrap(), Server::start().signed_in());
    assert_eq!(elsewhere.upload("/api/v1/detectors/import", archive).status(), 200);
    assert_eq!(elsewhere.post("/api/v1/check", json!({"text": THEMES[0], "detector": "vote"})), verdict);
}

#[test]
fn a_member_reaches_only_the_library_and_allowed_networks() {
    let ((server, study), classifier) = (with_data(Server::start()), MockClassifier::start());
    let failure = |server: &Server, study: &Value| {
        let mut socket = watch(server, &format!("/api/v1/jobs/{}", launch(server, study)), 0);
        let mut events = std::iter::repeat_with(|| socket.message());
        events.find(|event| event["state"] == "failed" || is_finished(event)).unwrap()["message"].to_string()
    };
    for field in ["source", "lexicon", "vision"] {
        for path in ["../library/glove.txt", server.sandbox.path("data").to_str().unwrap()] {
            let mut study = study.clone();
            study["network"][0][field] = json!(path);
            check_error(server.send("/api/v1/studies", &study), 422, "invalid", "lies outside");
        }
    }
    let outside = |test: &Value| json!({"test": test, "deceptive": ["hoax"], "attacks": [], "classifier": [{"name": "Theirs", "url": classifier.url, "field": "inputs", "labels": {"LABEL_1": "fake", "LABEL_0": "real"}}]});
    assert!(failure(&server, &outside(&study["test"])).contains("--classifier-allow"));
    assert!(classifier.heard.lock().unwrap().is_empty());
    check_error(
        server.send("/api/v1/studies", &json!({"test": study["test"]})),
        422,
        "invalid",
        "Choose a detector",
    );

    let (allowing, study) =
        with_data(Sandbox::default().with("WOLFCHECK_CLASSIFIER_ALLOW", "127.0.0.1/32").serve());
    assert_eq!(failure(&allowing, &outside(&study["test"])), "null");
}

#[test]
fn a_study_reads_unlabelled_rewrites_and_keeps_the_mappings_of_its_launch() {
    let llm = MockLlm::start();
    let server = team_sandbox(&llm).with("WOLFCHECK_NO_WORKER", "true").serve().signed_in();
    let rewrites = |numbers: std::ops::Range<usize>| {
        let rows: String = numbers.map(|id| format!("{id},{} {id} they say\n", THEMES[id % 2])).collect();
        let stored = server.upload("/api/v1/datasets?name=rewrites.csv", format!("id,text\n{rows}"));
        stored.json::<Value>().unwrap()["id"].clone()
    };
    // Four of the test rows are training rows.
    let (train, test, of_train, of_test) =
        (upload(&server, 0..30), upload(&server, 26..40), rewrites(0..30), rewrites(30..40));
    let method = json!({"name": "Tiny", "method": "sheepdog", "recipe": {"encoder": "encoder", "rounds": 1}});
    let study = json!({"train": train, "test": test, "rewrites": [of_train], "supplied": {"summary": of_test}, "attacks": ["summary"], "encoder": [method]});
    let id = launch(&server, &study);
    let unlabelled = json!({"test": of_test, "detectors": ["starter-plain"]});
    check_error(server.send("/api/v1/studies", &unlabelled), 422, "invalid", "No labelled row");

    for dataset in [&train, &test] {
        let mapping = json!({"rename": {"fake": "hoax"}});
        server.post(&format!("/api/v1/datasets/{}/mapping", dataset.as_str().unwrap()), mapping);
    }
    let _worker = server.sandbox.work();
    watch(&server, &format!("/api/v1/jobs/{id}"), 0).until(is_finished);
    let answers = server.get(&format!("/api/v1/studies/{id}/files/answers.csv")).text().unwrap();
    assert!(answers.contains(",fake,") && !answers.contains("hoax"), "{answers}");
    assert_eq!([answers.lines().count(), answers.matches("they say").count()], [21, 10], "{answers}");
    let report = server.read(&format!("/api/v1/studies/{id}/files/report.json"));
    assert!(report["warnings"].to_string().contains("trained on their text: 4"), "{}", report["warnings"]);
}
