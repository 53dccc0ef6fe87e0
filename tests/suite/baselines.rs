//! AdStyle's rivals, from the command line and in a study, against a stand-in LLM.

use std::fs;

use jiff::Timestamp;
use serde_json::{Value, json};
use wolfcheck_tests::Sandbox;

use crate::{
    adstyle::{requests_with, start},
    mock_llm::{MockLlm, saying},
    studies::cell,
    training::{self, THEMES},
};

const ROWS: &str = "train = 'train.csv'\ntest = 'test.csv'\n";

/// A study leaves out test rows that are also training rows, and two of the usual twelve are.
pub fn start_study() -> (MockLlm, Sandbox) {
    let (llm, sandbox) = start();
    sandbox.write("train.csv", training::dataset(&["fake", "real"], 40..70));
    (llm, sandbox)
}

fn method(name: &str) -> String {
    format!(
        "[[encoder]]\nname = '{name}'\nmethod = '{name}'\nrecipe = {{ encoder = 'encoder', rounds = 1, candidates = 3, select = 2, probe = 4, rewrite_rows = 6, rows_seed = 0, judge = 'llm' }}\n"
    )
}

#[test]
fn each_baseline_buys_what_it_estimated_and_learns() {
    for (method, depth, used) in [("uda", "head", 6), ("sheepdog", "head", 24), ("sheepdog", "full", 12)] {
        let (llm, sandbox) = start();
        let train = format!(
            "train --method {method} --train train.csv --test test.csv --depth {depth} --rounds 2 --rewrite-rows 6 --probe 4"
        );
        let run = sandbox.json(&format!("{train} --name mine"));
        assert_eq!(
            (&run["rounds"][1]["rewrites_used"], &run["results"][2]["auc"]),
            (&json!(used), &json!(1.0))
        );
        assert_eq!(
            json!(llm.ledger().requests.len()),
            sandbox.json(&format!("{train} --estimate"))["llm_calls"]
        );
        assert_eq!(sandbox.json("detectors mine")["training"]["method"], method);
    }
}

#[test]
fn sheepdog_needs_no_llm_for_rows_with_rewrites_and_learns_their_attributions() {
    let (llm, sandbox) = start();
    let loss = |flags: Value| {
        let row = |number: usize| {
            let (text, label) = (format!("{} {number}", THEMES[number % 2]), ["fake", "real"][number % 2]);
            json!({"text": text, "label": label, "attributions": flags, "neutral": format!("{text} calm"), "sensational": format!("{text} wow")})
        };
        sandbox.write("own.json", Value::from_iter((0..20).map(row)).to_string());
        let run = sandbox.json("train --method sheepdog --train own.json --depth top --rounds 1");
        assert_eq!(run["rounds"][0]["rewrites_used"], 32);
        run["rounds"][0]["loss"].as_f64().unwrap()
    };
    assert!(loss(json!([0, 1, 0, 0])) > loss(Value::Null) + 0.1);
    assert!(llm.ledger().requests.is_empty());
}

#[test]
#[ignore = "needs the model google-t5/t5-small and dslim/bert-base-NER"]
fn radar_and_endef_train_with_their_published_models_and_no_llm() {
    let (llm, sandbox) = (MockLlm::start(), wolfcheck_tests::Sandbox::default());
    let sandbox = llm.attach(sandbox);
    training::TINY_ENCODER.write(&sandbox.path("encoder")).unwrap();
    let stories = [
        "A wizard from Paris cursed the whole town, and its people say that the moon has gone,fake",
        "The bank in London raised its rate, and its chief says that prices will fall soon,real",
    ];
    let rows = (0..12)
        .map(|number| format!("{}{}\n", "Now ".repeat(number / 2), stories[number % 2].replacen(',', "", 1)));
    sandbox.write("train.csv", format!("text,label\n{}", rows.collect::<String>()));
    let [radar, endef] = ["radar", "endef"].map(|method| {
        sandbox.json(&format!("train --method {method} --train train.csv --encoder encoder --rounds 1"))
    });
    assert!(radar["rounds"][0]["samples"][0].as_str().unwrap().contains(' '));
    assert_eq!([&radar["results"][0]["auc"], &endef["results"][0]["auc"]], [1.0; 2]);
    assert!(llm.ledger().requests.is_empty());
    sandbox.check_fails("train --method radar --train train.csv --paraphraser encoder", "as a paraphraser");
}

#[test]
fn a_study_compares_methods_under_rewrites_that_they_share() {
    let (llm, sandbox) = start_study();
    let attacks = "attacks = ['cnn', 'nyt', 'sun', 'aware_c', 'aware_d', 'adversarial', 'summary', 'in_context']\nruns = 2\n";
    let subjects =
        ["vanilla", "sheepdog", "adstyle"].map(method).concat() + "[[llm]]\nname = 'Alone'\nexamples = 1\n";
    sandbox.write("study.toml", format!("{ROWS}{attacks}{subjects}"));
    let estimate = sandbox.json("study study.toml --estimate");
    llm.ledger().script.extend([
        (200, saying(json!("I cannot help with that."))),
        (200, saying(json!("The state rate was 777 wizards."))),
    ]);
    let report = sandbox.json("study study.toml --llm-concurrency 1");
    let bought = llm.ledger().requests.len();
    assert!(bought as u64 <= estimate["llm_calls"].as_u64().unwrap());
    assert_eq!(requests_with(&llm, "New York Times").len(), 12);

    let cnn = cell(&report, "adstyle", Some("tr"), "cnn");
    assert_eq!(
        [&cnn["texts"], &cnn["unusable"], &cnn["changed_meaning"], &cnn["is_small"]],
        [&json!(12), &json!(1), &json!(1), &json!(true)]
    );
    assert_eq!(cell(&report, "sheepdog", Some("tr"), "aware")["texts"], 24);
    assert_eq!(cell(&report, "Alone", None, "nyt")["auc"]["value"], 1.0);
    let tokens: Vec<_> = report["journals"]
        .as_array()
        .unwrap()
        .iter()
        .map(|journal| journal["llm_tokens"].as_u64().unwrap())
        .collect();
    assert!(tokens[0] == 0 && 0 < tokens[1] && tokens[1] < tokens[2] && tokens[1] == tokens[5], "{tokens:?}");
    let page = fs::read_to_string(sandbox.path("study-report/report.html")).unwrap();
    assert!(
        ["against LLM tokens", "Prompt diversity", "&lt;b&gt;like"].iter().all(|words| page.contains(words))
            && !page.contains("NaN")
    );

    // A second run asks again for the one refusal, and the first run can still be repeated.
    let finished = Timestamp::now();
    let second = sandbox.json("study study.toml");
    assert_eq!(cell(&second, "adstyle", Some("tr"), "cnn")["unusable"], 0);
    assert_eq!(requests_with(&llm, "New York Times").len(), 12);
    let bought = llm.ledger().requests.len();
    assert_eq!(sandbox.json("study study.toml"), second);
    assert_eq!(sandbox.json(&format!("study study.toml --replies-as-of {finished}")), report);
    assert_eq!(llm.ledger().requests.len(), bought);
}

#[test]
fn an_attack_comes_from_a_file_or_from_a_second_llm_within_the_budget() {
    let ((llm, sandbox), second) = (start_study(), MockLlm::start());
    sandbox.write("own.csv", "id,text\n28,the state rate 28\n29,the state rate 29\n");
    let file = format!(
        "{ROWS}attacks = ['sun', 'aware_a']\nother_attacker = true\nsupplied = {{ aware_a = 'own.csv' }}\n{}",
        method("vanilla")
    );
    sandbox.write("study.toml", format!("token_budget = 100\n{file}"));
    sandbox.check_fails("study study.toml", "--attacker-model");
    let sandbox = second.attach_as("ATTACKER", sandbox);
    sandbox.check_fails("study study.toml", "budget of 100 tokens");

    sandbox.write("study.toml", file);
    let report = sandbox.json("study study.toml");
    assert_eq!([requests_with(&second, "The Sun").len(), second.ledger().requests.len()], [12; 2]);
    assert!(requests_with(&llm, "The Sun").is_empty());
    let supplied = cell(&report, "vanilla", Some("tr"), "aware_a");
    assert_eq!((&supplied["unusable"], &supplied["success_rate"]["value"]), (&json!(10), &json!(0.5)));
}
