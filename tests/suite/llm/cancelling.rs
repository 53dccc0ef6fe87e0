//! An LLM that hangs. A wait that is not cancelled lasts longer than `eventually` does.

use std::{
    process::Command,
    sync::atomic::{AtomicBool, Ordering::Relaxed},
    thread,
    time::Duration,
};

use serde_json::json;
use wolfcheck_llm::embedded::Embedded;
use wolfcheck_shared::chat::{Llm, LlmError};
use wolfcheck_tests::{Sandbox, eventually};

use super::{ask, is_last, request};
use crate::mock_llm::{MockLlm, saying};

const FOR_EVER: Duration = Duration::from_secs(3_600);
const ARTICLE: &str = "Twelve zebras were hurt.";

#[test]
fn rewrites_that_hang_block_nobody_else_and_end_with_their_sockets() {
    let llm = MockLlm::start();
    let server = llm.attach(Sandbox::default()).serve();
    let is_served = || ask(&server, ARTICLE, "Be loud.").until(is_last).pop().unwrap()["type"] == "done";
    // Before the first byte, within the stream, and while the rewrite is judged.
    let ways: [fn(&MockLlm); 3] = [
        |llm| llm.ledger().delay = FOR_EVER,
        |llm| llm.ledger().stalls = true,
        |llm| {
            llm.ledger().stalls = true;
            llm.ledger().rule = Some(|request| {
                (request["stream"] == true).then(|| (200, saying(json!("Twelve zebras were badly hurt."))))
            });
        },
    ];
    for (hang, requests) in ways.into_iter().zip([4, 4, 8]) {
        llm.ledger().requests.clear();
        hang(&llm);
        let sockets = [(); 4].map(|()| ask(&server, ARTICLE, "Be loud."));
        eventually("four to hang", || {
            let ledger = llm.ledger();
            (ledger.requests.len(), ledger.at_once) == (requests, 4)
        });
        let mut ledger = llm.ledger();
        (ledger.delay, ledger.stalls, ledger.rule) = (Duration::ZERO, false, None);
        drop(ledger);
        assert!(is_served());
        drop(sockets);
        eventually("the connections to close", || llm.ledger().at_once == 0);
    }
}

#[test]
fn a_request_is_cancelled_while_it_backs_off_or_waits_for_its_turn() {
    let llm = MockLlm::start();
    let client = llm.client();
    llm.ledger().omits_retry_after = true;
    llm.ledger().rule = Some(|_| Some((429, json!({}))));
    let is_answered = || {
        let ledger = llm.ledger();
        !ledger.requests.is_empty() && ledger.at_once == 0
    };
    assert!(matches!(client.complete_unless(&is_answered, &request("A"), None), Err(LlmError::Cancelled)));
    assert_eq!(llm.ledger().requests.len(), 1);

    llm.ledger().delay = FOR_EVER;
    let is_over = AtomicBool::new(false);
    thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| {
                client.complete_unless(&|| is_over.load(Relaxed), &request("A"), None).unwrap_err()
            });
        }
        eventually("every turn to be taken", || llm.ledger().at_once == 4);
        let mut polls = 0..2;
        let fifth = client.complete(&request("B"), Some(&mut |_| polls.next().is_some()));
        is_over.store(true, Relaxed);
        assert!(matches!(fifth, Err(LlmError::Cancelled)));
    });
    eventually("the connections to close", || llm.ledger().at_once == 0);
    assert_eq!(llm.ledger().requests.len(), 5);
}

#[test]
fn a_server_that_stays_silent_is_given_up_without_another_try() {
    let llm = MockLlm::start();
    llm.ledger().delay = FOR_EVER;
    let outcome = llm.client().sped_up(600).complete(&request("A"), None);
    assert!(
        matches!(&outcome, Err(LlmError::Unavailable(cause)) if cause.contains("sent nothing")),
        "{outcome:?}"
    );
    eventually("the connection to close", || llm.ledger().at_once == 0);
    assert!(llm.ledger().requests.len() <= 1);
}

#[test]
fn a_request_to_an_embedded_llm_that_reads_nothing_is_cancelled() {
    let llm = Embedded::new("stuck", 1, || {
        let mut sleep = Command::new("sleep");
        sleep.arg("3600");
        Ok(sleep)
    });
    // It is more than a pipe holds.
    let long = request(&"Zebras. ".repeat(20_000));
    for _ in 0..2 {
        assert!(matches!(llm.complete_unless(&|| true, &long, None), Err(LlmError::Cancelled)));
    }
}
