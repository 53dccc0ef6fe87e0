//! The starter and its recipe against their targets. Run it with `./run measure DATA [PART…]`.

mod fidelity;
mod highlights;
mod int8;
mod starter;
mod table;

use std::{env, os::unix::fs::symlink, path::PathBuf, process::ExitCode};

use serde_json::Value;
use wolfcheck_tests::Sandbox;

use self::table::{Table, Target::*};

const HARDENED: &str = include_str!("../../../backend/starters/hardened.flags");
const NOT_NEWS: &str = include_str!("../../../backend/starters/not-news.jsonl");
const FOLDERS: [&str; 8] = [
    "politifact",
    "gossipcop",
    "more-news",
    "rated-news",
    "recent-news",
    "invented",
    "recovery",
    "constraint",
];

type Part = fn(&Sandbox, &mut Table);

const PARTS: [(&str, Part); 5] = [
    ("starter", starter::shipped),
    ("left-out", starter::left_out),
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
    let sandbox = Sandbox::default();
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

fn constraint(sandbox: &Sandbox, table: &mut Table) {
    sandbox.json("train --name frozen --train constraint/train.jsonl --bag-of-words");
    table.score(
        "Constraint, trained on it",
        "macro_f1",
        &evaluate(sandbox, "frozen", &test_of("constraint")),
        AtLeast(0.97),
    );
}
