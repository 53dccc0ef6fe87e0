//! Invitations, passwords, the audit log, and a session that ends under an open page.

use serde_json::json;
use thirtyfour::Key;
use wolfcheck_tests::{MEMBER, PASSWORD, Sandbox, Server, eventually};

use super::driver::Browser;
use crate::{accounts::Person, jobs::upload, training::dataset};

const NEW_PASSWORD: &str = "another long password";
const BAR: &str = "#sign-in-again";
const BAR_PASSWORD: &str = "#sign-in-again [type=password]";

fn signed_in_at(server: &Server, path: &str) -> Browser {
    let browser = Browser::open(&format!("{}{path}", server.url));
    browser.fill("#username", MEMBER);
    browser.fill("[type=password]", PASSWORD);
    browser.press("[type=password]", Key::Enter);
    browser.wait_for_text("nav", "Team");
    browser
}

/// The member changes their password elsewhere, to the same one.
fn end_session(server: &Server) {
    server.post("/api/v1/member/password", json!({"current_password": PASSWORD, "new_password": PASSWORD}));
}

fn sign_in_again(browser: &Browser) {
    browser.wait_for_text(BAR, "Your session has ended");
    browser.fill(BAR_PASSWORD, PASSWORD);
    browser.press(BAR_PASSWORD, Key::Enter);
    browser.wait_until("the bar to go", || browser.count(BAR) == 0);
}

#[test]
fn an_administrator_invites_revokes_resets_and_reads_the_log() {
    let server = Server::start().signed_in();
    let grace = Person::invited(&server, "grace");
    let browser = signed_in_at(&server, "/team");
    browser.fill("#invitee", "Alan <b>");
    browser.click("Make a link");
    browser.wait_for_text("#invitations .entry", "For Alan <b> made by ada");
    let invitation = browser.text("#invitations .secret");
    browser.click("Reset password");
    browser.click("Yes, reset password");
    browser.wait_for_text("#members .secret", "/sign-in/reset#");
    let reset_link = browser.text("#members .secret");
    assert!(!grace.is_signed_in());

    browser.click("Change your password");
    browser.fill("#current-password", "not the password");
    browser.fill("#new-password", NEW_PASSWORD);
    browser.click("Change password");
    browser.wait_for_text("#account [role=alert]", "not your current password");
    browser.fill("#current-password", PASSWORD);
    browser.click("Change password");
    browser.wait_for_text("#account", "has been changed");
    browser.inspect("accounts-team");

    browser.click("Revoke");
    browser.click("Yes, revoke");
    browser.wait_until("the invitation to go", || browser.count("#invitations :is(.entry, .secret)") == 0);
    assert_eq!(Person::new(&server).join(invitation.split_once('#').unwrap().1, "alan").status(), 422);

    server.post("/api/v1/sign-in", json!({"name": MEMBER, "password": NEW_PASSWORD}));
    for number in 0..50 {
        server.post("/api/v1/tokens", json!({"name": format!("script {number}")}));
    }
    browser.click("Audit log");
    browser.wait_for_text(".audit li", "script 49");
    browser.click("Older");
    browser.wait_for_text(".audit", "Revoked an invitation · Alan <b>");
    browser.inspect("accounts-audit-log");
    browser.choose("Reset a password");
    browser.wait_until("one entry", || browser.count(".audit li") == 1);

    browser.visit(&reset_link);
    browser.fill("#new-password", NEW_PASSWORD);
    browser.inspect("accounts-reset");
    browser.click("Set password");
    browser.wait_for_text("#account", "Signed in as grace");
    browser.wait_for_text("#members", "ada");
    assert_eq!(browser.count("#invitations, #members button, a[href='/team/audit-log']"), 0);
}

#[test]
fn a_session_that_ends_loses_nothing_on_any_team_page() {
    let server = Sandbox::default().with("WOLFCHECK_NO_WORKER", "true").serve().signed_in();
    upload(&server, 0..30);
    let browser = signed_in_at(&server, "/train?method=vanilla");

    // A form is sent.
    browser.fill("#detector-name", "typed-before");
    browser.wait_for_text("#estimate", "Uses all 30 rows");
    end_session(&server);
    browser.click("Launch");
    browser.fill(BAR_PASSWORD, "not the password");
    browser.press(BAR_PASSWORD, Key::Enter);
    browser.wait_for_text(BAR, "do not match");
    assert_eq!(browser.evaluate("document.getElementById('detector-name').value"), "typed-before");
    browser.inspect("accounts-session-ended");
    sign_in_again(&browser);
    browser.wait_for_text("h1", "typed-before");
    let jobs = server.read("/api/v1/jobs")["jobs"].clone();
    assert_eq!(jobs.as_array().unwrap().len(), 1);

    // A job is watched.
    end_session(&server);
    browser.wait_for_text(BAR, "Your session has ended");
    server.post(&format!("/api/v1/jobs/{}/cancel", jobs[0]["id"].as_str().unwrap()), json!(null));
    sign_in_again(&browser);
    browser.wait_for_text("#status", "Resume");

    // A page is opened.
    for page in ["Evaluate", "Reviews", "Fact-checks", "Team", "Datasets", "Detectors"] {
        end_session(&server);
        browser.click(page);
        sign_in_again(&browser);
        browser.wait_for_text("h1", page);
        assert_eq!(browser.count(".problem"), 0, "{page}");
    }

    // A file is downloaded, and one is uploaded.
    browser.download_to(&server.sandbox.path("downloads"));
    browser.wait_until("the detectors", || browser.count("a[download]") > 0);
    end_session(&server);
    browser.click("Export");
    sign_in_again(&browser);
    let downloads = || std::fs::read_dir(server.sandbox.path("downloads")).into_iter().flatten().flatten();
    eventually("the download", || {
        downloads().any(|file| file.path().extension().is_some_and(|end| end == "tar"))
    });

    browser.click("Datasets");
    browser.wait_for_text(".dataset h2", "posts");
    server.sandbox.write("later.csv", dataset(&["fake", "real"], 40..60));
    end_session(&server);
    browser.fill("[type=file]", server.sandbox.path("later.csv").to_str().unwrap());
    sign_in_again(&browser);
    browser.wait_for_text(".dataset h2", "later.csv");

    // What was asked for is not carried out for whoever signs in next.
    browser.click("Team");
    browser.wait_for_text("#members", MEMBER);
    browser.fill("#token-name", "never made");
    end_session(&server);
    browser.click("Make a token");
    browser.click("Stay signed out");
    browser.fill("#username", MEMBER);
    browser.fill("[type=password]", PASSWORD);
    browser.press("[type=password]", Key::Enter);
    browser.wait_for_text("#members", MEMBER);
    assert_eq!(server.read("/api/v1/tokens")["tokens"], json!([]));
}
