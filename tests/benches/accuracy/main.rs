//! The starter and its recipe against their targets. Run it with `./run measure DATA [PART…]`.

mod highlights;
mod int8;
mod table;

use std::{env, os::unix::fs::symlink, path::PathBuf, process::ExitCode};

use serde_json::Value;
use wolfcheck_tests::Sandbox;

use self::table::{Table, Target::*};

const HARDENED: &str = include_str!("../../../backend/starters/hardened.flags");
const NOT_NEWS: &str = include_str!("../../../backend/starters/not-news.jsonl");
const FOLDERS: [&str; 5] = ["politifact", "gossipcop", "more-news", "recovery", "constraint"];
const TONES: [&str; 4] = ["objective", "neutral", "emotional", "sensational"];
const SEEDS: u64 = 5;

type Part = fn(&Sandbox, &mut Table);

const PARTS: [(&str, Part); 6] = [
    ("starter", starter),
    ("politifact", politifact_alone),
    ("left-out", gossip_left_out),
    ("highlights", highlights::removal),
    ("constraint", constraint),
    ("int8", int8::against_fp32),
];

fn main() -> ExitCode {
    // Cargo adds --bench.
    let mut arguments = env::args().skip(1).filter(|argument| argument != "--bench");
    let (data, wanted): (PathBuf, Vec<String>) =
        (arguments.next().unwrap_or_default().into(), arguments.collect());
    let names = PARTS.map(|(name, _)| name);
    if !FOLDERS.iter().all(|folder| data.join(folder).is_dir())
        || !wanted.iter().all(|part| names.contains(&part.as_str()))
    {
        eprintln!(
            "Give a folder that holds {}, and then any of the parts {}",
            FOLDERS.join(", "),
            names.join(", ")
        );
        return ExitCode::from(2);
    }
    // So that the figures do not depend on the machine's rounding.
    let sandbox = Sandbox::default().with("WOLFCHECK_PRECISION", "fp32");
    FOLDERS.iter().for_each(|folder| symlink(data.join(folder), sandbox.path(folder)).unwrap());
    sandbox.write("not-news.jsonl", NOT_NEWS);

    let mut table = Table::start();
    for (name, part) in PARTS {
        if wanted.is_empty() || wanted.iter().any(|part| part == name) {
            part(&sandbox, &mut table);
        }
    }
    if table.is_all_met() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

fn evaluate(sandbox: &Sandbox, detector: &str, files: &[String]) -> Value {
    sandbox.json(&format!("evaluate --detector {detector} --data {}", files.join(" --data ")))
}

fn attacked(stem: &str) -> [String; 4] {
    ['a', 'b', 'c', 'd'].map(|letter| format!("{stem}-{letter}.jsonl"))
}

fn test_of(corpus: &str) -> [String; 1] {
    [format!("{corpus}/test.jsonl")]
}

fn starter(sandbox: &Sandbox, table: &mut Table) {
    let on = |files: &[String]| [evaluate(sandbox, "starter-hardened", files)];
    table.score("PolitiFact", "macro_f1", &on(&test_of("politifact")), Unset);
    table.score("PolitiFact attacked", "macro_f1", &on(&attacked("politifact/test.attack")), AtLeast(0.86));

    let recovery = on(&test_of("recovery"));
    table.score("ReCOVery", "auc", &recovery, AtLeast(0.86));
    table.score("ReCOVery", "calibration_error", &recovery, AtMost(0.07));
    table.score("ReCOVery", "answered", &recovery, AtLeast(0.5));
    table.score("ReCOVery", "right_when_answered", &recovery, AtLeast(0.88));

    table.score("GossipCop", "auc", &on(&test_of("gossipcop")), AtLeast(0.86));
    table.score("GossipCop attacked", "auc", &on(&attacked("gossipcop/attacked")), AtLeast(0.76));
}

fn politifact_alone(sandbox: &Sandbox, table: &mut Table) {
    let rewrites = TONES.map(|tone| format!("--rewrites politifact/train.{tone}.jsonl")).join(" ");
    let by_seed = (0..SEEDS).map(|seed| {
        let name = format!("politifact-{seed}");
        sandbox.json(&format!("train --name {name} --seed {seed} --train politifact/train.jsonl {rewrites} --bag-of-words --consistency 0.02"));
        evaluate(sandbox, &name, &attacked("politifact/test.attack"))
    });
    table.score(
        "PolitiFact attacked, trained on it alone",
        "macro_f1",
        &by_seed.collect::<Vec<_>>(),
        AtLeast(0.90),
    );
}

/// The starter's recipe without any celebrity news, on celebrity news that an LLM has restyled.
fn gossip_left_out(sandbox: &Sandbox, table: &mut Table) {
    sandbox.json(&format!("train --name left-out {HARDENED} --without gossipcop/train.jsonl,celebrity"));
    let report = [evaluate(sandbox, "left-out", &attacked("gossipcop/attacked"))];
    for (figure, target) in [("auc", Unset), ("answered", Unset), ("right_when_answered", AtLeast(0.75))] {
        table.score("GossipCop attacked, left out of training", figure, &report, target);
    }
}

fn constraint(sandbox: &Sandbox, table: &mut Table) {
    sandbox.json("train --name frozen --train constraint/train.jsonl --bag-of-words");
    table.score(
        "Constraint, trained on it",
        "macro_f1",
        &[evaluate(sandbox, "frozen", &test_of("constraint"))],
        AtLeast(0.97),
    );
}
