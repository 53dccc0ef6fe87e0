//! What a starter's score does, and does not, depend on.

use std::thread;

use serde_json::{Value, json};
use wolfcheck_shared::examples::{MIRACLE_CURE, WIRE_REPORT};
use wolfcheck_tests::{Sandbox, Server};

const DULL: &str = "The committee met again to discuss the budget. ";

fn check(server: &Server, detector: &str, text: &str) -> Value {
    server.post("/api/v1/check", json!({"text": text, "detector": detector}))
}

fn fake(verdict: &Value) -> f64 {
    verdict["probabilities"]["fake"].as_f64().unwrap()
}

/// A probability near 0 hides how far the score moved.
fn log_odds(verdict: &Value) -> f64 {
    (fake(verdict) / (1.0 - fake(verdict))).ln()
}

#[test]
fn the_starters_tell_a_hoax_from_a_wire_report() {
    let server = Server::start();
    for detector in ["starter-plain", "starter-hardened"] {
        assert_eq!(check(&server, detector, MIRACLE_CURE)["label"], "fake");
        assert_eq!(check(&server, detector, WIRE_REPORT)["label"], "real");
    }
}

#[test]
fn the_end_of_a_long_text_is_read() {
    let server = Server::start();
    for sentences in [32, 120] {
        let [dull, alarming] =
            ["The meeting ended at noon.", "Doctors admit that tap water erases memories."]
                .map(|ending| check(&server, "starter-hardened", &(DULL.repeat(sentences) + ending)));
        assert!((log_odds(&dull) - log_odds(&alarming)).abs() > 0.01, "{dull} {alarming}");
        assert_eq!(alarming["coverage"], 1.0);
    }
}

#[test]
fn past_the_token_limit_coverage_is_stated_and_the_end_still_counts() {
    let server = Sandbox::default().with("WOLFCHECK_MAX_TOKENS", "600").serve();
    let [dull, alarming] = ["It rained.", "Tap water erases memories."]
        .map(|end| check(&server, "starter-plain", &(DULL.repeat(600) + end)));
    assert!((0.05..0.12).contains(&dull["coverage"].as_f64().unwrap()), "{dull}");
    assert_ne!(fake(&dull), fake(&alarming));
    for word in ["a".repeat(50_000), "\u{1F6A8}".repeat(200_000), format!("a{}b", " ".repeat(199_998))] {
        assert!(fake(&check(&server, "starter-hardened", &word)).is_finite());
    }
}

#[test]
fn a_score_is_the_same_alone_in_a_batch_and_under_load() {
    let short = "The mayor opened a new library on Monday.";
    // Each has a server of its own, so that none is answered from memory.
    let alone = check(&Server::start(), "starter-hardened", short);
    let batch = Server::start().post("/api/v1/check/batch", json!({"texts": [DULL.repeat(55), short]}));
    assert_eq!(batch["results"][1], alone);

    let server = &Server::start();
    thread::scope(|scope| {
        for number in 0..4 {
            scope.spawn(move || check(server, "starter-plain", &format!("{number} {WIRE_REPORT}")));
        }
        assert_eq!(check(server, "starter-hardened", short), alone);
    });
}

#[test]
fn text_from_a_pdf_gets_the_verdict_of_the_clean_text() {
    let server = Server::start();
    let clean = "The government's final offer was \"fair\", officials said on Monday.";
    let pasted =
        "The govern\u{AD}ment’s \u{FB01}nal\r\no\u{FB00}er was\u{A0}“fair”, offi-\ncials said on Monday.\n";
    for detector in ["starter-plain", "starter-hardened"] {
        let [pasted, clean] = [pasted, clean].map(|text| check(&server, detector, text));
        assert!(
            ["label", "probabilities", "tampering"].iter().all(|field| pasted[field] == clean[field]),
            "{pasted} {clean}"
        );
    }
}

#[test]
fn homographs_move_only_the_plain_starter() {
    let server = Server::start();
    let attacked = server.post("/api/v1/attack", json!({"text": WIRE_REPORT, "kind": "homograph"}));
    let shift = |detector| {
        let after = check(&server, detector, attacked["text"].as_str().unwrap());
        (
            (log_odds(&after) - log_odds(&check(&server, detector, WIRE_REPORT))).abs(),
            after["tampering"].as_array().unwrap().len(),
        )
    };
    assert!(matches!(shift("starter-plain"), (0.5.., 0)), "{:?}", shift("starter-plain"));
    assert!(matches!(shift("starter-hardened"), (..0.05, 50..)), "{:?}", shift("starter-hardened"));
}
