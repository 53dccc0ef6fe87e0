//! Who may do what.

mod audit;
mod invitations;
mod passwords;
mod person;

use reqwest::{Method, blocking::Client};
use serde_json::{Value, json};
use wolfcheck_tests::{Cluster, MEMBER, PASSWORD, Sandbox, Server};

pub use self::person::{Person, secret_of};
use crate::api::{check_error, mentions};

const PUBLIC: &[&str] = &[
    "",
    "health",
    "healthz",
    "readyz",
    "metrics",
    "predict",
    "info",
    "gallery",
    "status",
    "detectors",
    "check",
    "check/batch",
    "attack",
    "neighbours",
    "rewrite",
    "search",
    "swaps",
    "extract/url",
    "extract/file",
    "extract/list",
    "extract/sheet",
    "workbook",
    "fact-checks/status",
    "fact-checks/match",
    "fact-checks/match/batch",
    "fact-checks/google",
    "claims",
    "disputes",
    "sign-in",
    "accounts",
    "accounts/password",
];

#[test]
fn every_other_route_needs_a_sign_in_and_refuses_other_origins() {
    let server = Server::start().signed_in();
    let (document, stranger): (Value, _) = (server.get("/api/openapi.json").json().unwrap(), Client::new());
    let routes = document["paths"].as_object().unwrap().iter();
    let guarded: Vec<_> = routes
        .filter(|(path, _)| !PUBLIC.contains(&path.trim_start_matches("/api/v1").trim_start_matches('/')))
        .collect();
    assert!(guarded.iter().any(|(path, _)| path.ends_with("/events")));
    for (path, methods) in guarded {
        for method in
            methods.as_object().unwrap().keys().map(|method| method.to_uppercase().parse::<Method>().unwrap())
        {
            let url = format!("{}{}", server.url, path.replace("{id}", "1"));
            check_error(stranger.request(method.clone(), &url).send().unwrap(), 401, "signed_out", "Sign in");
            check_error(
                stranger.request(method.clone(), &url).bearer_auth("wolf_0").send().unwrap(),
                401,
                "signed_out",
                "token",
            );
            for origin in ["http://127.0.0.1:1", "null"] {
                check_error(
                    server.client.request(method.clone(), &url).header("origin", origin).send().unwrap(),
                    403,
                    "foreign_origin",
                    "another site",
                );
            }
        }
    }
}

#[test]
fn a_link_makes_one_account_and_signing_out_ends_the_session() {
    let mut server = Server::start();
    let join = |secret: &str, name, password| {
        server.send("/api/v1/accounts", &json!({"invitation": secret, "name": name, "password": password}))
    };
    let set_up = server.set_up_secret.clone().unwrap();
    check_error(join("guess", "ada", PASSWORD), 422, "invalid", "link");
    check_error(join(&set_up, "ada", "short"), 422, "invalid", "10 to");
    let cookie = join(&set_up, " Ada", PASSWORD).headers()["set-cookie"].to_str().unwrap().to_owned();
    assert!(cookie.contains("HttpOnly") && cookie.contains("SameSite=Strict"));
    check_error(join(&set_up, "eve", PASSWORD), 422, "invalid", "has been used");

    let invitation = server.post("/api/v1/invitations", json!(null))["secret"].as_str().unwrap().to_owned();
    check_error(join(&invitation, "ADA", PASSWORD), 409, "conflict", "taken");
    let cookie = join(&invitation, "grace", PASSWORD).headers()["set-cookie"]
        .to_str()
        .unwrap()
        .split(';')
        .next()
        .unwrap()
        .to_owned();
    server.post("/api/v1/sign-out", json!(null));
    assert_eq!(
        Client::new()
            .get(format!("{}/api/v1/jobs", server.url))
            .header("cookie", cookie)
            .send()
            .unwrap()
            .status(),
        401
    );
    for name in [MEMBER, "nobody"] {
        check_error(
            server.send("/api/v1/sign-in", &json!({"name": name, "password": "not the password"})),
            401,
            "wrong_password",
            "do not match",
        );
    }

    server.stop();
    assert!(!mentions(&server.sandbox.path("data"), PASSWORD));
    let again = server.sandbox.clone().serve();
    assert_eq!(again.set_up_secret, None);
    assert_eq!(again.signed_in().get("/api/v1/jobs").status(), 200);
}

#[test]
fn a_token_works_until_it_is_revoked() {
    let server = Server::start().signed_in();
    let secret =
        server.post("/api/v1/tokens", json!({"name": "nightly"}))["secret"].as_str().unwrap().to_owned();
    let status = || {
        Client::new().get(format!("{}/api/v1/jobs", server.url)).bearer_auth(&secret).send().unwrap().status()
    };
    assert_eq!(status(), 200);
    assert!(!mentions(&server.sandbox.path("data"), &secret));
    let id =
        server.get("/api/v1/tokens").json::<Value>().unwrap()["tokens"][0]["id"].as_str().unwrap().to_owned();
    server.post(&format!("/api/v1/tokens/{id}/revoke"), json!(null));
    assert_eq!(status(), 401);
}

#[test]
fn a_member_cannot_do_what_is_for_administrators_until_made_one() {
    let server = Server::start().signed_in();
    // A promotion waits for the gate, which can outlast the default timeout on a busy machine.
    let grace = Client::builder().cookie_store(true).timeout(None).build().unwrap();
    let ask = |method: &str, path: &str| {
        grace.request(method.to_uppercase().parse().unwrap(), format!("{}{path}", server.url))
    };
    let invitation = &server.post("/api/v1/invitations", json!(null))["secret"];
    let account = json!({"invitation": invitation, "name": "grace/h", "password": PASSWORD});
    assert_eq!(
        ask("post", "/api/v1/accounts").json(&account).send().unwrap().json::<Value>().unwrap()["role"],
        "member"
    );

    let (document, mut refused) = (server.read("/api/openapi.json"), Vec::new());
    for (path, methods) in
        document["paths"].as_object().unwrap().iter().filter(|(path, _)| !path.ends_with("sign-out"))
    {
        for (method, operation) in methods.as_object().unwrap() {
            let is_refused = ask(method, &path.replace("{id}", "1")).send().unwrap().status() == 403;
            assert_eq!(is_refused, operation.to_string().contains("For administrators"), "{method} {path}");
            refused.extend(is_refused.then_some(path));
        }
    }
    for path in ["live", "invitations", "members/{name}/password-reset", "audit-log", "datasets/{id}"] {
        assert!(refused.contains(&&format!("/api/v1/{path}")), "{path}");
    }

    check_error(server.delete("/api/v1/members/ada"), 409, "conflict", "needs an administrator");
    server.post("/api/v1/members/grace%2Fh/role", json!({"role": "administrator"}));
    assert_eq!(
        ask("post", "/api/v1/live")
            .json(&json!({"detector": "starter-plain", "override_reason": "A test."}))
            .send()
            .unwrap()
            .status(),
        200
    );
    server.post("/api/v1/live/rollback", json!(null));
    assert_eq!(server.delete("/api/v1/members/grace%2Fh").status(), 200);
    assert_eq!(ask("get", "/api/v1/jobs").send().unwrap().status(), 401);
    assert_eq!(ask("post", "/api/v1/sign-in").json(&account).send().unwrap().status(), 401);
    let promotion = &server.read("/api/v1/promotions")["promotions"][0];
    assert_eq!([&promotion["member"], &promotion["rolled_back_by"]], ["grace/h", "ada"]);
    // The gate is slow, so the audit log's own tests leave promotions to this one.
    for (action, actor) in [("promoted", "grace/h"), ("rolled_back", "ada")] {
        let entry = &server.read(&format!("/api/v1/audit-log?action={action}"))["entries"][0];
        assert!(entry["actor"] == actor && entry["subject"].as_str().unwrap().starts_with("starter-plain"));
    }
}

#[test]
fn invitations_passwords_and_the_audit_log_work_on_postgresql() {
    let cluster = Cluster::start();
    let server = cluster.attach(Sandbox::default()).serve().signed_in();
    invitations::check_invitations_are_listed_and_revoked(&server);
    invitations::check_links_end_with_their_makers_rights(&server);
    passwords::check_a_change_ends_other_sessions(&server);
    passwords::check_a_reset_link_works_once(&server);
    audit::check_pages_hold_each_entry_once(&server);
}
