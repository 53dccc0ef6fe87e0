//! Changing a password, and resetting one.

use serde_json::json;
use wolfcheck_tests::{MEMBER, PASSWORD, Sandbox, Server};

use super::{Person, secret_of};
use crate::api::{check_error, mentions};

const NEW_PASSWORD: &str = "another long password";

pub fn check_a_change_ends_other_sessions(server: &Server) {
    let (here, elsewhere) = (Person::invited(server, "grace"), Person::new(server));
    assert_eq!(elsewhere.sign_in("grace", PASSWORD), 200);
    let token = secret_of(here.send("/api/v1/tokens", json!({"name": "nightly"})).json().unwrap());
    let change = |current: &str, new: &str| {
        here.send("/api/v1/member/password", json!({"current_password": current, "new_password": new}))
    };
    check_error(change("not the password", NEW_PASSWORD), 422, "invalid", "current password");
    check_error(change(PASSWORD, "short"), 422, "invalid", "10 to");
    assert!(elsewhere.is_signed_in());

    let copied_cookie = here.cookie();
    assert_eq!(change(PASSWORD, NEW_PASSWORD).status(), 200);
    assert!(here.is_signed_in() && !elsewhere.is_signed_in());
    assert_ne!(here.cookie(), copied_cookie);
    assert_eq!([PASSWORD, NEW_PASSWORD].map(|password| elsewhere.sign_in("grace", password)), [401, 200]);
    assert_eq!(Person::new(server).get_with_token("/api/v1/member", &token), 200);
}

pub fn check_a_reset_link_works_once(server: &Server) {
    let (old, new) = (Person::invited(server, "mary"), Person::new(server));
    let reset = |name: &str| server.send(&format!("/api/v1/members/{name}/password-reset"), &json!(null));
    check_error(reset(MEMBER), 409, "conflict", "your own");
    check_error(reset("nobody"), 404, "not_found", "no such member");

    let [replaced, secret] = [(); 2].map(|()| secret_of(reset("mary").json().unwrap()));
    assert!(!old.is_signed_in());
    assert_eq!([PASSWORD, ""].map(|password| new.sign_in("mary", password)), [401, 401]);
    check_error(new.finish_reset(&replaced, NEW_PASSWORD), 422, "invalid", "link");
    check_error(new.finish_reset(&secret, "short"), 422, "invalid", "10 to");
    assert_eq!(new.finish_reset(&secret, NEW_PASSWORD).status(), 200);
    assert!(new.is_signed_in());
    check_error(new.finish_reset(&secret, PASSWORD), 422, "invalid", "link");
    assert_eq!(old.sign_in("mary", NEW_PASSWORD), 200);

    let too_late = secret_of(reset("mary").json().unwrap());
    server.delete("/api/v1/members/mary");
    check_error(new.finish_reset(&too_late, PASSWORD), 422, "invalid", "link");
    check_error(reset("mary"), 404, "not_found", "no such member");
}

#[test]
fn changing_a_password_ends_the_other_sessions() {
    check_a_change_ends_other_sessions(&Server::start().signed_in());
}

#[test]
fn an_administrator_resets_a_password_with_a_link_that_works_once() {
    check_a_reset_link_works_once(&Server::start().signed_in());
}

#[test]
fn the_command_line_lets_the_only_administrator_back_in_and_no_secret_is_logged() {
    let empty = Sandbox::default();
    empty.check_fails("reset-password ada", "no account here");
    assert!(!empty.path("data").exists());

    let mut server = Sandbox::default().spawn_server().signed_in();
    server.sandbox.check_fails("reset-password adam", "The members are: ada");
    let secret = secret_of(server.sandbox.json("reset-password Ada"));
    assert_eq!(server.get("/api/v1/member").status(), 401);
    server.post("/api/v1/accounts/password", json!({"secret": secret, "new_password": NEW_PASSWORD}));
    let entry = &server.read("/api/v1/audit-log?action=reset_password")["entries"][0];
    assert!(entry["actor"].as_str().unwrap().contains("command line") && entry["subject"] == MEMBER);

    let log = server.stop().unwrap();
    for secret in [secret.as_str(), NEW_PASSWORD] {
        assert!(!log.contains(secret) && !mentions(&server.sandbox.path("data"), secret));
    }
}
