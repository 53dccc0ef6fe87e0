//! Invitations, and what else ends with a member's rights.

use serde_json::{Value, json};
use wolfcheck_tests::{PASSWORD, Server};

use super::{Person, secret_of};
use crate::{
    api::check_error,
    jobs::{Socket, team_sandbox, upload},
    mock_llm::MockLlm,
};

fn open_invitations(server: &Server) -> Vec<Value> {
    server.read("/api/v1/invitations")["invitations"].as_array().unwrap().clone()
}

pub fn check_invitations_are_listed_and_revoked(server: &Server) {
    let [kept, revoked] = ["", "?name=Alan%20%3Cb%3E"]
        .map(|query| secret_of(server.post(&format!("/api/v1/invitations{query}"), json!(null))));
    let listed = open_invitations(server);
    assert_eq!(listed.len(), 2);
    assert!(!json!(listed).to_string().contains(&kept));
    let alans = listed.iter().find(|each| each["invitee"] == "Alan <b>").unwrap();
    assert_eq!(alans["created_by"], "ada");

    let path = format!("/api/v1/invitations/{}", alans["id"].as_str().unwrap());
    assert_eq!(server.delete(&path).status(), 200);
    check_error(server.delete(&path), 404, "not_found", "no such invitation");
    check_error(Person::new(server).join(&revoked, "alan"), 422, "invalid", "revoked");
    assert_eq!(Person::new(server).join(&kept, "alan").json::<Value>().unwrap()["role"], "member");
    assert!(open_invitations(server).is_empty());
}

pub fn check_links_end_with_their_makers_rights(server: &Server) {
    Person::invited(server, "locked-out");
    for name in ["demoted", "removed"] {
        let (maker, role) = (Person::invited(server, name), format!("/api/v1/members/{name}/role"));
        server.post(&role, json!({"role": "administrator"}));
        let make = |path: &str| secret_of(maker.send(path, json!({"name": "nightly"})).json().unwrap());
        let [invitation, reset, token] =
            ["/api/v1/invitations", "/api/v1/members/locked-out/password-reset", "/api/v1/tokens"].map(make);
        let script = || Person::new(server).get_with_token("/api/v1/invitations", &token);
        assert_eq!(script(), 200);
        server.post("/api/v1/invitations", json!(null));
        let before = open_invitations(server).len();

        if name == "demoted" {
            server.post(&role, json!({"role": "member"}));
            assert_eq!(script(), 403);
            // The links do not come back with the role.
            server.post(&role, json!({"role": "administrator"}));
        } else {
            assert_eq!(server.delete("/api/v1/members/removed").status(), 200);
            assert_eq!(script(), 401);
        }
        assert_eq!(open_invitations(server).len(), before - 1);
        check_error(Person::new(server).join(&invitation, "back again"), 422, "invalid", "link");
        check_error(Person::new(server).finish_reset(&reset, PASSWORD), 422, "invalid", "link");
    }
}

#[test]
fn invitations_are_listed_and_revoked() {
    check_invitations_are_listed_and_revoked(&Server::start().signed_in());
}

#[test]
fn links_and_tokens_end_with_their_makers_rights() {
    check_links_end_with_their_makers_rights(&Server::start().signed_in());
}

#[test]
fn a_websocket_closes_when_its_access_ends() {
    let llm = MockLlm::start();
    let server = team_sandbox(&llm).with("WOLFCHECK_NO_WORKER", "true").serve().signed_in();
    let request = json!({"dataset": upload(&server, 0..30), "method": "vanilla"});
    let job = format!("/api/v1/jobs/{}", server.post("/api/v1/jobs", request)["id"].as_str().unwrap());
    let events = format!("{job}/events");

    let [removed, reset, leaving] =
        ["removed", "reset", "leaving"].map(|name| Person::invited(&server, name));
    let token = secret_of(removed.send("/api/v1/tokens", json!({"name": "nightly"})).json().unwrap());
    let ending = [Socket::open(&server, &events, Some(&token)), reset.watch(&events), leaving.watch(&events)];
    let mut staying = Person::invited(&server, "staying").watch(&events);

    server.delete("/api/v1/members/removed");
    server.post("/api/v1/members/reset/password-reset", json!(null));
    leaving.send("/api/v1/sign-out", json!(null));
    for mut socket in ending {
        let end = std::iter::repeat_with(|| socket.0.read()).find_map(Result::err).unwrap();
        assert!(
            !matches!(end, tungstenite::Error::Io(error) if error.kind() == std::io::ErrorKind::WouldBlock)
        );
    }
    server.post(&format!("{job}/cancel"), json!(null));
    staying.until(|event| event["state"] == "cancelled");
}
