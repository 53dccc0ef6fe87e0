//! The Storage page.

use thirtyfour::Key;
use wolfcheck_tests::{MEMBER, PASSWORD, Sandbox};

use super::driver::Browser;
use crate::{jobs::upload, storage::age};

#[test]
fn an_administrator_sees_what_takes_the_space_and_frees_it() {
    let server = Sandbox::default().with("WOLFCHECK_NO_WORKER", "true").serve().signed_in();
    upload(&server, 0..400);
    let draft = server.sandbox.path("data/detectors/.tmpDraft");
    std::fs::create_dir_all(&draft).unwrap();
    std::fs::write(draft.join("weights.safetensors"), vec![1; 2_500_000]).unwrap();
    age(&draft, 2);

    let browser = Browser::open(&format!("{}/storage", server.url));
    browser.fill("#username", MEMBER);
    browser.fill("[type=password]", PASSWORD);
    browser.press("[type=password]", Key::Enter);
    browser.wait_for_text("#leftovers button", "Clear");
    browser.press("#datasets summary", Key::Enter);
    browser.press("#datasets button", Key::Enter);
    browser.wait_for_text("#datasets", "This cannot be undone");
    browser.screenshot("storage");
    browser.resize(375, "dark");
    browser.screenshot("storage-phone");

    browser.click("Yes, delete");
    browser.wait_for_text("#datasets strong", "0 B");
    browser.wait_for_text("#datasets", "Freed");
    assert_eq!(server.read("/api/v1/datasets")["datasets"], serde_json::json!([]));
    browser.press("#leftovers button", Key::Enter);
    browser.wait_for_text("#leftovers", "Freed");
    assert!(!draft.exists());
}
