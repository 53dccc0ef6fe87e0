//! Time and memory of fine-tuning all of MiniLM on batches of 8 × 256 tokens.

use std::{
    process::ExitCode,
    thread,
    time::{Duration, Instant},
};

use wolfcheck_shared::examples::WIRE_REPORT;
use wolfcheck_tests::{Sandbox, peak_memory_mb};

const STEPS: u32 = 6;
const MEMORY_TARGET_MB: u64 = 3_000;

fn main() -> ExitCode {
    let sandbox = Sandbox::default();
    let row = |number| serde_json::json!({"text": format!("{number} {}", WIRE_REPORT.repeat(3)), "label": if number % 2 == 0 { "fake" } else { "real" }});
    sandbox.write(
        "train.jsonl",
        (0..8 * STEPS).map(|number| row(number).to_string()).collect::<Vec<_>>().join("\n"),
    );
    let train = "train --train train.jsonl --encoder sentence-transformers/all-MiniLM-L6-v2 --layers 6 --depth full \
                 --window-tokens 256 --train-windows 1 --batch-size 8 --warm-epochs 1";

    let (start, mut process, mut memory) = (Instant::now(), sandbox.command(train).spawn().unwrap(), 0);
    while process.try_wait().unwrap().is_none() {
        memory = peak_memory_mb(process.id()).unwrap_or(memory);
        thread::sleep(Duration::from_millis(20));
    }
    println!("{STEPS} steps with loading and export: {:.0?}", start.elapsed());
    println!("Peak memory: {memory} MB (target {MEMORY_TARGET_MB} MB)");
    if process.wait().unwrap().success() && memory < MEMORY_TARGET_MB {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    }
}
