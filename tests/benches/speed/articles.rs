//! Texts to time.

use std::{env, fs, path::PathBuf};

use serde_json::{Value, json};
use wolfcheck_shared::examples::{MIRACLE_CURE, QUIET_HOAX, WIRE_REPORT};
use wolfcheck_tests::Server;

use crate::table::seconds_of;

pub const USUAL_WORDS: usize = 500;

/// Every 50th word is a number of its own, so that no window is answered from memory.
pub fn article(number: usize, words: usize) -> String {
    let all = [WIRE_REPORT, MIRACLE_CURE, QUIET_HOAX].into_iter().flat_map(str::split_whitespace).cycle();
    let numbered = all.skip(number * 37 % 1_000).take(words).enumerate().map(|(place, word)| {
        if place % 50 == 49 { (100 * number + place / 50).to_string() } else { word.to_owned() }
    });
    numbered.collect::<Vec<_>>().join(" ")
}

/// The folder of real data, as for `./run measure`, if `BENCH_DATA` names one.
pub fn data_folder() -> Option<PathBuf> {
    env::var_os("BENCH_DATA").map(PathBuf::from)
}

/// Real articles, cut to `words`. Unlike invented ones, they land near a threshold as often as a user's do.
pub fn news(count: usize, words: usize) -> Option<Vec<String>> {
    let file = fs::read_to_string(data_folder()?.join("recovery/test.jsonl")).unwrap();
    let long = file.lines().filter_map(|line| {
        let row: Value = serde_json::from_str(line).unwrap();
        let opening: Vec<_> = row["text"].as_str()?.split_whitespace().take(words).collect();
        (opening.len() == words).then(|| opening.join(" "))
    });
    let long: Vec<_> = long.collect();
    Some((0..count).map(|place| long[place * long.len() / count].clone()).collect())
}

pub fn dataset(rows: usize) -> String {
    let row = |number: usize| {
        format!("{}\n", json!({"text": article(number, 300), "label": (["fake", "real"][number % 2])}))
    };
    (0..rows).map(row).collect()
}

/// With the default detector, and highlights.
pub fn seconds_to_check(server: &Server, text: &str) -> f64 {
    seconds_of(|| server.post("/api/v1/check", json!({"text": text})))
}
