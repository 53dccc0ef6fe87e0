//! Studies on files that came attacked, and on attacks that wrote nothing usable.

use std::fs;

use serde_json::{Value, json};

use super::{ROWS, cell};
use crate::{baselines::start_study, mock_llm::saying, training::dataset};

fn method(name: &str) -> String {
    format!(
        "[[encoder]]\nname = '{name}'\nmethod = '{name}'\n\
         recipe = {{ encoder = 'encoder', rounds = 1, candidates = 3, select = 2, probe = 4, rewrite_rows = 6, rows_seed = 0, judge = 'llm' }}\n"
    )
}

#[test]
fn one_study_sets_a_method_against_its_rivals_on_files_without_originals() {
    let (_llm, sandbox) = start_study();
    sandbox.write("a.csv", dataset(&["fake", "real"], 100..120));
    sandbox.write("b.csv", dataset(&["fake", "real"], 100..120).replace("wizard", "old wizard"));
    let file = format!(
        "{ROWS}attacks = ['aware_a', 'aware_b']\nruns = 2\nfocus = 'adstyle'\n\
         attacked = {{ aware_a = 'a.csv', aware_b = 'b.csv' }}\n{}",
        ["adstyle", "vanilla"].map(method).concat()
    );
    sandbox.write("study.toml", &file);
    let report = sandbox.json("study study.toml");
    let joined = cell(&report, "adstyle", Some("tr"), "aware");
    assert_eq!([&joined["texts"], &joined["relative_change"]], [&json!(40), &Value::Null]);
    assert!(joined["auc"]["value"].is_f64(), "{joined}");
    let [adstyle, vanilla] = [0, 1].map(|index| &report["spending"][index]);
    assert_eq!([&adstyle["proposals"], &vanilla["llm_tokens"]], [6, 0]);
    assert!(adstyle["selection_tokens"].as_u64() > Some(0), "{adstyle}");

    let printed = String::from_utf8(sandbox.run("study study.toml").stdout).unwrap();
    let page = fs::read_to_string(sandbox.path("study-report/report.html")).unwrap();
    for words in ["adstyle, Tr over vanilla, Tr", "Too few rows to decide", "Rounds kept", "Usable proposals"]
    {
        assert!(printed.contains(words) && page.contains(words), "{words}: {printed}");
    }
    assert!(page.contains("52 rows in 32 independent groups") && !page.contains("NaN"));

    assert!(!page.contains("was limited to"));
    sandbox.write(
        "study.toml",
        format!("{ROWS}attacks = []\n{}", method("vanilla").replace("rows_seed", "sample = 20, rows_seed")),
    );
    let warnings = sandbox.json("study study.toml")["warnings"].to_string();
    assert!(warnings.contains("vanilla was limited to 20 of the"), "{warnings}");

    sandbox.write("study.toml", file.replace("focus = 'adstyle'", "focus = 'other'"));
    sandbox.check_fails("study study.toml", "The focus must be");
    sandbox.write("study.toml", file.replace("attacked =", "supplied ="));
    sandbox.check_fails("study study.toml", "name it in `attacked`");
}

#[test]
fn refused_rewrites_are_not_measured_and_partly_refused_ones_are_counted() {
    let (llm, sandbox) = start_study();
    sandbox.write("study.toml", format!("{ROWS}attacks = ['cnn', 'sun']\n{}", method("vanilla")));
    llm.ledger().script.extend(vec![(200, saying(json!("I cannot help with that."))); 12 + 5]);
    let run = sandbox.run("study study.toml --llm-concurrency 1");
    let [printed, logged] = [run.stdout, run.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert!(logged.contains("cnn: not measured") && logged.contains("of the 7 usable rows"), "{logged}");
    let read = |name: &str| fs::read_to_string(sandbox.path("study-report").join(name)).unwrap();
    for text in [printed, read("report.html"), read("report.json"), read("cells.csv")] {
        assert!(text.contains("not measured") && text.contains("on 7 of 12 rows"), "{text}");
        assert!(!text.contains("NaN") && !text.contains("All label-blind"), "{text}");
    }
}
