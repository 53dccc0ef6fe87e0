//! From "this verdict is wrong" to a dataset.

use serde_json::{Value, json};
use wolfcheck_shared::examples::{MIRACLE_CURE, WIRE_REPORT};
use wolfcheck_tests::Server;

use crate::{
    api::{check_error, mentions},
    jobs::{is_finished, watch},
    training::dataset,
};

/// Gives the review's id.
pub fn dispute(server: &Server, text: &str) -> Value {
    server.post("/api/v1/disputes", json!({"text": text, "label": "real", "consent": true}))["id"].clone()
}

/// Gives the new dataset. `base` is a dataset, or null.
fn settle(server: &Server, text: &str, label: &str, base: &Value) -> Value {
    let rulings = [json!({"review": dispute(server, text), "label": label})];
    server.post("/api/v1/reviews/accept", json!({"rulings": rulings, "dataset": base["id"], "name": "more"}))
}

fn upload(server: &Server, labels: &[&str]) -> Value {
    server.upload("/api/v1/datasets?name=base", dataset(labels, 0..6)).json().unwrap()
}

fn remap(server: &Server, dataset: &Value, mapping: Value) -> reqwest::blocking::Response {
    server.send(&format!("/api/v1/datasets/{}/mapping", dataset["id"].as_str().unwrap()), &mapping)
}

fn waiting(server: &Server) -> Vec<Value> {
    server.get("/api/v1/reviews").json::<Value>().unwrap()["reviews"].as_array().unwrap().clone()
}

#[test]
fn nothing_is_stored_without_consent_and_a_dismissal_can_be_undone_until_the_review_is_deleted() {
    let mut server = Server::start().signed_in();
    let dispute = |label, consent| {
        server.send("/api/v1/disputes", &json!({"text": "A zebrahoax.", "label": label, "consent": consent}))
    };
    check_error(dispute("real", false), 422, "invalid", "consent");
    check_error(dispute("satire", true), 422, "invalid", "fake, real");
    assert!(!mentions(&server.sandbox.path("data"), "zebrahoax"));

    let [first, second] = [(); 2].map(|()| dispute("real", true).json::<Value>().unwrap());
    assert_eq!((&first, waiting(&server).len()), (&second, 1));
    let path = format!("/api/v1/reviews/{}", first["id"].as_str().unwrap());
    let [dismiss, restore] = ["dismiss", "restore"].map(|action| format!("{path}/{action}"));
    let before = waiting(&server);
    server.post(&dismiss, json!(null));
    check_error(server.send(&dismiss, &json!(null)), 404, "not_found", "review");
    assert_eq!(server.read("/api/v1/reviews?state=dismissed"), json!({"reviews": before, "waiting": 0}));
    server.post(&restore, json!(null));
    assert_eq!(waiting(&server), before);

    server.post(&dismiss, json!(null));
    assert_eq!(server.delete(&path).status(), 200);
    check_error(server.send(&restore, &json!(null)), 404, "not_found", "review");
    server.stop();
    assert!(!mentions(&server.sandbox.path("data"), "zebrahoax"));
}

#[test]
fn the_teams_label_goes_into_a_new_dataset_after_the_old_rows() {
    let server = Server::start().signed_in();
    let base: Value = server
        .upload("/api/v1/datasets?name=base", "text,label\nMoon sold,hoax\nRain due,real\n")
        .json()
        .unwrap();
    let [review, _] = [WIRE_REPORT, MIRACLE_CURE].map(|text| {
        server.post(
            "/api/v1/disputes",
            json!({"text": text, "label": "fake", "note": "I was there", "consent": true}),
        )["id"]
            .clone()
    });
    let listed = waiting(&server).into_iter().find(|listed| listed["id"] == review).unwrap();
    assert_eq!((&listed["verdict"], &listed["note"]), (&json!("real"), &json!("I was there")));

    let accept = |label| {
        server.send(
            "/api/v1/reviews/accept",
            &json!({"rulings": [{"review": review, "label": label}], "dataset": base["id"], "name": "more"}),
        )
    };
    check_error(accept("satire"), 422, "invalid", "fake, hoax, real");
    assert_eq!(waiting(&server).len(), 2);
    let made: Value = accept("fake").json().unwrap();
    assert_eq!(
        (&made["report"]["labels"], &made["report"]["problem"]),
        (&json!({"hoax": 2, "real": 1}), &Value::Null)
    );
    assert!(made["id"] != base["id"] && waiting(&server).len() == 1);
}

#[test]
fn the_latest_ruling_is_trained_on_whichever_dataset_holds_the_text() {
    let server = Server::start().signed_in();
    let first = settle(&server, WIRE_REPORT, "real", &upload(&server, &["hoax", "real"]));
    let alone = settle(&server, WIRE_REPORT, "real", &Value::Null);
    let second = settle(&server, WIRE_REPORT, "fake", &first);
    assert_eq!(second["report"]["labels"], json!({"hoax": 4, "real": 3}));

    // A page that was opened before the correction does not undo it.
    let [first, alone] =
        [first, alone].map(|made| remap(&server, &made, made["mapping"].clone()).json::<Value>().unwrap());
    assert_eq!(first["report"]["labels"], second["report"]["labels"]);
    assert_eq!(alone["report"]["labels"], json!({"fake": 1}));

    let recipe = json!({"from": "starter-plain"});
    let job = json!({"dataset": alone["id"], "method": "vanilla", "name": "mended", "recipe": recipe});
    let job = format!("/api/v1/jobs/{}", server.post("/api/v1/jobs", job)["id"].as_str().unwrap());
    watch(&server, &job, 0).until(is_finished);
    let verdict = server.post("/api/v1/check", json!({"text": WIRE_REPORT, "detector": "mended"}));
    assert!(verdict["probabilities"]["fake"].as_f64() > Some(0.5), "{verdict}");
}

#[test]
fn reviews_of_one_label_take_the_other_label_and_join_any_dataset() {
    let server = Server::start().signed_in();
    let honest = settle(&server, WIRE_REPORT, "real", &Value::Null);
    assert_eq!(honest["report"]["problem"], Value::Null);
    let both = settle(&server, MIRACLE_CURE, "fake", &honest);
    assert_eq!(both["report"]["labels"], json!({"fake": 1, "real": 1}));

    let numbers = upload(&server, &["1", "0"]);
    let join = json!({"reviews_of": honest["id"], "dataset": numbers["id"], "name": "joined"});
    check_error(server.send("/api/v1/reviews/accept", &join), 422, "invalid", "0, 1");
    assert_eq!(remap(&server, &numbers, json!({"deceptive": ["1"]})).status(), 200);
    let report = &server.post("/api/v1/reviews/accept", join)["report"];
    assert_eq!([&report["labels"], &report["deceptive"]], [&json!({"0": 4, "1": 3}), &json!(["1"])]);
}

#[test]
fn pages_of_reviews_miss_none_when_some_are_dismissed_between_them() {
    let server = Server::start().signed_in();
    (0..5).for_each(|number| drop(dispute(&server, &format!("Story {number} is out."))));
    let all = waiting(&server);
    let first = server.read("/api/v1/reviews?limit=2");
    assert_eq!((&first["reviews"], &first["waiting"]), (&json!(all[..2]), &json!(5)));
    server.post(&format!("/api/v1/reviews/{}/dismiss", all[1]["id"].as_str().unwrap()), json!(null));
    let rest = server.read(&format!("/api/v1/reviews?limit=3&after={}", first["next"].as_str().unwrap()));
    assert_eq!(rest, json!({"reviews": all[2..], "waiting": 4}));
    assert_eq!(server.read("/api/v1/reviews?limit=0"), json!({"reviews": [], "waiting": 4}));
    check_error(server.get("/api/v1/reviews?after=nonsense"), 422, "invalid", "earlier page");
}

#[test]
fn nothing_is_compared_until_some_labels_but_not_all_mean_deceptive() {
    let server = Server::start().signed_in();
    let numbers = upload(&server, &["1", "0"]);
    let comparison = json!({"detector": "starter-plain", "dataset": numbers["id"]});
    check_error(
        remap(&server, &numbers, json!({"deceptive": ["0", "1"]})),
        422,
        "invalid",
        "Not every label",
    );
    check_error(server.send("/api/v1/comparisons", &comparison), 422, "invalid", "First say which labels");
    let study = json!({"test": numbers["id"], "detectors": ["starter-plain"]});
    check_error(server.send("/api/v1/studies", &study), 422, "invalid", "First say which labels");
    assert_eq!(remap(&server, &numbers, json!({"deceptive": ["1"]})).status(), 200);
    assert_eq!(server.post("/api/v1/comparisons", comparison)["rows"], 6);
}
