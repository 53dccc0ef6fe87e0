//! What expires, what an administrator can delete, and what stays.

use std::fs;

use serde_json::{Value, json};
use wolfcheck_hub::lease::Lease;
use wolfcheck_tests::{PASSWORD, Sandbox, Server};

use super::{age, put, sandbox_with_a_detector};
use crate::{api::check_error, jobs::upload};

const DIGEST: &str = "0123456789abcdef01234567";

fn group(report: &Value, kind: &str) -> Value {
    report["groups"].as_array().unwrap().iter().find(|group| group["kind"] == kind).unwrap().clone()
}

/// On the sandbox's data, with the usual cache, which has the starters' encoder.
fn serve_data_of(sandbox: &Sandbox) -> Server {
    let server = Sandbox::default().with("WOLFCHECK_DATA_DIR", sandbox.path("data").to_str().unwrap());
    server.with("WOLFCHECK_NO_WORKER", "true").serve().signed_in()
}

#[test]
fn a_server_is_not_ready_without_its_data_folder_or_its_files() {
    let server = Sandbox::default().with("WOLFCHECK_NO_WORKER", "true").serve();
    let (files, aside) = (server.sandbox.path("data/files"), server.sandbox.path("aside"));
    let readiness = || server.get("/readyz").status();
    assert_eq!(readiness(), 200);
    fs::rename(&files, &aside).unwrap();
    assert_eq!(readiness(), 503);
    fs::rename(&aside, &files).unwrap();
    assert_eq!(readiness(), 200);

    fs::remove_dir_all(server.sandbox.path("data")).unwrap();
    assert_eq!([readiness(), server.get("/healthz").status()], [503, 200]);
    fs::create_dir_all(&files).unwrap();
    assert_eq!(readiness(), 503, "Its database is still gone");
}

#[test]
fn only_what_is_old_and_unused_and_can_be_made_again_expires() {
    let sandbox = sandbox_with_a_detector(Sandbox::default());
    let server = serve_data_of(&sandbox);
    let dataset = upload(&server, 0..10);
    let [unused_graph, open_graph] = ["1-fp32", "2-fp32"].map(|rest| format!("cache/graphs/{DIGEST}-{rest}"));
    let expiring = [
        &format!("cache/features/01/{DIGEST}"),
        &format!("{unused_graph}/model.onnx"),
        "cache/.tmpTuned/model.safetensors",
        "data/detectors/.tmpDraft/card.json",
        "data/files/datasets/unlisted/file",
        "data/files/checkpoints/killed/round-1.safetensors#1",
        "data/files/checkpoints/abandoned/rounds.json",
        "data/studies/answers.json",
    ];
    let staying = [
        &format!("{open_graph}/model.onnx"),
        "cache/graphs/notes.txt",
        "cache/.tmpOfAnotherProgram/file",
        "cache/hub/models--some--model/blobs/1",
        "data/library/glove.txt",
    ];
    expiring.iter().chain(&staying).for_each(|name| put(&sandbox, name, "1234"));
    let open = Lease::shared(&sandbox.path(&open_graph)).unwrap();
    assert_eq!(sandbox.json("storage expire")["bytes"], 0, "Nothing is old yet");

    let graphs = || fs::read_dir(sandbox.path("cache/graphs")).unwrap().count();
    let before = graphs();
    ["cache", "data"].iter().for_each(|folder| age(&sandbox.path(folder), 31));
    let study = Lease::shared(&sandbox.path("data/studies")).unwrap();
    sandbox.json("storage expire");
    assert!(sandbox.path("data/studies/answers.json").exists(), "A study is running");
    sandbox.check_fails("storage delete studies", "is running");
    drop(study);
    sandbox.json("storage expire");
    drop(open);

    for name in expiring {
        assert!(!sandbox.path(name).exists(), "{name} is still there");
    }
    for name in staying {
        assert!(sandbox.path(name).exists(), "{name} is gone");
    }
    assert_eq!(graphs(), before - 1, "The detector's graph stays");
    let report = sandbox.json("storage");
    assert_eq!(group(&report, "features")["bytes"], 0);
    assert_eq!(group(&report, "datasets")["items"][0]["id"], dataset);
    assert_eq!(group(&report, "detectors")["items"][0]["id"], "mine");
}

#[test]
fn files_are_not_taken_for_leftovers_under_the_wrong_database() {
    let [right, wrong] = [(); 2].map(|()| Sandbox::default().with("WOLFCHECK_CACHE_DIR", "cache"));
    let [dataset, _] = [&right, &wrong].map(|sandbox| upload(&serve_data_of(sandbox), 0..10));
    right.json("storage expire");
    fs::remove_dir_all(wrong.path("data/files")).unwrap();
    fs::rename(right.path("data/files"), wrong.path("data/files")).unwrap();
    age(&wrong.path("data"), 400);
    assert_eq!(wrong.json("storage expire")["bytes"], 0);
    assert!(wrong.path(&format!("data/files/datasets/{}/file", dataset.as_str().unwrap())).exists());
}

#[test]
fn a_model_is_deleted_from_wolfchecks_cache_and_never_from_the_users() {
    let sandbox = Sandbox::default().with("WOLFCHECK_CACHE_DIR", "cache");
    for name in
        ["data/library/glove.txt", "cache/hub/models--some--model/blobs/1", "cache/encoders/some--model/own"]
    {
        put(&sandbox, name, "1234");
    }
    let users = sandbox.clone().with("HF_HOME", sandbox.path("cache").to_str().unwrap());
    users.check_fails("storage delete models some/model", "no such model");

    let models = group(&sandbox.json("storage"), "models");
    assert_eq!(models["items"], json!([{"id": "some--model", "name": "some/model", "bytes": 4}]));
    assert_eq!(sandbox.json("storage delete models some/model")["bytes"], 4);
    assert!(!sandbox.path("cache/hub/models--some--model").exists());
    assert!(sandbox.path("cache/encoders/some--model/own").exists());
}

#[test]
fn only_an_administrator_deletes_and_each_deletion_is_logged() {
    let sandbox = sandbox_with_a_detector(Sandbox::default());
    let server = serve_data_of(&sandbox);
    let dataset = upload(&server, 0..10);
    let delete = |request: Value| server.send("/api/v1/storage/delete", &request);
    check_error(delete(json!({"kind": "datasets"})), 422, "invalid", "Give an id");
    check_error(delete(json!({"kind": "library"})), 422, "invalid", "cannot be deleted");
    check_error(delete(json!({"kind": "datasets", "id": "../.."})), 404, "not_found", "dataset");
    check_error(delete(json!({"kind": "detectors", "id": "starter-plain"})), 409, "conflict", "starter");

    let report = server.read("/api/v1/storage");
    for (kind, id) in [("datasets", dataset), ("detectors", json!("mine"))] {
        let freed = server.post("/api/v1/storage/delete", json!({"kind": kind, "id": id}));
        assert!(
            freed["bytes"].as_u64() > Some(0) && freed["bytes"] == group(&report, kind)["bytes"],
            "{freed}"
        );
    }
    assert!(sandbox.json("storage delete features")["bytes"].as_u64() > Some(0));
    let log = server.read("/api/v1/audit-log");
    let actions: Vec<_> = log["entries"].as_array().unwrap().iter().map(|entry| &entry["action"]).collect();
    assert_eq!(actions[..3], ["freed_space", "deleted_detector", "deleted_dataset"]);

    let invitation = server.post("/api/v1/invitations", json!(null))["secret"].clone();
    server.post("/api/v1/accounts", json!({"invitation": invitation, "name": "bob", "password": PASSWORD}));
    assert_eq!(
        [server.get("/api/v1/storage").status(), delete(json!({"kind": "replies"})).status()],
        [403; 2]
    );
}
