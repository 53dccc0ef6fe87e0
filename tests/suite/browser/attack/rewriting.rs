//! LLM rewrites: sharing them, undoing them, and never running one unasked.

use std::time::Duration;

use serde_json::json;
use wolfcheck_shared::examples::WIRE_REPORT;
use wolfcheck_tests::{Sandbox, eventually};

use super::{Browser, open_attack};
use crate::mock_llm::{MockLlm, saying};

impl Browser {
    /// The disguised text and both cards, once the verdicts are in.
    fn settled_results(&self) -> [String; 3] {
        self.wait_until("both verdicts", || self.count(".contender[aria-busy=false] .outcome") == 2);
        ["#changes .article", "#starter-plain", "#starter-hardened"].map(|selector| self.text(selector))
    }

    /// The rewrite is then the whole of the disguised text.
    fn rewrite(&self, style: &str) -> String {
        let before = self.text("#changes .article");
        self.choose(style);
        self.click("Rewrite");
        self.wait_for_text("#changes", "The rewrite alone");
        self.wait_until("another text", || self.text("#changes .article") != before);
        self.text("#changes .article")
    }
}

#[test]
fn a_copied_link_restores_the_text_its_rewrite_and_the_verdicts_without_the_llm_or_the_log() {
    let llm = MockLlm::start();
    let mut server = llm.attach(Sandbox::default()).with("WOLFCHECK_LOG", "info,request=info").spawn_server();
    let (browser, article) = (open_attack(&server, ""), format!("{WIRE_REPORT}Zebras & “okapis” agreed."));
    browser.paste(&article);
    let rewrite = browser.rewrite("Outlet: The Sun");
    browser.click("Typos");
    browser.click("Shuffle");
    browser.wait_for_query("?typo=25&seed=1&with=text");
    let (results, requests) = (browser.settled_results(), llm.ledger().requests.len());
    assert_ne!(results[0], rewrite);

    browser.devtools(
        "Browser.grantPermissions",
        json!({"permissions": ["clipboardReadWrite", "clipboardSanitizedWrite"]}),
    );
    browser.click("Copy link");
    browser.wait_for_text("#share", "Copied");
    let link = browser.evaluate("navigator.clipboard.readText()").as_str().unwrap().to_owned();
    assert_eq!(browser.evaluate("location.href"), link);
    assert!(browser.text("#share").contains("holds the text itself"));

    browser.visit(&format!("{}/many", server.url));
    browser.visit(&link);
    browser.wait_for_article(&article);
    assert_eq!(browser.settled_results(), results);
    browser.wait_for_text("#rewriter", "came with the link");
    browser.inspect("attack-shared");
    assert_eq!(llm.ledger().requests.len(), requests);
    let log = server.stop().unwrap();
    assert!(log.contains("/api/v1/check") && !log.contains("Zebras"), "{log}");
    assert!(!log.contains(&link.split_once('#').unwrap().1[..40]));
}

#[test]
fn undo_restores_each_step_and_a_failure_changes_nothing() {
    let llm = MockLlm::start();
    let server = llm.attach(Sandbox::default()).serve();
    let browser = open_attack(&server, "");
    browser.paste(WIRE_REPORT);
    browser.wait_for_text("#rewriter", "The text is sent to mock at 127.0.0.1");
    browser.click("Typos");
    let first = browser.rewrite("Outlet: The Sun");
    browser.wait_for_text("#rewriter", "The meaning survived");
    browser.wait_for_ticks(json!({}));
    browser.click("Chatty");

    let is_as_it_was = || {
        browser.wait_for_ticks(json!({"chatty": 100}));
        browser.wait_for_text("#rewriter", "Remove the rewrite");
    };
    llm.ledger().script.push_back((404, json!({"error": {"message": "No such model"}})));
    browser.choose("Outlet: CNN");
    browser.click("Rewrite");
    browser.wait_until("the failure", || browser.count("#rewriter [role=alert]") == 1);
    is_as_it_was();
    llm.ledger().delay = Duration::from_secs(60);
    browser.click("Rewrite");
    browser.click("Cancel");
    is_as_it_was();
    llm.ledger().delay = Duration::ZERO;

    let wild = WIRE_REPORT.trim_end().replace("19 to 11", "900 to 1");
    llm.ledger().script.push_back((200, saying(json!(wild))));
    browser.choose("Your own instruction");
    browser.fill("#instruction", "Make it wild.");
    browser.click("Rewrite");
    browser.wait_for_disguise(&wild);
    browser.wait_for_outcome("starter-hardened", "Meaning changed");

    browser.click("Undo the rewrite");
    is_as_it_was();
    browser.click("Undo");
    browser.wait_for_ticks(json!({}));
    browser.wait_for_disguise(&first);
    for ticks in [json!({"homograph": 25, "typo": 25}), json!({"homograph": 25})] {
        browser.click("Undo");
        browser.wait_for_ticks(ticks);
    }
    assert!(!browser.text("#rewriter").contains("The meaning"));
    assert_eq!(browser.count("#attacks button:disabled"), 1);
}

#[test]
fn the_llm_runs_only_on_a_click_and_its_rewrite_outlasts_another_page() {
    let llm = MockLlm::start();
    let server = llm.attach(Sandbox::default()).serve();
    let browser = open_attack(&server, "?example=wire-report&seed=0");
    browser.click("Rewrite");
    browser.wait_for_text("#rewriter", "The meaning survived");
    browser.click("Many");
    browser.click("Attack");
    browser.wait_for_text("#changes", "The rewrite alone");
    let (results, requests) = (browser.settled_results(), llm.ledger().requests.len());

    browser.click("Miracle cure");
    browser.wait_for_outcome("starter-plain", "No attack");
    browser.click("Wire report");
    browser.wait_until("the same results", || browser.settled_results() == results);
    assert_eq!((llm.ledger().requests.len(), browser.count("#rewriter .waiting")), (requests, 0));
}

#[test]
fn cancelling_a_rewrite_that_hangs_or_leaving_its_page_hangs_up_on_the_llm() {
    let llm = MockLlm::start();
    llm.ledger().delay = Duration::from_secs(3_600);
    let server = llm.attach(Sandbox::default()).serve();
    let browser = open_attack(&server, "");
    browser.paste(WIRE_REPORT);
    for way_out in ["Cancel", "Check"] {
        browser.click("Rewrite");
        eventually("the LLM to be asked", || llm.ledger().at_once == 1);
        browser.click(way_out);
        eventually("the connection to close", || llm.ledger().at_once == 0);
    }
}
