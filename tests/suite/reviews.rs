//! From "this verdict is wrong" to a dataset.

use serde_json::{Value, json};
use wolfcheck_shared::examples::{MIRACLE_CURE, WIRE_REPORT};
use wolfcheck_tests::Server;

use crate::api::{check_error, mentions};

fn waiting(server: &Server) -> Vec<Value> {
    server.get("/api/v1/reviews").json::<Value>().unwrap()["reviews"].as_array().unwrap().clone()
}

#[test]
fn nothing_is_stored_without_consent_or_after_a_dismissal() {
    let mut server = Server::start().signed_in();
    let dispute = |label, consent| {
        server.send("/api/v1/disputes", &json!({"text": "A zebrahoax.", "label": label, "consent": consent}))
    };
    check_error(dispute("real", false), 422, "invalid", "consent");
    check_error(dispute("satire", true), 422, "invalid", "fake, real");
    assert!(!mentions(&server.sandbox.path("data"), "zebrahoax"));

    let [first, second] = [(); 2].map(|()| dispute("real", true).json::<Value>().unwrap());
    assert_eq!((&first, waiting(&server).len()), (&second, 1));
    let dismiss = format!("/api/v1/reviews/{}/dismiss", first["id"].as_str().unwrap());
    server.post(&dismiss, json!(null));
    check_error(server.send(&dismiss, &json!(null)), 404, "not_found", "review");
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
    check_error(accept("fake"), 422, "invalid", "hoax, real");
    assert_eq!(waiting(&server).len(), 2);
    let made: Value = accept("hoax").json().unwrap();
    assert_eq!(
        (&made["report"]["labels"], &made["report"]["problem"]),
        (&json!({"hoax": 2, "real": 1}), &Value::Null)
    );
    assert!(made["id"] != base["id"] && waiting(&server).len() == 1);
}
