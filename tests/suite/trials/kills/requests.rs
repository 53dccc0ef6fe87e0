//! A server that is killed under a request. What it had confirmed stands, and anything else is whole or absent.

use std::{
    thread,
    time::{Duration, Instant},
};

use rand::RngExt;
use reqwest::blocking::RequestBuilder;
use serde_json::{Value, json};
use wolfcheck_tests::{Sandbox, Server};

use super::Killer;
use crate::training::{THEMES, TINY_ENCODER, dataset};

const LABELS: [&str; 2] = ["fake", "real"];

/// Has a dataset and the detectors `one` and `two`. The first is live, so that the server starts quickly.
pub fn team() -> Server {
    let sandbox = Sandbox::default().with("WOLFCHECK_NO_WORKER", "true");
    TINY_ENCODER.write(&sandbox.path("encoder")).unwrap();
    for (name, rows) in [("one", 0..30), ("two", 30..50)] {
        sandbox.write("train.csv", dataset(&LABELS, rows));
        sandbox.json(&format!("train --encoder encoder --train train.csv --name {name}"));
    }
    let server = sandbox.spawn_server().signed_in();
    server.upload("/api/v1/datasets?name=first", dataset(&LABELS, 0..30)).error_for_status().unwrap();
    promotion(&server, "one").send().unwrap().error_for_status().unwrap();
    server
}

fn post(server: &Server, path: &str) -> RequestBuilder {
    server.client.post(format!("{}{path}", server.url))
}

fn promotion(server: &Server, detector: &str) -> RequestBuilder {
    post(server, "/api/v1/live").json(&json!({"detector": detector, "override_reason": "A trial."}))
}

fn scores(server: &Server, detector: Option<&str>) -> Value {
    server.post("/api/v1/check", json!({"text": THEMES[0], "detector": detector}))["probabilities"].clone()
}

fn timed(request: RequestBuilder) -> Duration {
    let start = Instant::now();
    request.send().unwrap().error_for_status().unwrap();
    start.elapsed()
}

/// Kills the server and starts another. Says whether the request was confirmed first.
fn interrupt(killer: &mut Killer, server: &mut Server, request: RequestBuilder, calm: Duration) -> bool {
    let sent = thread::spawn(move || request.send());
    // Some kills come just after the answer, to try whether it was true.
    thread::sleep(killer.moment_within(calm.mul_f64(1.2)));
    server.stop();
    let answer = sent.join().unwrap().ok();
    killer.kills += usize::from(answer.is_none());
    // Cookies ignore the port, so the session must outlast the kill too.
    let client = server.client.clone();
    *server = server.sandbox.clone().spawn_server();
    server.client = client;
    answer.map(|answer| answer.error_for_status().unwrap()).is_some()
}

/// Of exported detectors, and of datasets.
pub fn imports(killer: &mut Killer) {
    let mut server = team();
    let (archive, rows) =
        (server.get("/api/v1/detectors/two/archive").bytes().unwrap(), dataset(&LABELS, 0..500));
    let import = |server: &Server| post(server, "/api/v1/detectors/import?name=copy").body(archive.clone());
    let upload = |server: &Server| post(server, "/api/v1/datasets?name=copy").body(rows.clone());
    let list = |server: &Server, kind: &str| {
        server.read(&format!("/api/v1/{kind}"))[kind].as_array().unwrap().clone()
    };
    let holdings = |server: &Server| [list(server, "detectors"), list(server, "datasets")];
    let (before, expected) = (holdings(&server), scores(&server, Some("two")));
    let delete = |server: &Server, path: &str| assert_eq!(server.delete(path).status(), 200);

    let check_detector = |server: &Server| {
        assert_eq!(scores(server, Some("copy")), expected);
        delete(server, "/api/v1/detectors/copy");
    };
    let check_dataset = |server: &Server| {
        let path = format!("/api/v1/datasets/{}", list(server, "datasets")[0]["id"].as_str().unwrap());
        // A new mapping reads the file again.
        assert_eq!(server.post(&format!("{path}/mapping"), json!({}))["report"]["rows"], 500);
        delete(server, &path);
    };
    type Kind<'a> = (&'a dyn Fn(&Server) -> RequestBuilder, &'a dyn Fn(&Server));
    let kinds: [Kind; 2] = [(&import, &check_detector), (&upload, &check_dataset)];
    let calm = kinds.map(|(request, check)| {
        let calm = timed(request(&server));
        check(&server);
        calm
    });
    while !killer.is_done() {
        let kind = usize::from(killer.rng.random_ratio(1, 3));
        let (request, check) = kinds[kind];
        let sent = request(&server);
        let is_confirmed = interrupt(killer, &mut server, sent, calm[kind]);
        if holdings(&server) == before {
            assert!(!is_confirmed, "An import was confirmed, and is gone");
            timed(request(&server));
        }
        check(&server);
        assert_eq!(holdings(&server), before);
    }
}

pub fn promotions(killer: &mut Killer) {
    let mut server = team();
    let expected = ["one", "two"].map(|id| (id, scores(&server, Some(id))));
    let rollback = |server: &Server| post(server, "/api/v1/live/rollback");
    let calm = [timed(promotion(&server, "two")), timed(rollback(&server))];
    let history =
        |server: &Server| server.read("/api/v1/promotions")["promotions"].as_array().unwrap().clone();
    let mut live = 0;
    while !killer.is_done() {
        let before = history(&server);
        let request = if live == 0 { promotion(&server, "two") } else { rollback(&server) };
        let is_confirmed = interrupt(killer, &mut server, request, calm[live]);
        let after = history(&server);
        if is_confirmed || after != before {
            // A promotion adds to the history, and a rollback marks its newest entry.
            assert_eq!(
                (&after[0]["detector"], after[0]["rolled_back"].is_null()),
                (&json!("two"), live == 0)
            );
            let older = &before[live..];
            assert!(after.len() >= before.len() && after[1..] == older[..after.len() - 1]);
            live = 1 - live;
        }
        assert_eq!(server.read("/api/v1/live")["detector"], expected[live].0);
        assert_eq!(scores(&server, None), expected[live].1);
        // Few kills would let a promotion through, and then none would meet a rollback.
        if after == before && killer.rng.random() {
            timed(if live == 0 { promotion(&server, "two") } else { rollback(&server) });
            live = 1 - live;
        }
    }
}
