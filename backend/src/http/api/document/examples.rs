//! The requests that `/api/docs` fills in. A test sends each one.

use itertools::Itertools;
use serde_json::{Value, json};
use wolfcheck_shared::{
    api::{STARTER_HARDENED, STARTER_PLAIN},
    examples::{MIRACLE_CURE, WIRE_REPORT},
    styles::OUTLETS,
};

const RUMOUR: &str = "A kitchen spice cures diabetes in three days.";

/// What no example can know, and where the reader finds it.
const PLACEHOLDERS: &[(&str, &str)] = &[
    ("NEW_PASSWORD", "a new password"),
    ("RESET_SECRET", "what follows the # in your reset link"),
    ("YOUR_NAME", "your account's name"),
    ("YOUR_PASSWORD", "your password"),
    ("INVITATION", "what follows the # in your invitation link"),
    ("DATASET_ID", "an id from `GET /api/v1/datasets`"),
    ("FAKE_FILE_ID", "the id of an uploaded file such as `Fake.csv`"),
    ("TRUE_FILE_ID", "the id of one such as `True.csv`"),
    ("REVIEW_ID", "an id from `GET /api/v1/reviews`"),
    ("FACT_CHECK_ID", "an id from `GET /api/v1/fact-checks`"),
    ("FEED_URL", "the address of a feed or a page of fact-checks"),
    ("HUB_MODEL", "the name of a sequence classifier on the Hugging Face hub"),
    ("SUBJECT", "the name of an encoder or a network that the study trained"),
];

fn body(path: &str) -> Option<Value> {
    let (hoax, report) = (MIRACLE_CURE.trim_end(), WIRE_REPORT.trim_end());
    Some(match path.trim_start_matches("/api/v1") {
        "/check" | "/claims" => json!({"text": hoax}),
        "/check/batch" => json!({"texts": [hoax, report]}),
        "/predict" => json!({"inputs": hoax}),
        "/extract/url" => json!({"url": "https://en.wikipedia.org/wiki/Homoglyph"}),
        "/workbook" => {
            json!({"rows": [["Text", "Shares"], [RUMOUR, 120]], "header": 0, "text_column": 0, "warnings": []})
        }

        "/fact-checks/match" | "/fact-checks/google" => json!({"text": RUMOUR}),
        "/fact-checks/match/batch" => json!({"texts": [RUMOUR, report]}),
        "/fact-checks" => {
            json!({"id": "example-1", "claim": RUMOUR, "rating": "False", "publisher": "An invented example"})
        }
        "/fact-checks/withdraw" => json!({"id": "FACT_CHECK_ID"}),
        "/fact-checks/sources/url" => json!({"url": "FEED_URL"}),

        "/attack" => json!({"text": hoax, "kind": "homograph", "rate": 0.25, "seed": 0}),
        "/neighbours" => json!({"words": ["huge", "secretly"]}),
        "/rewrite" => json!({"text": report, "instruction": OUTLETS[0].instruction}),
        "/search" => json!({"text": hoax, "detector": STARTER_PLAIN, "budget": 10}),

        "/comparisons" => json!({"detector": STARTER_PLAIN, "dataset": "DATASET_ID"}),
        "/gate" => json!({"detector": STARTER_PLAIN}),
        "/live" => json!({"detector": STARTER_HARDENED}),
        "/detectors/import/hub/labels" => json!({"model": "HUB_MODEL"}),
        "/detectors/import/hub" => {
            json!({"model": "HUB_MODEL", "labels": {"LABEL_0": "real", "LABEL_1": "fake"}})
        }
        "/storage/delete" => json!({"kind": "leftovers"}),
        "/datasets/fetch" => json!({"name": "constraint"}),
        "/datasets/overlap" => json!({"test": "DATASET_ID", "detectors": [STARTER_HARDENED]}),
        "/datasets/join" => json!({"datasets": ["FAKE_FILE_ID", "TRUE_FILE_ID"]}),
        "/datasets/{id}/mapping" => json!({"skip_bad_rows": true}),
        "/jobs" | "/jobs/estimate" => json!({"dataset": "DATASET_ID", "method": "vanilla"}),
        "/jobs/{id}/resume" => json!({"token_budget": 500_000}),
        "/studies" => {
            json!({"test": "DATASET_ID", "detectors": [STARTER_PLAIN, STARTER_HARDENED], "attacks": ["homograph"]})
        }
        "/studies/{id}/detectors" => json!({"subject": "SUBJECT", "defence": "tr", "name": "from-a-study"}),

        "/disputes" => {
            json!({"text": hoax, "label": "fake", "note": "The example from the API's page.", "consent": true})
        }
        "/reviews/accept" => {
            json!({"name": "Reviewed", "rulings": [{"review": "REVIEW_ID", "label": "fake"}]})
        }
        "/accounts" => json!({"invitation": "INVITATION", "name": "YOUR_NAME", "password": "YOUR_PASSWORD"}),
        "/sign-in" => json!({"name": "YOUR_NAME", "password": "YOUR_PASSWORD"}),
        "/accounts/password" => json!({"secret": "RESET_SECRET", "new_password": "NEW_PASSWORD"}),
        "/member/password" => json!({"current_password": "YOUR_PASSWORD", "new_password": "NEW_PASSWORD"}),
        "/members/{name}/role" => json!({"role": "member"}),
        "/tokens" => json!({"name": "My script"}),
        _ => return None,
    })
}

pub fn add(path: &str, operation: &mut Value) {
    if let Some(example) = body(path).filter(|_| operation["requestBody"].is_object()) {
        let text = example.to_string();
        let used = PLACEHOLDERS.iter().filter(|(name, _)| text.contains(name));
        let advice = used.map(|(name, what)| format!("Replace `{name}` with {what}.")).join(" ");
        if !advice.is_empty() {
            operation["requestBody"]["description"] = json!(advice);
        }
        operation["requestBody"]["content"]["application/json"]["example"] = example;
    }
    if ["/api/v1/detectors/{id}/card", "/api/v1/detectors/{id}/archive"].contains(&path) {
        operation["parameters"][0]["example"] = json!(STARTER_PLAIN);
    }
}
