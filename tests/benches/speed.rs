//! A warm check over HTTP, and the server's memory. Run it with `./run bench` on an idle machine.

use std::{
    process::ExitCode,
    time::{Duration, Instant},
};

use serde_json::json;
use wolfcheck_shared::examples::{MIRACLE_CURE, QUIET_HOAX, WIRE_REPORT};
use wolfcheck_tests::{Server, peak_memory_mb};

const WORDS: usize = 500;
const RUNS: usize = 30;
const TIME_TARGET: Duration = Duration::from_secs(1);
const MEMORY_TARGET_MB: u64 = 1500;

/// Every 50th word is the article's number, so that no window is answered from memory.
fn article(number: usize) -> String {
    let words = [WIRE_REPORT, MIRACLE_CURE, QUIET_HOAX].into_iter().flat_map(str::split_whitespace).cycle();
    let numbered = words
        .skip(number)
        .take(WORDS)
        .enumerate()
        .map(|(i, word)| if i % 50 == 49 { number.to_string() } else { word.to_owned() });
    numbered.collect::<Vec<_>>().join(" ")
}

fn main() -> ExitCode {
    // The first start may download the encoder and build its graph.
    drop(Server::start());
    let launch = Instant::now();
    let server = Server::start();
    let start_up = launch.elapsed();

    let time = |number: usize| {
        let (request, start) = (json!({"text": article(number)}), Instant::now());
        server.post("/api/v1/check", request);
        start.elapsed()
    };
    time(RUNS);
    let mut times: Vec<Duration> = (0..RUNS).map(time).collect();
    times.sort();
    let (median, memory) = (times[RUNS / 2], peak_memory_mb(server.process_id()).unwrap());

    let status: serde_json::Value = server.get("/api/v1/status").json().unwrap();
    println!("Provider {}, {} cores", status["provider"], std::thread::available_parallelism().unwrap());
    println!("Start with a warm cache: {start_up:.1?}");
    println!(
        "Check of {WORDS} words: median {median:.0?}, slowest of {RUNS} {:.0?} (target {TIME_TARGET:?})",
        times[RUNS - 1]
    );
    println!("Peak memory: {memory} MB (target {MEMORY_TARGET_MB} MB)");
    if median < TIME_TARGET && memory < MEMORY_TARGET_MB { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
