//! A public server with its usual settings, and more checks than it can answer.

use std::{
    sync::atomic::{AtomicUsize, Ordering::Relaxed},
    thread,
    time::{Duration, Instant},
};

use itertools::Itertools;
use serde_json::json;
use wolfcheck_shared::examples::{MIRACLE_CURE, WIRE_REPORT};
use wolfcheck_tests::{Sandbox, Server, Target::*, load::Load};

use super::{Table, percentile};
use crate::public::{post_as, public};

const ARTICLE_WORDS: usize = 500;
const SHORT_WORDS: usize = 50;
const OVERLOAD_SECONDS: f64 = 45.0;
const FLOODING_THREADS: usize = 32;
const FLOOD: Duration = Duration::from_secs(20);
const BETWEEN_CHECKS: Duration = Duration::from_millis(150);

/// Every 25th word is a number that no other text has, so that no window is answered from memory.
fn new_text(words: usize) -> String {
    static NUMBERS: AtomicUsize = AtomicUsize::new(0);
    let all = [WIRE_REPORT, MIRACLE_CURE].into_iter().flat_map(str::split_whitespace).cycle();
    let number = |(place, word): (usize, &str)| {
        if place % 25 == 24 { NUMBERS.fetch_add(1, Relaxed).to_string() } else { word.to_owned() }
    };
    all.take(words).enumerate().map(number).join(" ")
}

fn seconds_to_check(server: &Server, visitor: &str, words: usize) -> f64 {
    let (request, start) = (json!({"text": new_text(words)}), Instant::now());
    post_as(server, visitor, "/api/v1/check", request).error_for_status().unwrap().bytes().unwrap();
    start.elapsed().as_secs_f64()
}

pub fn overload(table: &mut Table) {
    let server = public(Sandbox::default()).spawn_server();
    // Two at once leave no core idle.
    let start = Instant::now();
    thread::scope(|scope| {
        for visitor in ["198.51.100.1", "198.51.100.2"] {
            let server = &server;
            scope.spawn(move || {
                (0..30).map(|_| seconds_to_check(server, visitor, ARTICLE_WORDS)).sum::<f64>()
            });
        }
    });
    let sustainable = 60.0 / start.elapsed().as_secs_f64();
    table.row("The sustainable load, in articles of 500 words", sustainable, " a second", Unset);

    let (mut load, rate) = (Load::on(&server), 2.0 * sustainable);
    load.offer(rate, (0..(rate * OVERLOAD_SECONDS) as usize).map(|_| new_text(ARTICLE_WORDS)));
    let outcome = load.finish();
    table.row("Twice that for 45 s: answers with 200", outcome.answered.len() as f64, "", AtLeast(1.0));
    table.row("… their time at the 95th percentile", percentile(95, outcome.answered), " s", AtMost(3.0));
    table.row("… answers with 429 and `Retry-After`", outcome.refused as f64, "", AtLeast(1.0));
    table.row("… other answers, or none", outcome.others as f64, "", AtMost(0.0));
}

pub fn flood(table: &mut Table) {
    // The rate limit would end the flood before it began.
    let server = &public(Sandbox::default()).with("WOLFCHECK_CLIENT_REQUESTS", "1000000").spawn_server();
    let short_checks = |end: Instant| {
        let times = (0..).take_while(|_| Instant::now() < end).map(|_| {
            thread::sleep(BETWEEN_CHECKS);
            seconds_to_check(server, "192.0.2.1", SHORT_WORDS)
        });
        times.collect_vec()
    };
    let idle = short_checks(Instant::now() + FLOOD / 2);
    let (end, answered) = (Instant::now() + FLOOD, &AtomicUsize::new(0));
    let flooded = thread::scope(|scope| {
        for number in 0..FLOODING_THREADS {
            scope.spawn(move || {
                while Instant::now() < end {
                    let (path, request) = match number % 2 {
                        0 => ("/api/v1/check", json!({"text": new_text(ARTICLE_WORDS)})),
                        _ => ("/api/v1/check/batch", json!({"texts": ([ARTICLE_WORDS; 4].map(new_text))})),
                    };
                    answered.fetch_add(
                        (post_as(server, "192.0.2.2", path, request).status() == 200).into(),
                        Relaxed,
                    );
                }
            });
        }
        short_checks(end)
    });
    let [idle, flooded] =
        [idle, flooded].map(|times| [50, 95].map(|percent| percentile(percent, times.clone())));
    table.row("A check of 50 words on an idle server", 1e3 * idle[0], " ms", Unset);
    table.row("… while another client floods, against that", flooded[0] / idle[0], "×", AtMost(3.0));
    table.row("… the same at the 95th percentiles", flooded[1] / idle[1], "×", Unset);
    table.row("… the flood's requests that were answered", answered.load(Relaxed) as f64, "", AtLeast(1.0));
}
