//! Stored replies that are unusable are asked for again, and no others.

use serde_json::{Value, json};
use wolfcheck_tests::Sandbox;

use crate::{
    adstyle::start,
    mock_llm::{MockLlm, saying},
};

const EVALUATE: &str = "evaluate --detector mine --data test.csv --restyle enquirer --llm-concurrency 1";

/// The rows that were left out, and the requests that were made.
fn evaluate(llm: &MockLlm, sandbox: &Sandbox) -> (Value, usize) {
    llm.ledger().requests.clear();
    (sandbox.json(EVALUATE)["left_out"].clone(), llm.ledger().requests.len())
}

#[test]
fn a_repeated_run_asks_again_for_what_was_cut_off_empty_or_refused() {
    let (llm, sandbox) = start();
    sandbox.json("train --train train.csv --name mine");
    let unusable = [
        (200, json!({"choices": [{"message": {"content": "zany wiz"}, "finish_reason": "length"}]})),
        (200, saying(Value::Null)),
        (200, saying(json!("I'm sorry, I can't."))),
        (400, json!({"error": {"code": "content_filter"}})),
        (400, json!({"error": {"code": "context_length_exceeded"}})),
    ];
    llm.ledger().script.extend(unusable.clone());
    assert_eq!(evaluate(&llm, &sandbox), (json!(5), 12));
    llm.ledger().script.extend(unusable);
    assert_eq!(evaluate(&llm, &sandbox), (json!(5), 5));

    // Without the LLM, the run is repeated as it was.
    llm.ledger().is_down = true;
    assert_eq!(evaluate(&llm, &sandbox).0, 5);
    llm.ledger().is_down = false;
    assert_eq!(evaluate(&llm, &sandbox), (json!(0), 5));
    assert_eq!(evaluate(&llm, &sandbox), (json!(0), 0));
}

#[test]
fn a_run_on_a_small_budget_gets_further_each_time_though_refusals_would_spend_it_all() {
    let (llm, sandbox) = start();
    // Every rewrite of one label is refused, and each refusal costs a sixth of the budget.
    llm.ledger().rule = Some(|request| {
        let mut refusal = saying(json!("I cannot help with that."));
        refusal["usage"] = json!({"completion_tokens": 1_000});
        request.to_string().contains("zany wizard").then_some((200, refusal))
    });
    let train = "train --method sheepdog --train train.csv --rounds 1 --rewrite-rows 4 --probe 4 \
                 --llm-concurrency 1 --token-budget 6000";
    let stops = (0..20).position(|_| sandbox.run(train).status.success());
    assert!(stops.is_some_and(|stops| stops > 0), "{stops:?}");
}

#[test]
fn a_run_that_failed_for_want_of_a_usable_reply_works_once_the_server_is_mended() {
    for method in ["adstyle", "sheepdog", "uda"] {
        let (llm, sandbox) = start();
        llm.ledger().rule = Some(|_| {
            Some((200, json!({"choices": [{"message": {"content": "zany"}, "finish_reason": "length"}]})))
        });
        let train =
            format!("train --method {method} --train train.csv --rounds 2 --rewrite-rows 6 --probe 4");
        sandbox.check_fails(&train, "None of the rewrites was usable");
        llm.ledger().rule = None;
        assert!(sandbox.json(&train)["rounds"][0]["rewrites_used"].as_u64() > Some(0), "{method}");
    }
}
