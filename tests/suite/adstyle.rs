//! AdStyle from the command line, against a stand-in LLM.

use std::{collections::HashSet, time::Duration};

use serde_json::{Value, json};
use wolfcheck_tests::Sandbox;

use crate::{
    api::mentions,
    mock_llm::{KEY, MockLlm, saying},
    training,
};

const TRAIN: &str = "train --method adstyle --train train.csv --rounds 2 --candidates 3 --probe 4 --select 2 --rewrite-rows 6";

pub fn start() -> (MockLlm, Sandbox) {
    let llm = MockLlm::start();
    let sandbox = llm.attach(training::sandbox(&["fake", "real"]));
    (llm, sandbox)
}

pub fn requests_with(llm: &MockLlm, words: &str) -> Vec<Value> {
    llm.ledger().requests.iter().filter(|request| request.to_string().contains(words)).cloned().collect()
}

#[test]
fn each_round_proposes_scores_and_selects_and_nothing_is_bought_twice() {
    let (llm, sandbox) = start();
    llm.ledger().delay = Duration::from_millis(10);
    let estimate = sandbox.json(&format!("{TRAIN} --estimate"));
    let run = sandbox.json(&format!("{TRAIN} --llm-concurrency 2"));
    assert_eq!(run["rounds"].as_array().unwrap().len(), 2);
    for round in run["rounds"].as_array().unwrap() {
        let candidates = round["candidates"].as_array().unwrap();
        assert_eq!(
            (candidates.len(), candidates.iter().filter(|candidate| candidate["selected"] == true).count()),
            (3, 2)
        );
        assert_eq!(round["rewrites_used"], 12);
        for candidate in candidates {
            let [auc, confusion, adversarialness] =
                ["auc", "confusion", "adversarialness"].map(|name| candidate[name].as_f64().unwrap());
            assert_eq!(
                (confusion, adversarialness, &candidate["coherency"]),
                ((auc - 0.5).abs(), 1.0 - 1.8 * confusion, &json!(1.0))
            );
            assert!(candidate["prompt"].as_str().unwrap().starts_with("Write it <b>like</b> a "));
        }
    }

    // A proposal sees the four tones, the prompts chosen so far, and this round's earlier proposals.
    let shown = requests_with(&llm, "inventing")
        .into_iter()
        .map(|request| request["messages"][1]["content"].as_str().unwrap().matches("Score:").count());
    assert!(shown.eq([4, 5, 6, 6, 7, 8]));
    let bought = llm.ledger().requests.len();
    assert_eq!((json!(bought), llm.ledger().most_at_once), (estimate["llm_calls"].clone(), 2));
    assert_eq!(sandbox.json(TRAIN), run);
    assert_eq!(llm.ledger().requests.len(), bought);
    assert!(!mentions(&sandbox.path("data"), KEY));
}

#[test]
fn a_run_that_its_budget_stopped_ends_as_an_unbroken_one_does() {
    for depth in ["head", "full"] {
        let train = format!("{TRAIN} --depth {depth}");
        let (_other_llm, unbroken) = start();
        let expected = unbroken.json(&train);

        let (llm, sandbox) = start();
        sandbox.check_fails(&format!("{train} --token-budget 5000"), "budget of 5,000 tokens is spent");
        assert_eq!(sandbox.json(&train)["rounds"], expected["rounds"]);
        let requests = &llm.ledger().requests;
        assert_eq!(requests.iter().map(Value::to_string).collect::<HashSet<_>>().len(), requests.len());
    }
}

#[test]
fn the_warm_start_uses_a_datasets_own_rewrites() {
    let (llm, sandbox) = start();
    sandbox.write("loud.csv", training::dataset(&["fake", "real"], 0..30).replace("zany", "ZANY!"));
    let run = sandbox.json("train --method adstyle --train train.csv --rewrites loud.csv --rounds 0");
    assert_eq!(run["warm_start"]["rewrites_used"], 24);
    assert_eq!((requests_with(&llm, "sounds").len(), llm.ledger().requests.len()), (0, 6));
}

#[test]
fn a_servers_quirks_and_passing_faults_are_got_round() {
    let (llm, sandbox) = start();
    let error = |status, code: Value, message| (status, json!({"error": {"code": code, "message": message}}));
    llm.ledger().script.extend([
        error(400, json!("unsupported_parameter"), "Use 'max_completion_tokens', not 'max_tokens'"),
        error(400, json!("unsupported_value"), "'temperature' does not support 0"),
        error(429, Value::Null, "Slow down"),
        error(503, json!(503), "Busy"),
        error(400, json!(400), "The request exceeds the available context size"),
        (200, saying(Value::Null)),
        (200, json!({"choices": [{"message": {"content": "zany wiz"}, "finish_reason": "length"}]})),
    ]);
    let run = sandbox.json(&format!("{TRAIN} --llm-concurrency 1 --name mine"));
    assert_eq!(
        (&run["warm_start"]["rewrites_used"], &run["warm_start"]["rewrites_dropped"]),
        (&json!(21), &json!(3))
    );
    let last = llm.ledger().requests.last().unwrap().clone();
    assert!(
        last["max_completion_tokens"].is_u64()
            && last.get("max_tokens").is_none()
            && last.get("temperature").is_none()
    );
    assert_eq!(sandbox.json("detectors mine")["training"]["settings"]["llm_ignored_temperature"], true);
}

#[test]
fn lasting_faults_are_named_without_the_key() {
    let (llm, sandbox) = start();
    for (status, message, cause) in [
        (429, "insufficient_quota", "quota is used up"),
        (401, KEY, "WOLFCHECK_LLM_KEY"),
        (404, KEY, "404 Not Found: [key]"),
    ] {
        llm.ledger().script.push_back((status, json!({"error": {"message": message}})));
        let said = String::from_utf8(sandbox.run(&format!("{TRAIN} --llm-concurrency 1")).stderr).unwrap();
        assert!(said.contains(cause) && !said.contains(KEY), "{said}");
    }
    llm.ledger().script.extend(vec![(200, saying(json!("I won't restyle this piece."))); 100]);
    sandbox.check_fails(TRAIN, "None of the rewrites was usable");
    sandbox.check_fails("train --method adstyle --train train.csv --candidates 2 --select 3", "from 1 to 2");
}

#[test]
fn evaluate_restyles_and_counts_what_it_left_out() {
    let (llm, sandbox) = start();
    sandbox.json("train --train train.csv --name mine");
    llm.ledger().script.push_back((200, saying(json!("Ninety wizards"))));
    let scores = sandbox.json("evaluate --detector mine --data test.csv --restyle enquirer");
    assert_eq!(
        (&scores["rows"], &scores["left_out"], requests_with(&llm, "National Enquirer").len()),
        (&json!(11), &json!(1), 12)
    );
}

#[test]
fn an_ablation_changes_what_the_llm_sees() {
    for (trajectory, seen, unseen) in
        [("classes", "Score: high", "Score: 0."), ("none", "Invent an", "Score:")]
    {
        let (llm, sandbox) = start();
        sandbox.json(&format!("{TRAIN} --trajectory {trajectory}"));
        assert!(
            !requests_with(&llm, seen).is_empty() && requests_with(&llm, unseen).is_empty(),
            "{trajectory}"
        );
    }
}

#[test]
fn an_unseen_probe_set_is_apart_from_the_rewritten_rows_and_recall_buys_nothing() {
    let (llm, sandbox) = start();
    let train = format!("{TRAIN} --unseen-probe");
    let run = sandbox.json(&train);
    let bought = llm.ledger().requests.len();
    assert_eq!(json!(bought), sandbox.json(&format!("{train} --estimate"))["llm_calls"]);
    assert_eq!(requests_with(&llm, "sounds neutral.\"").len(), 6 + 4);
    assert_ne!(sandbox.json(&format!("{train} --recall"))["rounds"][0]["loss"], run["rounds"][0]["loss"]);
    sandbox.check_fails(&train.replace("--probe 4", "--probe 13"), "at most half");
}

#[test]
fn only_the_shortlist_is_scored_in_full_and_chosen_from() {
    let (llm, sandbox) = start();
    let train = "train --method adstyle --train train.csv --rounds 1 --candidates 6 --probe 20 --select 1";
    let run = sandbox.json(&format!("{train} --shortlist 2"));
    let candidates = run["rounds"][0]["candidates"].as_array().unwrap();
    let (kept, dropped): (Vec<_>, Vec<_>) = candidates.iter().partition(|each| each["coherency"].is_f64());
    assert_eq!((kept.len(), kept.iter().filter(|each| each["selected"] == true).count()), (2, 1));
    assert_eq!((dropped.len(), requests_with(&llm, "Yes or No").len()), (4, 2 * 20));
    assert!(dropped.iter().all(|each| each["reason"].as_str().unwrap().starts_with("Dropped after 4 probe")));
    let bought = llm.ledger().requests.len();
    assert_eq!(json!(bought), sandbox.json(&format!("{train} --shortlist 2 --estimate"))["llm_calls"]);
    sandbox.check_fails(&format!("{train} --shortlist 7"), "The shortlist must be from 1 to 6");
}
