//! Monitoring, stopping, backing up and deleting.

use std::{fs, thread, time::Duration};

use serde_json::{Value, json};
use wolfcheck_tests::{Sandbox, Server, eventually, signal};

use crate::{
    api::{check_error, mentions},
    gate::{add_regression_set, true_articles},
    jobs::{Socket, is_finished, launch, team_sandbox, upload, watch},
    llm::is_last,
    mock_llm::MockLlm,
    training::THEMES,
};

#[test]
fn metrics_and_logs_tell_of_a_check_but_not_of_its_text() {
    let mut server = Sandbox::default().with("WOLFCHECK_LOG_FORMAT", "json").spawn_server();
    server.post("/api/v1/check?quagga", json!({"text": "A quagga was seen in town."}));
    server.send("/api/v1/check", &json!({"text": ["quagga"]}));
    server.get("/quagga");
    assert_eq!(server.get("/readyz").status(), 200);
    let metrics = server.get("/metrics").text().unwrap();
    let stages = ["queue", "repair", "tokenize", "encode"]
        .map(|stage| format!("stage_seconds_count{{stage=\"{stage}\"}}"));
    let others = [
        r#"request_seconds_count{method="POST",route="/api/v1/check",status="200"} 1"#,
        r#"jobs{state="queued"} 0"#,
    ];
    for line in stages.iter().map(String::as_str).chain(others) {
        assert!(metrics.contains(&format!("wolfcheck_{line}")), "{line} is not in {metrics}");
    }
    let log = server.stop().unwrap();
    let lines: Vec<Value> = log.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert!(lines.iter().any(|line| line["route"] == "/api/v1/check" && line["status"] == 422));
    assert!(!log.contains("quagga") && !metrics.contains("quagga"));
}

#[test]
fn a_server_that_is_told_to_stop_finishes_its_work_and_takes_no_more() {
    let llm = MockLlm::start();
    llm.ledger().delay = Duration::from_secs(2);
    let mut server = llm.attach(Sandbox::default()).spawn_server();
    let mut socket = Socket::open(&server, "/api/v1/rewrite", None);
    socket
        .0
        .send(json!({"text": "Twelve zebras were hurt.", "instruction": "Be loud."}).to_string().into())
        .unwrap();
    eventually("the LLM to be asked", || !llm.ledger().requests.is_empty());
    signal(server.process_id(), "TERM");
    eventually("the port to close", || server.client.get(format!("{}/readyz", server.url)).send().is_err());
    assert_eq!(socket.until(is_last).pop().unwrap()["type"], "done");
    assert!(server.wait());
}

#[test]
fn the_teams_work_never_enters_the_readers_queue() {
    let llm = MockLlm::start();
    let server = team_sandbox(&llm).with("WOLFCHECK_NO_WORKER", "true").serve().signed_in();
    let (dataset, detector) = (upload(&server, 0..100), "starter-plain");
    let checks_under_way = || {
        let metrics = server.get("/metrics").text().unwrap();
        let count = metrics.lines().find_map(|line| line.strip_prefix("wolfcheck_queued{queue=\"checks\"} "));
        count.unwrap().parse::<usize>().unwrap()
    };
    thread::scope(|scope| {
        let team = scope.spawn(|| {
            server.post("/api/v1/comparisons", json!({"detector": detector, "dataset": dataset}));
            server.post("/api/v1/jobs/estimate", json!({"dataset": dataset, "method": "vanilla"}));
            upload(&server, 100..2_000);
            server.get(&format!("/api/v1/detectors/{detector}/archive")).error_for_status().unwrap();
        });
        while !team.is_finished() {
            assert_eq!(checks_under_way(), 0);
            thread::sleep(Duration::from_millis(10));
        }
    });
}

/// All that a backup must bring along.
pub fn holdings(server: &Server, job: &str) -> Value {
    let lists = ["datasets", "jobs", "detectors", "promotions", "members"]
        .map(|list| server.read(&format!("/api/v1/{list}")));
    json!([
        lists,
        watch(server, job, 0).until(is_finished),
        server.post("/api/v1/check", json!({"text": THEMES[0]}))
    ])
}

/// Gives the job's path and its detector.
pub fn train_and_promote(server: &Server) -> (String, String) {
    let job = launch(server, "full", None);
    let saved = watch(server, &job, 0).until(|event| event["type"] == "saved").pop().unwrap();
    add_regression_set(server, "regression", true_articles(0..2));
    server.post("/api/v1/live", json!({"detector": saved["detector"], "override_reason": "A test."}));
    (job, saved["detector"].as_str().unwrap().to_owned())
}

#[test]
fn a_backup_of_a_running_server_is_restored_whole_and_its_jobs_go_on() {
    let llm = MockLlm::start();
    let server = team_sandbox(&llm).serve().signed_in();
    let (job, _) = train_and_promote(&server);
    server.sandbox.json("backup whole.tar");
    server.sandbox.check_fails("backup whole.tar", "exists already");
    server.sandbox.check_fails("restore whole.tar", "in use");
    let (expected, backup) = (holdings(&server, &job), fs::read(server.sandbox.path("whole.tar")).unwrap());

    let new = team_sandbox(&llm);
    new.write("cut.tar", &backup[..backup.len() - 2_048]);
    new.check_fails("restore cut.tar", "not a whole Wolfcheck backup");
    new.write("whole.tar", backup);
    new.json("restore whole.tar");
    assert_eq!(holdings(&new.serve().signed_in(), &job), expected);

    let idle = server.sandbox.clone().with("WOLFCHECK_NO_WORKER", "true");
    drop(server);
    let (idle, new) = (idle.serve().signed_in(), team_sandbox(&llm));
    let waiting = launch(&idle, "head", None);
    idle.sandbox.json(&format!("backup {}", new.path("busy.tar").display()));
    new.json("restore busy.tar");
    watch(&new.serve().signed_in(), &waiting, 0).until(is_finished);
}

#[test]
fn what_is_deleted_is_gone_and_what_is_in_use_stays() {
    let llm = MockLlm::start();
    let server = team_sandbox(&llm).serve().signed_in();
    let (job, id) = train_and_promote(&server);
    let detector = format!("/api/v1/detectors/{id}");
    check_error(server.delete(&detector), 409, "conflict", "is live");
    check_error(server.delete("/api/v1/detectors/starter-plain"), 409, "conflict", "starter");
    server.post("/api/v1/live", json!({"detector": "starter-plain", "override_reason": "A test."}));
    assert_eq!(server.delete(&detector).status(), 200);
    assert_eq!(server.send("/api/v1/check", &json!({"text": THEMES[0], "detector": id})).status(), 404);
    assert_eq!(server.post("/api/v1/live/rollback", json!(null))["detector"], "starter-hardened");

    let recipe = json!({"encoder": server.sandbox.path("encoder"), "seed": 1});
    let paused = server.post(
        "/api/v1/jobs",
        json!({"dataset": upload(&server, 0..40), "recipe": recipe, "token_budget": 1}),
    );
    let paused = format!("/api/v1/jobs/{}", paused["id"].as_str().unwrap());
    let datasets = [&job, &paused]
        .map(|job| format!("/api/v1/datasets/{}", server.read(job)["request"]["dataset"].as_str().unwrap()));
    check_error(server.delete(&paused), 409, "conflict", "Cancel it first");
    check_error(server.delete(&datasets[1]), 409, "conflict", "needs this dataset");
    server.post(&format!("{paused}/cancel"), json!(null));
    for path in [&job, &paused].into_iter().chain(&datasets) {
        assert_eq!([(); 2].map(|()| server.delete(path).status()), [200, 404]);
    }
    assert!(!mentions(&server.sandbox.path("data/files"), THEMES[0]));
    assert!(!server.sandbox.path("data/detectors").join(id).exists());
}
