//! A data folder and a backup that the release wrote open whole, and their unfinished jobs go on.

use std::{fs, sync::LazyLock};

use reqwest::blocking::{Client, Response};
use serde_json::{Map, Value, json};
use wolfcheck_tests::{Cluster, Sandbox, Server};

use super::{COMPUTED_TOLERANCE, STORED_TOLERANCE, check_holds, fp32_sandbox, read_fixture, unpack};
use crate::{
    api::check_error,
    jobs::{Socket, is_finished},
    mock_llm::MockLlm,
    storage::{age, with_zeros_in},
};

static ANSWERS: LazyLock<Value> = LazyLock::new(|| {
    let mut answers: Value = serde_json::from_str(&read_fixture("answers.json")).unwrap();
    // The release listed a study with a default recipe that nothing read. Only that may be absent.
    for job in answers["stored"]["/api/v1/jobs"]["jobs"].as_array_mut().unwrap() {
        if job["request"]["study"].is_object() {
            job["request"].as_object_mut().unwrap().remove("recipe");
        }
    }
    // The hardened starter is no user's data, and has been trained again.
    let hardened = answers["stored"]["/api/v1/detectors"]["detectors"][0].as_object_mut().unwrap();
    assert_eq!(hardened["id"], "starter-hardened");
    hardened.retain(|field, _| !["limits", "calibration"].contains(&field.as_str()));
    answers
});

fn recorded(section: &str) -> &'static Map<String, Value> {
    ANSWERS[section].as_object().unwrap()
}

fn job_id(name: &str) -> &'static str {
    ANSWERS["jobs"][name].as_str().unwrap()
}

fn dataset_path(name: &str) -> String {
    format!("/api/v1/datasets/{}", ANSWERS["datasets"][name].as_str().unwrap())
}

/// Its server starts no worker, so the jobs stay as they were recorded until a test starts one.
fn sandbox_with(names: &[&str]) -> Sandbox {
    let sandbox = fp32_sandbox().with("WOLFCHECK_NO_WORKER", "true");
    unpack(&sandbox, names);
    sandbox
}

fn serve_signed_in(sandbox: Sandbox) -> Server {
    let server = sandbox.serve();
    assert_eq!(server.set_up_secret, None);
    server.post("/api/v1/sign-in", ANSWERS["accounts"]["administrator"]["credentials"].clone());
    server
}

fn watch(server: &Server, job_id: &str, after: usize) -> Socket {
    let token = ANSWERS["accounts"]["member"]["token"].as_str();
    Socket::open(server, &format!("/api/v1/jobs/{job_id}/events?after={after}"), token)
}

fn check_accounts(server: &Server) {
    let get_with = |token: &Value, path: &str| -> Response {
        let client = Client::builder().no_proxy().build().unwrap();
        client.get(format!("{}{path}", server.url)).bearer_auth(token.as_str().unwrap()).send().unwrap()
    };
    // The administrator comes last, and so stays signed in.
    for role in ["member", "administrator"] {
        let account = &ANSWERS["accounts"][role];
        let member = json!({"name": account["credentials"]["name"], "role": role});
        check_holds(&server.post("/api/v1/sign-in", account["credentials"].clone()), &member, 0.0, role);
        check_holds(&server.read("/api/v1/tokens"), &account["tokens"], 0.0, role);
        check_holds(&get_with(&account["token"], "/api/v1/member").json().unwrap(), &member, 0.0, role);
        assert_eq!(get_with(&account["revoked_token"], "/api/v1/member").status(), 401);
    }
}

fn check_verdict(server: &Server, detector: &str, released_as: &str) {
    let verdict = server.post("/api/v1/check", json!({"text": ANSWERS["text"], "detector": detector}));
    let mut released = ANSWERS["verdicts"][released_as].clone();
    released["detector"] = json!(detector);
    // The release had highlights only for a linear head.
    if released["highlights"].is_null() {
        assert!(verdict["highlights"].is_object(), "{detector} has no highlights");
        released["highlights"] = verdict["highlights"].clone();
    }
    check_holds(&verdict, &released, COMPUTED_TOLERANCE, detector);
}

/// Asks again for everything that the release answered. It changes nothing that a backup holds.
fn check_is_whole(server: &Server) {
    check_accounts(server);
    for (path, released) in recorded("stored") {
        check_holds(&server.read(path), released, STORED_TOLERANCE, path);
    }
    for (path, released) in recorded("files") {
        assert_eq!(server.get(path).text().unwrap(), released.as_str().unwrap(), "{path}");
    }
    for (job, released) in recorded("events") {
        let count = released.as_array().unwrap().len();
        let events = watch(server, job_id(job), 0).until(|event| event["number"] == count);
        check_holds(&json!(events), released, STORED_TOLERANCE, job);
    }
    for detector in recorded("verdicts").keys() {
        check_verdict(server, detector, detector);
    }
    assert_eq!(server.post("/api/v1/check", json!({"text": ANSWERS["text"]}))["detector"], "promoted");
    let comparison = server.post("/api/v1/comparisons", ANSWERS["comparison"]["request"].clone());
    check_holds(&comparison, &ANSWERS["comparison"]["answer"], COMPUTED_TOLERANCE, "comparison");
}

/// Waits for the job to finish, and gives the rounds that it has reported since the release left it.
fn new_rounds(server: &Server, job: &str) -> Vec<Value> {
    let before = ANSWERS["events"][job].as_array().unwrap().len();
    let events = watch(server, job_id(job), before).until(is_finished);
    assert_eq!(events[0]["number"], before + 1);
    events.iter().filter(|event| event["type"] == "round").map(|event| event["round"].clone()).collect()
}

fn check_jobs_go_on(server: &Server, worker_sandbox: Sandbox) {
    // The queued study needs the first two, the paused job the third, and the interrupted job the last.
    let datasets = ["train", "test", "mapped", "rewritten"].map(dataset_path);
    for dataset in &datasets {
        check_error(server.delete(dataset), 409, "conflict", "needs this dataset");
    }

    let llm = MockLlm::start();
    let _worker = llm.attach(worker_sandbox).work();
    // The losses are the release's only if the weights and the optimiser's state came from the checkpoint.
    let rounds = new_rounds(server, "interrupted");
    assert_eq!(rounds[0]["number"], ANSWERS["checkpoints"]["interrupted"]);
    check_holds(&json!(rounds), &ANSWERS["resumed_rounds"], COMPUTED_TOLERANCE, "resumed rounds");
    new_rounds(server, "queued-study");
    let report = server.read(&format!("/api/v1/studies/{}/files/report.json", job_id("queued-study")));
    assert_eq!(report["study"]["name"], "queued-study");

    let paused = format!("/api/v1/jobs/{}", job_id("paused"));
    assert_eq!(server.read(&paused)["state"], "paused");
    assert!(llm.ledger().requests.is_empty());
    server.post(&format!("{paused}/resume"), json!({"no_budget": true}));
    let numbers: Vec<Value> =
        new_rounds(server, "paused").iter().map(|round| round["number"].clone()).collect();
    assert_eq!(numbers, [ANSWERS["checkpoints"]["paused"].clone()]);

    // The paused job's labels come from its dataset's mapping.
    for (detector, label) in [("interrupted", "fake"), ("paused", "invented")] {
        let verdict = server.post("/api/v1/check", json!({"text": ANSWERS["text"], "detector": detector}));
        assert!(verdict["probabilities"][label].is_number(), "{verdict}");
    }
    for dataset in &datasets {
        assert_eq!(server.delete(dataset).status(), 200);
    }
}

#[test]
fn the_releases_data_folder_opens_whole_and_its_jobs_go_on() {
    let server = serve_signed_in(sandbox_with(&["data", "encoder"]));
    check_is_whole(&server);
    let upload =
        server.upload("/api/v1/datasets?name=again", "text,label\nZany wizard buzz 0,fake\nRain,real\n");
    let warnings = upload.json::<Value>().unwrap()["report"]["warnings"].to_string();
    assert!(warnings.contains("also in train: 1"), "{warnings}");
    check_jobs_go_on(&server, server.sandbox.clone());
}

#[test]
fn the_releases_backup_is_restored_whole_and_its_jobs_go_on() {
    let sandbox = sandbox_with(&["backup.tar", "encoder"]);
    assert!(sandbox.json("restore backup.tar")["warnings"][0].as_str().unwrap().contains("no digests"));
    let server = serve_signed_in(sandbox);
    check_is_whole(&server);
    check_jobs_go_on(&server, server.sandbox.clone());
}

#[test]
fn the_releases_backup_is_restored_on_several_machines_and_its_jobs_go_on() {
    let cluster = Cluster::start();
    cluster.attach(sandbox_with(&["backup.tar"])).json("restore backup.tar");
    let server = serve_signed_in(cluster.attach(sandbox_with(&["encoder"])));
    check_is_whole(&server);
    check_jobs_go_on(&server, cluster.attach(sandbox_with(&["encoder"])));
}

#[test]
fn a_new_backup_of_the_releases_data_folder_is_restored_whole() {
    let (old, new) = (sandbox_with(&["data"]), sandbox_with(&["encoder"]));
    old.json("backup new.tar");
    fs::copy(old.path("new.tar"), new.path("new.tar")).unwrap();
    new.json("restore new.tar");
    let server = serve_signed_in(new);
    check_is_whole(&server);
    check_jobs_go_on(&server, server.sandbox.clone());
    check_study_detectors_can_be_kept(&server);
}

#[test]
fn damage_to_the_releases_backup_is_found_without_digests() {
    let sandbox = sandbox_with(&["backup.tar"]);
    let backup = fs::read(sandbox.path("backup.tar")).unwrap();
    for (file, cause) in [
        ("rows.jsonl", "Its rows are damaged"),
        ("files/reports/8e0f972b5aaa/report.json", "damaged in files/reports/8e0f972b5aaa/report.json"),
        ("detectors/network/weights.safetensors", "network is damaged"),
        ("detectors/fine-tuned/encoder/model.safetensors", "fine-tuned is damaged"),
    ] {
        sandbox.write("damaged.tar", with_zeros_in(&backup, file));
        sandbox.check_fails("restore damaged.tar", cause);
        assert!(!sandbox.path("data").exists(), "{file}");
    }
}

#[test]
fn detectors_that_the_releases_study_trained_outlast_the_upkeep_until_they_are_deleted() {
    let server = serve_signed_in(sandbox_with(&["data"]).with("WOLFCHECK_CACHE_DIR", "cache"));
    let studies = server.sandbox.path("data/studies");
    let count = || fs::read_dir(&studies).unwrap().count();
    let before = count();
    age(&server.sandbox.path("data"), 400);
    server.sandbox.json("storage expire");
    assert!((1..before).contains(&count()), "{} of {before}", count());
    check_study_detectors_can_be_kept(&server);
    server.post("/api/v1/storage/delete", json!({"kind": "studies"}));
    assert_eq!(count(), 0);
    for (path, released) in recorded("files") {
        assert_eq!(server.get(path).text().unwrap(), released.as_str().unwrap(), "{path}");
    }
}

fn check_study_detectors_can_be_kept(server: &Server) {
    for (released_as, request) in recorded("kept") {
        let (name, mut request) = (format!("{released_as}-again"), request.clone());
        request["name"] = json!(name);
        server.post(&format!("/api/v1/studies/{}/detectors", job_id("finished-study")), request);
        check_verdict(server, &name, released_as);
    }
}

#[test]
fn replies_that_the_release_bought_are_not_bought_again() {
    // Replies are stored under the LLM's address. That LLM is gone, and a budget of 0 never calls it.
    let sandbox = sandbox_with(&["data", "encoder"])
        .with("WOLFCHECK_LLM_URL", ANSWERS["llm_url"].as_str().unwrap())
        .with("WOLFCHECK_LLM_MODEL", "mock");
    let library = sandbox.path("");
    let server = serve_signed_in(sandbox.with("WOLFCHECK_STUDY_LIBRARY", library.to_str().unwrap()));
    for job in ["interrupted", "queued-study"] {
        server.post(&format!("/api/v1/jobs/{}/cancel", job_id(job)), json!(null));
    }
    let (dataset, mut recipe) =
        (&ANSWERS["datasets"]["train"], ANSWERS["recipe_with_stored_replies"].clone());
    // These ask what the release asked: for whole texts, and for validation in the paper's way.
    recipe["opening_words"] = Value::Null;
    recipe["procedure"] = json!("paper");
    let request = json!({"dataset": dataset, "method": "sheepdog", "recipe": recipe, "token_budget": 0});
    let job = server.post("/api/v1/jobs", request);
    let _worker = server.sandbox.work();
    let events = watch(&server, job["id"].as_str().unwrap(), 0)
        .until(|event| is_finished(event) || event["state"] == "paused");
    assert!(is_finished(events.last().unwrap()), "{:?}", events.last());
    assert!(events.iter().any(|event| event["round"]["rewrites_used"].as_u64() > Some(0)));
}
