//! Checks over HTTP.

use serde_json::json;
use wolfcheck_shared::api::{STARTER_HARDENED, STARTER_PLAIN};
use wolfcheck_tests::{Sandbox, Server, peak_memory_mb};

use crate::{
    articles::{USUAL_WORDS, article, seconds_to_check},
    table::{Table, Target::*, median, seconds_of},
};

const TURNS: usize = 5;
const CHECKS: usize = 30;

pub fn latency(table: &mut Table) {
    table.row(
        "Start with a warm cache",
        median((0..3).map(|_| seconds_of(Server::start))),
        " s",
        AtMost(2.0),
    );
    let server = Sandbox::default().spawn_server();
    let with_both = |number| {
        let text = article(number, USUAL_WORDS);
        let check = |detector| server.post("/api/v1/check", json!({"text": text, "detector": detector}));
        1e3 * seconds_of(|| [STARTER_HARDENED, STARTER_PLAIN].map(check))
    };
    let work = format!("A {USUAL_WORDS}-word check with highlights, by both starters");
    table.row(&work, median((0..CHECKS).map(with_both)), " ms", AtMost(350.0));
    let memory = peak_memory_mb(server.process_id()).unwrap() as f64;
    table.row("Peak memory of `serve`, without its worker", memory, " MB", AtMost(500.0));
}

pub fn edits(table: &mut Table) {
    let (server, mut articles) =
        (Sandbox::default().spawn_server(), (0..).map(|number| article(number, 4 * USUAL_WORDS)));
    for (edit, new) in [("a word swapped", " a "), ("a word added", " the same ")] {
        let shares = articles.by_ref().take(TURNS).map(|text| {
            let (opening, rest) = text.split_at(text.floor_char_boundary(text.len() / 4));
            let first = seconds_to_check(&server, &text);
            100.0 * seconds_to_check(&server, &[opening, &rest.replacen(" the ", new, 1)].concat()) / first
        });
        let work =
            format!("Checking 2,000 words again with {edit} a quarter in, as a share of the first time");
        table.row(&work, median(shares), "%", AtMost(20.0));
    }
}
