//! How providers say no, in the shapes that their docs and their users' reports give.

use serde_json::{Value, json};
use wolfcheck_shared::chat::{Ending, Llm, LlmError, Reply};

use super::request;
use crate::{
    adstyle::start,
    mock_llm::{MockLlm, Rule, saying},
};

fn error(message: &str) -> Value {
    json!({"error": {"message": message}})
}

fn with_rule(rule: Rule) -> MockLlm {
    let llm = MockLlm::start();
    llm.ledger().rule = Some(rule);
    llm
}

fn ask(llm: &MockLlm, text: &str) -> Result<Reply, LlmError> {
    llm.client().sped_up(200).complete(&request(text), None)
}

fn is_answered(reply: &Reply) -> bool {
    reply.ending == Ending::Finished && reply.text.contains("Zebras")
}

/// What a model sends that has spent the cap on reasoning, unless the cap is `needed`.
fn thinks(request: &Value, needed: u64, message: Value) -> Option<(u16, Value)> {
    let cut_off = json!({"choices": [{"message": message, "finish_reason": "length"}]});
    (request["max_tokens"].as_u64() < Some(needed)).then_some((200, cut_off))
}

#[test]
fn a_thinking_model_is_asked_not_to_think_from_then_on() {
    let ollama = with_rule(|request| {
        let message = json!({"content": "", "reasoning": "Okay, the user"});
        thinks(request, u64::MAX, message).filter(|_| request["reasoning_effort"] != "none")
    });
    let client = ollama.client();
    let [first, second] = [(); 2].map(|()| client.complete(&request("Zebras"), None).unwrap());
    assert!(is_answered(&first) && is_answered(&second));
    assert!(first.tokens_spent(&request("Zebras")) > second.tokens_spent(&request("Zebras")));
    let caps: Vec<_> = ollama.ledger().requests.iter().map(|request| request["max_tokens"].clone()).collect();
    assert_eq!(caps, [16; 3]);
}

#[test]
fn a_model_that_cannot_stop_thinking_gets_room() {
    let rules: [Rule; 4] = [
        |request| thinks(request, 1_000, json!({"content": null, "reasoning_content": "Hm"})),
        |request| thinks(request, 5_000, json!({"content": "<think>Hm"})),
        |request| match request.get("reasoning_effort") {
            Some(_) => {
                Some((400, json!([error("Budget 0 is invalid. This model only works in thinking mode.")])))
            }
            None => thinks(request, 1_000, json!({})),
        },
        |request| match request.get("chat_template_kwargs") {
            Some(_) => Some((400, error("Unknown parameter: 'chat_template_kwargs'."))),
            None => thinks(request, 1_000, json!({"content": ""})),
        },
    ];
    for (number, rule) in rules.into_iter().enumerate() {
        assert!(is_answered(&ask(&with_rule(rule), "Zebras").unwrap()), "{number}");
    }
    let endless = with_rule(|request| thinks(request, u64::MAX, json!({"reasoning": "Hm"})));
    assert_eq!(
        (ask(&endless, "Zebras").unwrap().ending, endless.ledger().requests.len()),
        (Ending::CutOff, 4)
    );
}

#[test]
fn a_server_that_refuses_the_seed_is_asked_without_it() {
    let gemini: Rule = |request| {
        let refusal = error("Invalid JSON payload received. Unknown name \"seed\": Cannot find field.");
        request.get("seed").map(|_| (400, json!([refusal])))
    };
    let mistral: Rule = |request| {
        let name = ["seed", "stream_options"].into_iter().find(|name| request.get(*name).is_some())?;
        let detail = json!([{"type": "extra_forbidden", "loc": ["body", name]}]);
        Some((422, json!({"object": "error", "message": {"detail": detail}})))
    };
    for (rule, refusals) in [(gemini, 1), (mistral, 2)] {
        let llm = with_rule(rule);
        let client = llm.client();
        for _ in 0..2 {
            assert!(is_answered(&client.complete(&request("Zebras"), Some(&mut |_| true)).unwrap()));
        }
        assert_eq!(llm.ledger().requests.len(), refusals + 2);
    }
}

#[test]
fn an_article_that_moderation_rejects_is_a_refusal_in_whatever_words() {
    for (status, body) in [
        (400, json!({"error": {"code": "content_filter", "message": "The response was filtered"}})),
        (400, json!({"error": {"code": "invalid_prompt", "message": "Your prompt was flagged"}})),
        (403, error("This model requires moderation. Your input was flagged: \"The context window…\"")),
        (400, error("Content Exists Risk")),
        (400, error("Words that no list has")),
        (403, error("Words that no list has")),
        (200, json!({"choices": [{"message": {}, "finish_reason": "content_filter: PROHIBITED_CONTENT"}]})),
    ] {
        let llm = MockLlm::start();
        llm.ledger().script.push_back((status, body.clone()));
        assert_eq!(ask(&llm, "Zebras").unwrap().ending, Ending::Refused, "{body}");
    }
}

#[test]
fn a_server_that_rejects_every_text_is_not_taken_for_moderation() {
    let rules: [(Rule, &str); 2] = [
        (|_| Some((403, error("No access"))), "Check WOLFCHECK_LLM_KEY"),
        (|_| Some((400, error("No such model"))), "No such model"),
    ];
    for (rule, cause) in rules {
        let outcome = ask(&with_rule(rule), "Zebras");
        assert!(matches!(&outcome, Err(LlmError::Failed(message)) if message.contains(cause)), "{outcome:?}");
    }
}

#[test]
fn a_run_counts_a_moderated_article_and_goes_on() {
    let (llm, sandbox) = start();
    sandbox.json("train --train train.csv --name mine");
    llm.ledger().rule = Some(|request| request.to_string().contains("buzz 30").then(|| (403, error("No"))));
    let scores = sandbox.json("evaluate --detector mine --data test.csv --restyle enquirer");
    assert_eq!([&scores["rows"], &scores["left_out"]], [11, 1]);
}

fn gemini_quota(id: &str) -> (u16, Value) {
    let message = "You exceeded your current quota, please check your plan and billing details.";
    (
        429,
        json!([{"error": {"code": 429, "message": message, "details": [{"violations": [{"quotaId": id}]}]}}]),
    )
}

#[test]
fn spent_credit_or_a_spent_daily_quota_is_named_and_not_retried() {
    for (answer, cause) in [
        ((400, error("Your credit balance is too low to access the Anthropic API.")), "credit balance"),
        ((402, error("Add more credits")), "Add more credits"),
        (
            (429, json!({"error": {"code": "insufficient_quota", "message": "See your plan"}})),
            "See your plan",
        ),
        ((429, error("Rate limit reached on tokens per day (TPD)")), "quota for the day"),
        (
            gemini_quota("GenerateRequestsPerDayPerProjectPerModel-FreeTier"),
            "You exceeded your current quota",
        ),
        ((200, json!({"error": {"code": 402, "message": "Add more credits"}})), "Add more credits"),
    ] {
        let llm = MockLlm::start();
        llm.ledger().script.push_back(answer);
        let outcome = ask(&llm, "Zebras");
        assert!(
            matches!(&outcome, Err(LlmError::Exhausted(message)) if message.contains(cause)),
            "{outcome:?}"
        );
    }
}

#[test]
fn a_limit_by_the_minute_is_waited_out_and_an_outage_is_named() {
    let llm = with_rule(|_| Some(gemini_quota("GenerateRequestsPerMinutePerProjectPerModel-FreeTier")));
    llm.ledger().omits_retry_after = true;
    let (client, start) = (llm.client().sped_up(100), std::time::Instant::now());
    assert!(matches!(client.complete(&request("Zebras"), None), Err(LlmError::Unavailable(_))));
    assert!(start.elapsed().as_secs_f64() * 100.0 > 90.0);

    llm.ledger().rule = None;
    llm.ledger().script.extend(vec![(429, error("Slow down")); 9]);
    assert!(is_answered(&ask(&llm, "Zebras").unwrap()));
    llm.ledger().is_down = true;
    assert!(matches!(ask(&llm, "Zebras"), Err(LlmError::Unavailable(message)) if message.contains("Down")));
}

#[test]
fn an_error_in_a_200_or_in_a_stream_is_shown() {
    let rules: [Rule; 5] = [
        |_| Some((200, error("The GPU fell over"))),
        |_| {
            Some((
                200,
                json!({"choices": [{"message": {}, "error": {"code": 502, "message": "The GPU fell over"}}]}),
            ))
        },
        |_| Some((200, json!(format!("data: {}\n\n", error("The GPU fell over"))))),
        |_| Some((200, json!("error: {\"code\": 500, \"message\": \"The GPU fell over\"}\n\n"))),
        |_| {
            let word = json!({"choices": [{"delta": {"content": "Once"}}]});
            Some((200, json!(format!("data: {word}\n\ndata: {}", json!({"error": "The GPU fell over"})))))
        },
    ];
    for rule in rules {
        let (llm, mut heard) = (with_rule(rule), String::new());
        let mut listener = |text: &str| {
            heard.push_str(text);
            true
        };
        let error = llm.client().sped_up(100).complete(&request("Zebras"), Some(&mut listener)).unwrap_err();
        assert!(error.to_string().ends_with(": The GPU fell over"), "{error}");
        assert!(["", "Once"].contains(&heard.as_str()), "{heard}");
    }
}

#[test]
fn an_answer_in_pieces_is_joined_without_its_reasoning() {
    let llm = MockLlm::start();
    let pieces =
        json!([{"type": "thinking", "thinking": [{"text": "Hm"}]}, {"type": "text", "text": "Zebras"}]);
    llm.ledger().script.push_back((200, saying(pieces)));
    assert_eq!(ask(&llm, "Zebras").unwrap().text, "Zebras");
}
