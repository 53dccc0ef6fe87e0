//! AdStyle from the command line, against a stand-in LLM.

use std::{
    collections::HashSet,
    future,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
    time::Duration,
};

use axum::{Json, Router, routing::post};
use serde_json::{Value, json};
use tokio::runtime::Runtime;
use wolfcheck_tests::Sandbox;

use crate::{
    api::mentions,
    mock_llm::{KEY, MockLlm, saying, serve},
    training,
};

const TRAIN: &str = "train --method adstyle --train train.csv --rounds 2 --candidates 3 --probe 4 --select 2 --rewrite-rows 6";
/// The paper's preset, cut down to the tiny encoder.
const PAPER: &str = "--preset paper --layers 2 --window-tokens 32";

pub fn start() -> (MockLlm, Sandbox) {
    let llm = MockLlm::start();
    let sandbox = llm.attach(training::sandbox(&["fake", "real"]));
    // The sandbox has a cache of its own, into which the NLI model must not be downloaded.
    (llm, sandbox.with("WOLFCHECK_HUB_URL", "nowhere").with("WOLFCHECK_JUDGE", "llm"))
}

pub fn requests_with(llm: &MockLlm, words: &str) -> Vec<Value> {
    llm.ledger().requests.iter().filter(|request| request.to_string().contains(words)).cloned().collect()
}

#[test]
fn the_papers_round_proposes_scores_and_selects_and_nothing_is_bought_twice() {
    let ((llm, sandbox), train) = (start(), format!("{TRAIN} {PAPER}"));
    llm.ledger().delay = Duration::from_millis(10);
    let estimate = sandbox.json(&format!("{train} --estimate"));
    let run = sandbox.json(&format!("{train} --llm-concurrency 2"));
    assert_eq!(run["warm_start"]["rewrites_used"], 4 * 6);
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
    assert_eq!(sandbox.json(&train), run);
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
        sandbox.check_fails(&format!("{train} --token-budget 4000"), "budget of 4,000 tokens is spent");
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
    // Of 30 rows, 6 validate and 8 probe.
    assert_eq!(run["warm_start"]["rewrites_used"], 16);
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
    let run = sandbox.json(&format!("{TRAIN} --procedure paper --llm-concurrency 1 --name mine"));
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
        sandbox.json(&format!("{TRAIN} --procedure paper --trajectory {trajectory}"));
        assert!(
            !requests_with(&llm, seen).is_empty() && requests_with(&llm, unseen).is_empty(),
            "{trajectory}"
        );
    }
}

#[test]
fn a_targeted_round_screens_its_proposals_and_gives_each_row_one_prompt() {
    let (llm, sandbox) = start();
    let train = "train --method adstyle --train train.csv --rounds 1 --candidates 6 --probe 8 --select 2";
    let run = sandbox.json(train);
    let (round, bought) = (&run["rounds"][0], llm.ledger().requests.len());
    assert_eq!(json!(bought), sandbox.json(&format!("{train} --estimate"))["llm_calls"]);
    // Of 30 rows, 6 validate and 8 probe.
    assert_eq!(
        [&run["warm_start"]["rewrites_used"], &round["rewrites_used"], &round["proposals"]],
        [0, 16, 6]
    );
    assert!(round["selection_tokens"].as_u64() > Some(0));

    let candidates = round["candidates"].as_array().unwrap();
    let is_dropped = |each: &&Value| each["reason"].as_str().unwrap().starts_with("Dropped after 4 probe");
    let (dropped, kept): (Vec<_>, Vec<_>) = candidates.iter().partition(is_dropped);
    let rewrites_by = |each: &&Value| {
        let prompt = each["prompt"].as_str().unwrap();
        requests_with(&llm, prompt).iter().filter(|request| request.to_string().contains("restyle")).count()
    };
    assert_eq!(dropped.iter().map(rewrites_by).collect::<Vec<_>>(), [4; 3]);
    assert_eq!(kept.iter().map(rewrites_by).sum::<usize>(), 3 * 8 + 16);
    assert_eq!(kept.iter().filter(|each| each["selected"] == true).count(), 2);

    // Each proposal starts from another style.
    let ideas = requests_with(&llm, "inventing").into_iter().map(|request| {
        request["messages"][1]["content"].as_str().unwrap().rsplit("\n\n").next().unwrap().to_owned()
    });
    assert_eq!(ideas.collect::<HashSet<_>>().len(), 6);

    // Lending changes the fit, and buys nothing.
    assert_ne!(sandbox.json(&format!("{train} --lent-weight 0"))["rounds"][0]["loss"], round["loss"]);
    assert_eq!(llm.ledger().requests.len(), bought);
    sandbox.check_fails(&format!("{train} --shortlist 7"), "The shortlist must be from 2 to 6");
}

#[test]
fn the_proposer_is_told_which_prompt_failed_and_why() {
    let (llm, sandbox) = start();
    let train = "train --method adstyle --train train.csv --rounds 1 --candidates 2 --probe 4 --select 1";
    // The attacked validation rows come first, and then the first tone's probe texts.
    llm.ledger().script.extend(vec![(200, saying(json!("I won't restyle this piece."))); 6 + 4]);
    sandbox.json(&format!("{train} --llm-concurrency 1"));
    assert_eq!(requests_with(&llm, "professional.\\nFailed: The LLM refused.").len(), 2);
}

#[test]
fn a_run_without_a_usable_rewrite_fails_early_and_shows_the_replies() {
    for method in ["adstyle", "sheepdog", "uda"] {
        let (llm, sandbox) = start();
        sandbox.write("train.csv", training::dataset(&["fake", "real"], 0..300));
        llm.ledger().script.extend(vec![(200, saying(json!("I won't restyle this piece."))); 1_000]);
        let train = format!("train --method {method} --train train.csv --candidates 2 --probe 4 --name mine");
        sandbox.check_fails(&train, "None of the rewrites was usable");
        llm.ledger().requests.clear();
        sandbox.check_fails(&train, "\n“I won't restyle this piece.” (The LLM refused.)");
        sandbox.check_fails("detectors mine", "mine");
        // There are 60 rows to validate and over 200 to rewrite.
        assert!(llm.ledger().requests.len() < 200, "{method}");
    }
}

#[test]
fn the_llm_judges_meaning_if_the_nli_model_cannot_be_had() {
    let (llm, sandbox) = start();
    sandbox.with("HF_HUB_CACHE", "cache/hub").with("WOLFCHECK_JUDGE", "nli").json(TRAIN);
    assert_eq!(requests_with(&llm, "Yes or No").len(), 2 * 3 * 4);
}

#[test]
#[ignore = "needs the model cross-encoder/nli-MiniLM2-L6-H768"]
fn the_nli_model_judges_meaning_without_the_llm() {
    let llm = MockLlm::start();
    let sandbox = llm.attach(Sandbox::default());
    training::TINY_ENCODER.write(&sandbox.path("encoder")).unwrap();
    sandbox.write("train.csv", training::dataset(&["fake", "real"], 0..30));
    let run = sandbox.json(&format!("{TRAIN} --encoder encoder"));
    assert!(run["rounds"][0]["candidates"][0]["coherency"].as_f64() > Some(0.5), "{run}");
    assert!(requests_with(&llm, "Yes or No").is_empty());
}

const LOUD: &str = "wow what a shocking scandal and a jaw dropping bombshell of an uproar";
const SOBER: &str = "officials confirmed the figures during their routine quarterly meeting";

/// Proposes loud and sober prompts in turn, and gives a text the style that it is asked for.
fn restyling_llm() -> Router {
    let proposals = Arc::new(AtomicUsize::new(0));
    let answer = move |Json(request): Json<Value>| {
        let [system, user] = [0, 1].map(|index| request["messages"][index]["content"].as_str().unwrap());
        let content = if system.contains("inventing") {
            let number = proposals.fetch_add(1, Relaxed);
            format!("Make it {}, in way {number}.", ["loud", "sober"][number % 2])
        } else if system.contains("Yes or No") {
            "Yes".to_owned()
        } else {
            let (text, instruction) = user.rsplit_once("\n\n").unwrap();
            let is_loud = ["loud", "tabloid", "sensational"].iter().any(|word| instruction.contains(word));
            format!("{}{} too", text.replace(LOUD, "").replace(SOBER, ""), if is_loud { LOUD } else { SOBER })
        };
        future::ready(Json(saying(json!(content))))
    };
    Router::new().route("/v1/chat/completions", post(answer))
}

#[test]
fn a_detector_that_went_by_style_learns_to_go_by_content() {
    let ((_unused, sandbox), runtime) = (start(), Runtime::new().unwrap());
    let sandbox = sandbox.with("WOLFCHECK_LLM_URL", &format!("{}/v1", serve(&runtime, restyling_llm())));
    let row = |number: usize| match number % 2 {
        0 => format!("zany wizard {number} {LOUD},fake\n"),
        _ => format!("state rate {number} {SOBER},real\n"),
    };
    sandbox.write("train.csv", format!("text,label\n{}", (0..60).map(row).collect::<String>()));
    let run = sandbox
        .json("train --method adstyle --train train.csv --rounds 1 --candidates 4 --probe 6 --select 2");

    let (before, after) = (&run["warm_start"], &run["rounds"][0]);
    let chosen = after["candidates"].as_array().unwrap().iter().filter(|each| each["selected"] == true);
    let is_loud = chosen.map(|each| each["prompt"].as_str().unwrap().contains("loud"));
    assert_eq!(is_loud.collect::<HashSet<_>>().len(), 2, "{after}");
    assert!(before["attacked_auc"].as_f64().unwrap() < 0.5, "{before}");
    assert!(after["attacked_auc"].as_f64() > Some(0.9) && after["clean_auc"].as_f64() > Some(0.9), "{after}");
    assert_eq!(run["kept_round"], 1);
}
