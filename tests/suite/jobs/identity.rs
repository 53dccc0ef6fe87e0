//! A run goes on only from checkpoints that were made of the same inputs.

use std::fs;

use serde_json::json;
use wolfcheck_models::doctor::Generated;
use wolfcheck_tests::Sandbox;

use super::{is_finished, launch, path_of, team_sandbox, upload, watch};
use crate::{
    mock_llm::MockLlm,
    training::{THEMES, TINY_ENCODER},
};

const TRAIN: &str = "train --method adstyle --encoder encoder --layers 2 --train train.csv --rounds 1 \
    --candidates 3 --probe 4 --select 2 --rewrite-rows 6 --judge llm";
const OTHER_ENCODER: Generated = Generated { layers: 4, ..TINY_ENCODER };

/// `text` gives the label away, and `other` does not.
fn write_rows(sandbox: &Sandbox, suffix: &str) {
    let row = |id: usize| {
        let [telling, other] = [id % 2, id / 2 % 2].map(|theme| THEMES[theme]);
        format!("{id},{telling} {id}{suffix},{other} {id},{}\n", ["fake,real", "real,fake"][id % 2])
    };
    sandbox.write(
        "train.csv",
        format!("id,text,other,label,opposite\n{}", (0..30).map(row).collect::<String>()),
    );
}

#[test]
fn a_command_that_stopped_goes_on_only_with_the_same_inputs() {
    let (llm, other_llm) = (MockLlm::start(), MockLlm::start());
    let [sandbox, fresh] = [(); 2].map(|()| team_sandbox(&llm));
    [&sandbox, &fresh].into_iter().for_each(|sandbox| write_rows(sandbox, ""));
    // Each try buys a reply or more, until the warm start has all that it needs.
    let runs = || fs::read_dir(sandbox.path("data/files/checkpoints")).map_or(0, Iterator::count);
    let starts_anew = |sandbox: &Sandbox, flags: &str| {
        let before = runs();
        (0..16).any(|_| {
            sandbox.check_fails(&format!("{TRAIN} {flags} --token-budget 1"), "budget");
            runs() > before
        })
    };
    assert!(starts_anew(&sandbox, ""));
    sandbox.check_fails(&format!("{TRAIN} --name mine --text-column text --token-budget 0"), "budget");
    assert_eq!(runs(), 1);

    let other = format!("{TRAIN} --text-column other");
    let (resumed, expected) = (sandbox.json(&other), fresh.json(&other));
    for part in ["warm_start", "rounds", "results"] {
        assert_eq!(resumed[part], expected[part], "{part}");
    }

    for flags in ["--label-column opposite", "--deceptive real", "--seed 1"] {
        assert!(starts_anew(&sandbox, flags), "{flags}");
    }
    assert!(starts_anew(&other_llm.attach(sandbox.clone()), ""));
    OTHER_ENCODER.write(&sandbox.path("encoder")).unwrap();
    assert!(starts_anew(&sandbox, ""));
    write_rows(&sandbox, " again");
    assert!(starts_anew(&sandbox, ""));
}

#[test]
fn a_job_whose_encoder_was_replaced_starts_over() {
    let llm = MockLlm::start();
    let server = team_sandbox(&llm).serve().signed_in();
    let job = launch(&server, "head", Some(1));
    let (mut socket, mut budget) = (watch(&server, &job, 0), 1);
    while socket.until(|event| event["state"] == "paused").iter().all(|event| event["type"] != "round") {
        budget += server.read(&job)["tokens_spent"].as_u64().unwrap();
        server.post(&format!("{job}/resume"), json!({"token_budget": budget}));
    }
    OTHER_ENCODER.write(&server.sandbox.path("encoder")).unwrap();
    server.post(&format!("{job}/resume"), json!({"no_budget": true}));
    let events = socket.until(is_finished);
    assert!(json!(events).to_string().contains("starts over"));
    assert_eq!(events.iter().find(|event| event["type"] == "round").unwrap()["round"]["number"], 0);
}

#[test]
fn a_job_keeps_the_mapping_of_its_launch() {
    let llm = MockLlm::start();
    let server = team_sandbox(&llm).with("WOLFCHECK_NO_WORKER", "true").serve().signed_in();
    let dataset = upload(&server, 0..30);
    let request =
        json!({"dataset": dataset, "method": "vanilla", "name": "mine", "recipe": {"encoder": "encoder"}});
    let job = path_of(&server.post("/api/v1/jobs", request));
    let mapping = json!({"rename": {"fake": "hoax"}});
    server.post(&format!("/api/v1/datasets/{}/mapping", dataset.as_str().unwrap()), mapping);
    let _worker = server.sandbox.work();
    watch(&server, &job, 0).until(is_finished);
    assert_eq!(server.read("/api/v1/detectors/mine/card")["labels"], json!(["fake", "real"]));
}

#[test]
fn a_study_whose_rewrites_are_read_by_another_column_trains_again() {
    let llm = MockLlm::start();
    let sandbox = team_sandbox(&llm);
    let rows = |ids: std::ops::Range<usize>| -> String {
        ids.map(|id| format!("{id},{0} {id},{0} {id},{1}\n", THEMES[id % 2], ["fake", "real"][id % 2]))
            .collect()
    };
    sandbox.write("train.csv", format!("id,text,other,label\n{}", rows(0..30)));
    sandbox.write("test.csv", format!("id,text,other,label\n{}", rows(30..36)));
    let rewrites: String =
        (0..30).map(|id| format!("{id},{} {id} today,{} {id}\n", THEMES[id % 2], THEMES[2])).collect();
    sandbox.write("rewrites.csv", format!("id,text,other\n{rewrites}"));
    let method =
        "[[encoder]]\nname = 'Tiny'\nmethod = 'sheepdog'\nrecipe = {encoder = 'encoder', rounds = 1}";
    let files = "train = 'train.csv'\ntest = 'test.csv'\nrewrites = ['rewrites.csv']";
    sandbox.write("study.toml", format!("{files}\nattacks = []\n{method}"));
    let trained = ["text", "text", "other"].map(|column| {
        sandbox.json(&format!("study study.toml --text-column {column}"));
        fs::read_dir(sandbox.path("data/studies"))
            .unwrap()
            .flatten()
            .filter(|entry| entry.path().is_dir())
            .count()
    });
    assert_eq!(trained, [1, 1, 2]);
}
