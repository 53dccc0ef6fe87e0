//! Fine-tuning all of MiniLM on batches of 8 × 256 tokens.

use std::{
    ops::Range,
    process::Stdio,
    thread,
    time::{Duration, Instant},
};

use serde_json::{Value, json};
use wolfcheck_tests::{Sandbox, peak_memory_mb};

use crate::{
    articles::{USUAL_WORDS, article, dataset, seconds_to_check},
    peers::{MINILM, Peers},
    table::{Table, Target::*, median, percentile},
};

const BATCH: usize = 8;
const STEPS_AN_EPOCH: usize = 2;
const TURNS: usize = 3;
const CHECKS: usize = 60;

/// Gives the seconds, and the peak memory in MB.
fn train(sandbox: &Sandbox, epochs: usize) -> (f64, u64) {
    let mut command = sandbox.command(&format!(
        "train --train train.jsonl --encoder {MINILM} --layers 6 --depth full --window-tokens 256 \
         --train-windows 1 --batch-size {BATCH} --warm-epochs {epochs}"
    ));
    command.env("WOLFCHECK_LOG", "warn").stdout(Stdio::null());
    let (start, mut process, mut memory) = (Instant::now(), command.spawn().unwrap(), 0);
    while process.try_wait().unwrap().is_none() {
        memory = peak_memory_mb(process.id()).unwrap_or(memory);
        thread::sleep(Duration::from_millis(20));
    }
    assert!(process.wait().unwrap().success());
    (start.elapsed().as_secs_f64(), memory)
}

pub fn step(table: &mut Table) {
    let sandbox = Sandbox::default();
    sandbox.write("train.jsonl", dataset(BATCH * STEPS_AN_EPOCH));
    // After these, every turn finds the same features and graphs in the cache.
    let [_, (_, memory)] = [1, 3].map(|epochs| train(&sandbox, epochs));
    let mut peers = Peers::start();
    let turn = |_| {
        let theirs = peers.ask(json!({"task": "fine_tune", "steps": 2 * STEPS_AN_EPOCH}));
        // Loading and export cancel out.
        let two_epochs = train(&sandbox, 3).0 - train(&sandbox, 1).0;
        (two_epochs / (2 * STEPS_AN_EPOCH) as f64, theirs["seconds"].as_f64().unwrap())
    };
    let (ours, theirs): (Vec<f64>, Vec<f64>) = (0..TURNS).map(turn).unzip();
    let [ours, theirs] = [ours, theirs].map(median);
    table.row("A full fine-tuning step", ours, " s", Unset);
    table.row("That step against PyTorch's", ours / theirs, "×", AtMost(1.1));
    table.row("Peak memory of fine-tuning", memory as f64, " MB", AtMost(3_000.0));
}

pub fn beside_checks(table: &mut Table) {
    let server = Sandbox::default().spawn_server().signed_in();
    let slow_check = |numbers: Range<usize>| {
        percentile(95, numbers.map(|number| seconds_to_check(&server, &article(number, USUAL_WORDS))))
    };
    let idle = slow_check(0..CHECKS);

    let stored: Value =
        server.upload("/api/v1/datasets?name=rows", dataset(BATCH * STEPS_AN_EPOCH)).json().unwrap();
    let recipe =
        json!({"encoder": MINILM, "layers": 6, "depth": "full", "window_tokens": 256, "warm_epochs": 50});
    let job =
        server.post("/api/v1/jobs", json!({"dataset": stored["id"], "method": "vanilla", "recipe": recipe}));
    let path = format!("/api/v1/jobs/{}", job["id"].as_str().unwrap());
    let state = || server.get(&path).json::<Value>().unwrap()["state"].clone();
    // Long enough to have loaded the model and begun its steps.
    thread::sleep(Duration::from_secs(20));
    assert_eq!(state(), "running");
    let busy = slow_check(CHECKS..2 * CHECKS);
    assert_eq!(state(), "running");
    table.row(
        "A check while training runs, against idle, at the 95th percentile",
        busy / idle,
        "×",
        AtMost(2.0),
    );
}
