//! Jobs through the queue, and what becomes of their detectors.

mod identity;
mod library;
mod lists;
mod names;
mod outages;

use std::{
    collections::HashSet,
    fs,
    io::ErrorKind,
    net::TcpStream,
    process::{Command, Stdio},
    sync::atomic::{AtomicBool, Ordering::Relaxed},
    thread,
    time::Duration,
};

use serde_json::{Value, json};
use tungstenite::{WebSocket, client::IntoClientRequest};
use wolfcheck_tests::{Sandbox, Server};

use crate::{
    api::check_error,
    mock_llm::MockLlm,
    training::{THEMES, TINY_ENCODER, dataset},
};

pub struct Socket(pub WebSocket<TcpStream>);

impl Socket {
    pub fn open(server: &Server, path: &str, token: Option<&str>) -> Self {
        let mut request =
            format!("{}{path}", server.url.replace("http", "ws")).into_client_request().unwrap();
        if let Some(token) = token {
            request.headers_mut().insert("authorization", format!("Bearer {token}").parse().unwrap());
        }
        let stream = TcpStream::connect(server.url.trim_start_matches("http://")).unwrap();
        stream.set_read_timeout(Some(Duration::from_secs(300))).unwrap();
        Self(tungstenite::client(request, stream).unwrap().0)
    }

    pub fn message(&mut self) -> Value {
        loop {
            match self.0.read() {
                // A read with a timeout is not started again after a signal, such as that of a child's end.
                Err(tungstenite::Error::Io(error)) if error.kind() == ErrorKind::Interrupted => {}
                message => return serde_json::from_str(message.unwrap().to_text().unwrap()).unwrap(),
            }
        }
    }

    /// The messages up to and with the first that is `is_last`.
    pub fn until(&mut self, is_last: impl Fn(&Value) -> bool) -> Vec<Value> {
        let mut messages: Vec<Value> = Vec::new();
        while !messages.last().is_some_and(&is_last) {
            messages.push(self.message());
            assert_ne!(messages.last().unwrap()["state"], "failed", "{:?}", messages.last());
        }
        messages
    }
}

/// Its library is the whole sandbox, and holds a tiny `encoder`.
pub fn team_sandbox(llm: &MockLlm) -> Sandbox {
    let sandbox = llm.attach(Sandbox::default());
    TINY_ENCODER.write(&sandbox.path("encoder")).unwrap();
    let library = sandbox.path("");
    sandbox.with("WOLFCHECK_STUDY_LIBRARY", library.to_str().unwrap())
}

pub fn upload(server: &Server, rows: std::ops::Range<usize>) -> Value {
    server.upload("/api/v1/datasets?name=posts", dataset(&["fake", "real"], rows)).json::<Value>().unwrap()["id"].clone()
}

pub fn launch(server: &Server, depth: &str, token_budget: Option<u64>) -> String {
    let recipe = json!({"encoder": "encoder", "depth": depth, "rounds": 3, "candidates": 3, "probe": 4, "select": 2, "rewrite_rows": 6, "judge": "llm"});
    let job = server.post(
        "/api/v1/jobs",
        json!({"dataset": upload(server, 0..30), "recipe": recipe, "token_budget": token_budget}),
    );
    format!("/api/v1/jobs/{}", job["id"].as_str().unwrap())
}

pub fn watch(server: &Server, job: &str, after: usize) -> Socket {
    let token = server.post("/api/v1/tokens", json!({"name": "watcher"}));
    Socket::open(server, &format!("{job}/events?after={after}"), token["secret"].as_str())
}

pub fn path_of(job: &Value) -> String {
    format!("/api/v1/jobs/{}", job["id"].as_str().unwrap())
}

pub fn is_finished(event: &Value) -> bool {
    event["state"] == "finished"
}

pub fn rounds(events: &[Value]) -> Vec<Value> {
    let mut rounds: Vec<Value> =
        events.iter().filter(|event| event["type"] == "round").map(|event| event["round"].clone()).collect();
    rounds.dedup();
    rounds
}

pub fn kill_worker(server: &Server) {
    let threads = fs::read_dir(format!("/proc/{}/task", server.process_id())).unwrap();
    let children: String =
        threads.filter_map(|thread| fs::read_to_string(thread.ok()?.path().join("children")).ok()).collect();
    assert!(Command::new("sh").args(["-c", "kill -9 $0", children.trim()]).status().unwrap().success());
}

#[test]
fn a_job_survives_the_death_of_its_worker_and_of_the_server() {
    let llm = MockLlm::start();
    // In a process of its own, since the tests of one process share the generator that dropout draws from.
    let calm = team_sandbox(&llm).spawn_server().signed_in();
    let expected = rounds(&watch(&calm, &launch(&calm, "top", None), 0).until(is_finished));
    let needed = std::mem::take(&mut llm.ledger().requests).len();
    drop(calm);

    llm.ledger().delay = Duration::from_millis(120);
    let mut server = team_sandbox(&llm).spawn_server().signed_in();
    let job = launch(&server, "top", None);
    let mut events =
        watch(&server, &job, 0).until(|event| event["type"] == "candidate" && event["round"] == 1);
    kill_worker(&server);
    events.extend(
        watch(&server, &job, events.len()).until(|event| event["type"] == "candidate" && event["round"] == 2),
    );
    server.stop();
    let server = server.sandbox.clone().spawn_server().signed_in();
    events.extend(watch(&server, &job, events.len()).until(is_finished));

    assert_eq!(expected.len(), 4);
    assert_eq!(rounds(&events), expected);
    assert_eq!(events, watch(&server, &job, 0).until(is_finished));
    assert!(events.iter().map(|event| event["number"].as_u64().unwrap()).eq(1..=events.len() as u64));
    assert_eq!(
        events
            .iter()
            .filter(|event| event["message"].as_str().is_some_and(|said| said.contains("last checkpoint")))
            .count(),
        2
    );
    // Only what was in flight at a kill is asked for again.
    assert!(llm.ledger().requests.len() <= needed + 2 * 4);
}

#[test]
fn a_second_worker_leaves_a_running_job_alone() {
    let llm = MockLlm::start();
    // The job must outlast the time after which a silent worker counts as dead.
    llm.ledger().delay = Duration::from_millis(300);
    let server = team_sandbox(&llm).serve().signed_in();
    let mut second =
        server.sandbox.command("worker --until-input-closes").stdin(Stdio::piped()).spawn().unwrap();
    let events = watch(&server, &launch(&server, "head", None), 0).until(is_finished);
    assert_eq!(events.iter().filter(|event| event["state"] == "running").count(), 1);
    assert!(second.wait().unwrap().success());
}

#[test]
fn jobs_queue_pause_cancel_and_resume() {
    let llm = MockLlm::start();
    llm.ledger().delay = Duration::from_millis(100);
    let server = team_sandbox(&llm).serve().signed_in();
    let (first, second) = (launch(&server, "head", Some(1_000)), launch(&server, "head", Some(1)));
    let paused = watch(&server, &first, 0).until(|event| event["state"] == "paused");
    assert!(paused.last().unwrap()["message"].as_str().unwrap().contains("budget of 1,000 tokens"));
    check_error(
        server.send(&format!("{first}/resume"), &json!({"token_budget": 1_000})),
        422,
        "invalid",
        "larger budget",
    );
    watch(&server, &second, 0).until(|event| event["state"] == "paused");

    check_error(server.send(&format!("{first}/resume"), &json!({})), 422, "invalid", "larger budget");
    server.post(&format!("{first}/resume"), json!({"token_budget": 1_000_000}));
    let mut socket = watch(&server, &first, paused.len());
    socket.until(|event| event["type"] == "round");
    assert_eq!(server.post(&format!("{first}/cancel"), json!(null))["state"], "cancelled");
    socket.until(|event| event["state"] == "cancelled");
    assert_eq!(server.post(&format!("{first}/resume"), json!({}))["request"]["token_budget"], 1_000_000);
    assert_eq!(socket.until(is_finished)[0]["state"], "queued");
    check_error(server.send(&format!("{first}/cancel"), &json!(null)), 409, "conflict", "finished");
    let requests = llm.ledger().requests.clone();
    assert_eq!(requests.iter().map(Value::to_string).collect::<HashSet<_>>().len(), requests.len());

    let lifted = server.post(&format!("{second}/resume"), json!({"no_budget": true}));
    assert_eq!(lifted["request"]["token_budget"], Value::Null);

    let refused = |job| server.send("/api/v1/jobs", &job);
    check_error(refused(json!({"dataset": "none"})), 404, "not_found", "dataset");
    check_error(refused(json!({"dataset": upload(&server, 0..3)})), 422, "invalid", "two different texts");
    check_error(refused(json!({"dataset": "none", "recipe": {"probe": 1}})), 422, "invalid", "probe set");
    check_error(
        refused(json!({"dataset": "none", "name": "starter-plain"})),
        409,
        "conflict",
        "exists already",
    );
}

#[test]
fn a_detector_is_compared_promoted_exported_imported_and_rolled_back() {
    let llm = MockLlm::start();
    let server = team_sandbox(&llm).serve().signed_in();
    let saved = watch(&server, &launch(&server, "full", None), 0)
        .until(|event| event["type"] == "saved")
        .pop()
        .unwrap();
    let id = saved["detector"].as_str().unwrap();
    let comparison =
        server.post("/api/v1/comparisons", json!({"detector": id, "dataset": upload(&server, 26..36)}));
    assert_eq!(
        [&comparison["rows"], &comparison["seen_in_training"], &comparison["candidate"]["auc"]],
        [&json!(6), &json!(4), &json!(1.0)]
    );

    let check = |server: &Server, detector: Option<&str>| {
        server.post("/api/v1/check", json!({"text": THEMES[0], "detector": detector}))
    };
    let promote = || server.post("/api/v1/live", json!({"detector": id, "override_reason": "A test."}));
    let is_done = AtomicBool::new(false);
    let answers = thread::scope(|scope| {
        let visitor = scope.spawn(|| {
            std::iter::repeat_with(|| check(&server, None))
                .take(5_000)
                .take_while(|_| !is_done.load(Relaxed))
                .count()
        });
        for _ in 0..3 {
            assert_eq!(promote(), json!({"detector": id, "previous": "starter-hardened"}));
            assert_eq!(check(&server, None)["detector"], id);
            server.post("/api/v1/live/rollback", json!(null));
            assert_eq!(check(&server, None)["detector"], "starter-hardened");
        }
        is_done.store(true, Relaxed);
        visitor.join().unwrap()
    });
    assert!(answers > 0);
    check_error(server.send("/api/v1/live/rollback", &json!(null)), 409, "conflict", "no promotion");
    promote();
    assert_eq!(server.sandbox.json("check encoder/config.json")["detector"], id);

    let archive = server.get(&format!("/api/v1/detectors/{id}/archive")).bytes().unwrap().to_vec();
    assert!(String::from_utf8_lossy(&archive).contains("onnx/model.onnx"));
    let elsewhere = Server::start().signed_in();
    let import = |bytes: &[u8]| elsewhere.upload("/api/v1/detectors/import?name=copy", bytes);
    check_error(import(b"not an archive"), 422, "invalid", "not an exported");
    assert_eq!(import(&archive[..archive.len() / 4]).status(), 422);
    assert_eq!(import(&archive).status(), 200);
    check_error(import(&archive), 409, "conflict", "exists already");
    assert_eq!(check(&elsewhere, Some("copy"))["probabilities"], check(&server, Some(id))["probabilities"]);
}

#[test]
fn a_job_trains_by_the_method_that_it_names() {
    let llm = MockLlm::start();
    let server = team_sandbox(&llm).serve().signed_in();
    let dataset = upload(&server, 0..30);
    for (method, rounds) in [("vanilla", 0), ("sheepdog", 2)] {
        let request = json!({"dataset": dataset, "method": method, "name": method, "recipe": {"encoder": server.sandbox.path("encoder"), "rounds": 1}});
        let rows = &server.post("/api/v1/jobs/estimate", request.clone())["rows"];
        assert_eq!([&rows["total"], &rows["validation"]], [30, if rounds == 0 { 0 } else { 6 }]);
        let job = server.post("/api/v1/jobs", request);
        let events =
            watch(&server, &format!("/api/v1/jobs/{}", job["id"].as_str().unwrap()), 0).until(is_finished);
        assert_eq!(events.iter().filter(|event| event["type"] == "round").count(), rounds);
        assert_eq!(server.sandbox.json(&format!("detectors {method}"))["training"]["method"], method);
    }
}
