//! The names of detectors: who has reserved one, and those that look like routes.

use std::{collections::BTreeSet, process::Stdio, time::Duration};

use serde_json::json;
use wolfcheck_tests::{Server, eventually};

use super::{is_finished, path_of, team_sandbox, upload, watch};
use crate::{api::check_error, mock_llm::MockLlm, training::dataset};

const TRAIN: &str = "train --encoder encoder --train train.csv";

/// With the archive of a detector.
fn server_without_worker(llm: &MockLlm) -> (Server, Vec<u8>) {
    let server = team_sandbox(llm).with("WOLFCHECK_NO_WORKER", "true").serve().signed_in();
    server.sandbox.write("train.csv", dataset(&["fake", "real"], 0..30));
    server.sandbox.json(&format!("{TRAIN} --name first"));
    let archive = server.get("/api/v1/detectors/first/archive").bytes().unwrap().to_vec();
    (server, archive)
}

#[test]
fn a_name_is_reserved_from_a_launch_until_its_job_is_deleted() {
    let llm = MockLlm::start();
    let (server, archive) = server_without_worker(&llm);
    let dataset = upload(&server, 0..30);
    let request = |name: &str| json!({"dataset": dataset, "method": "vanilla", "name": name, "recipe": {"encoder": "encoder"}});
    let import = || server.upload("/api/v1/detectors/import?name=mine", archive.clone());
    let check_reserved = |cause: &str| {
        check_error(server.send("/api/v1/jobs", &request("mine")), 409, "conflict", cause);
        check_error(import(), 409, "conflict", cause);
        server.sandbox.check_fails(&format!("{TRAIN} --name mine"), cause);
    };
    let job = path_of(&server.post("/api/v1/jobs", request("mine")));
    check_reserved("queued job has reserved");
    server.post(&format!("{job}/cancel"), json!(null));
    check_reserved("cancelled job has reserved");

    // A folder that is copied into place asks nobody.
    let [first, mine] = ["first", "mine"].map(|id| server.sandbox.path("data/detectors").join(id));
    std::fs::rename(&first, &mine).unwrap();
    check_error(server.send(&format!("{job}/resume"), &json!({})), 409, "conflict", "exists already");
    std::fs::rename(&mine, &first).unwrap();
    assert_eq!(server.delete(&job).status(), 200);
    assert_eq!(import().status(), 200);

    llm.ledger().delay = Duration::from_secs(3_600);
    let mut command = server.sandbox.command(&format!("{TRAIN} --method uda --name slow"));
    let mut command = command.stderr(Stdio::null()).spawn().unwrap();
    eventually("the command to reach the LLM", || !llm.ledger().requests.is_empty());
    let refused = server.send("/api/v1/jobs", &request("slow"));
    command.kill().unwrap();
    command.wait().unwrap();
    check_error(refused, 409, "conflict", "A command or an import");
    server.sandbox.json(&format!("{TRAIN} --name slow"));

    let launches = std::thread::scope(|scope| {
        let launches = [(); 4].map(|()| scope.spawn(|| server.send("/api/v1/jobs", &request("raced"))));
        launches.map(|launch| launch.join().unwrap())
    });
    let accepted: Vec<_> = launches.into_iter().filter(|launch| launch.status() == 200).collect();
    let [only] = <[_; 1]>::try_from(accepted).unwrap();
    let _worker = server.sandbox.work();
    watch(&server, &path_of(&only.json().unwrap()), 0).until(is_finished);
}

#[test]
fn a_detector_may_be_named_like_any_route() {
    let (server, archive) = server_without_worker(&MockLlm::start());
    let document = server.read("/api/openapi.json");
    let routes = document["paths"].as_object().unwrap().keys();
    let parts =
        routes.filter_map(|route| route.strip_prefix("/api/v1/detectors/")).flat_map(|rest| rest.split('/'));
    let names: BTreeSet<_> = parts.filter(|part| !part.starts_with('{')).collect();
    assert!(names.contains("import"));
    for name in names {
        let path = format!("/api/v1/detectors/{name}");
        assert_eq!(
            server.upload(&format!("/api/v1/detectors/import?name={name}"), archive.clone()).status(),
            200
        );
        assert_eq!(server.read(&format!("{path}/card"))["id"], name);
        assert_eq!(server.get(&format!("{path}/archive")).status(), 200);
        assert_eq!(server.delete(&path).status(), 200, "{name}");
        assert_eq!(server.get(&format!("{path}/card")).status(), 404);
    }
}
