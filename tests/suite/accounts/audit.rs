//! The audit log.

use itertools::Itertools;
use serde_json::{Value, json};
use wolfcheck_tests::{MEMBER, PASSWORD, Sandbox, Server};

use super::Person;
use crate::{api::mentions, jobs::upload};

const HERE: &str = "from 127.0.0.1";

fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}

/// The actor, action and subject of each entry on the first page, the oldest first.
fn entries(server: &Server) -> Vec<[String; 3]> {
    let page = server.read("/api/v1/audit-log");
    let entries = page["entries"].as_array().unwrap().iter().rev();
    entries.map(|entry| ["actor", "action", "subject"].map(|field| text(&entry[field]).to_owned())).collect()
}

pub fn check_pages_hold_each_entry_once(server: &Server) {
    let names = (0..60).map(|number| format!("script {number}")).collect_vec();
    for name in &names {
        server.post("/api/v1/tokens", json!({"name": name}));
    }
    let first = server.read("/api/v1/audit-log?action=created_token");
    // A new entry does not shift the next page.
    server.post("/api/v1/tokens", json!({"name": "late"}));
    let second =
        server.read(&format!("/api/v1/audit-log?action=created_token&before={}", text(&first["older"])));
    assert_eq!(second["older"], Value::Null);
    let entries = [&first, &second].into_iter().flat_map(|page| page["entries"].as_array().unwrap());
    let subjects = entries.take(60).map(|entry| text(&entry["subject"])).collect_vec();
    assert_eq!(subjects, names.iter().rev().map(String::as_str).collect_vec());
    assert_eq!(server.get("/api/v1/audit-log?action=nonsense").status(), 400);
}

#[test]
fn the_log_is_read_in_pages() {
    check_pages_hold_each_entry_once(&Server::start().signed_in());
}

#[test]
fn sign_ins_and_changes_of_rights_are_logged_and_survive_a_backup() {
    let mut server = Server::start().signed_in();
    let grace = Person::invited(&server, "grace");
    // The second is someone who typed their password as their name.
    for (name, password) in [("Grace", "not the password"), (PASSWORD, ""), ("grace", PASSWORD)] {
        grace.sign_in(name, password);
    }
    assert_eq!(server.delete("/api/v1/members/ada").status(), 409);
    server.post("/api/v1/members/grace/role", json!({"role": "administrator"}));
    server.delete("/api/v1/members/grace");
    grace.sign_in("grace", PASSWORD);
    let expected = [
        [MEMBER, "joined", "as the first administrator"],
        [MEMBER, "invited", ""],
        ["grace", "joined", "invited by ada"],
        ["grace", "failed_sign_in", HERE],
        ["", "failed_sign_in", HERE],
        ["grace", "signed_in", HERE],
        [MEMBER, "changed_role", "grace, to administrator"],
        [MEMBER, "removed_member", "grace"],
        ["grace", "failed_sign_in", HERE],
    ];
    assert_eq!(entries(&server), expected);

    server.sandbox.json("backup team.tar");
    server.stop();
    assert!(!mentions(&server.sandbox.path("data"), PASSWORD));
    let restored = Sandbox::default();
    restored.json(&format!("restore {}", server.sandbox.path("team.tar").display()));
    let after = entries(&restored.serve().signed_in());
    assert_eq!(after[..expected.len()], expected);
    assert_eq!(after[expected.len()][1], "restored_backup");
}

#[test]
fn deletions_are_logged_from_the_web_and_the_command_line() {
    let sandbox = Sandbox::default().with("WOLFCHECK_NO_WORKER", "true");
    let server = sandbox.with("WOLFCHECK_FACT_CHECK_ENCODER", "no such encoder").serve().signed_in();
    let delete = |path: String| assert_eq!(server.delete(&format!("/api/v1/{path}")).status(), 200, "{path}");

    let dataset = upload(&server, 0..30);
    let job = server.post("/api/v1/jobs", json!({"dataset": dataset, "method": "vanilla", "name": "ours"}));
    server.post(&format!("/api/v1/jobs/{}/cancel", text(&job["id"])), json!(null));
    delete(format!("jobs/{}", text(&job["id"])));
    delete(format!("datasets/{}", text(&dataset)));

    let archive = server.get("/api/v1/detectors/starter-plain/archive").bytes().unwrap();
    assert_eq!(server.upload("/api/v1/detectors/import?name=copy", archive.to_vec()).status(), 200);
    delete("detectors/copy".to_owned());

    server
        .post("/api/v1/fact-checks", json!({"id": "moon", "claim": "The moon was sold.", "rating": "False"}));
    server.post("/api/v1/fact-checks/withdraw", json!({"id": "moon"}));
    let file = "{\"claim\": \"Rain is illegal.\", \"rating\": \"False\"}\n";
    let import: Value = server.upload("/api/v1/fact-checks/sources?name=ours.jsonl", file).json().unwrap();
    server.sandbox.json(&format!("fact-checks remove {}", text(&import["source"]["id"])));

    let expected = [
        [MEMBER, "deleted_job", "ours"],
        [MEMBER, "deleted_dataset", "posts"],
        [MEMBER, "deleted_detector", "copy"],
        [MEMBER, "deleted_fact_checks", "moon"],
        ["command line", "deleted_fact_checks", "ours.jsonl"],
    ];
    let logged = entries(&server).split_off(1);
    assert_eq!(logged.len(), expected.len(), "{logged:?}");
    for (entry, expected) in logged.iter().zip(expected) {
        assert!(entry.iter().zip(expected).all(|(field, words)| field.contains(words)), "{entry:?}");
    }
}
