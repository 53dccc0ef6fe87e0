//! A member's job takes its models from the hub or from the library.

use axum::Router;
use serde_json::json;
use tokio::runtime::Runtime;
use wolfcheck_tests::Sandbox;

use super::{is_finished, path_of, upload, watch};
use crate::{api::check_error, mock_llm::serve, training::TINY_ENCODER};

#[test]
fn a_job_reaches_no_folder_outside_the_library_and_tells_nothing_of_them() {
    let runtime = Runtime::new().unwrap();
    let empty_hub = serve(&runtime, Router::new());
    let sandbox = Sandbox::default().with("WOLFCHECK_NO_WORKER", "true");
    for folder in ["data/library/ours", "theirs"] {
        TINY_ENCODER.write(&sandbox.path(folder)).unwrap();
    }
    let server = sandbox.clone().serve().signed_in();
    let dataset = upload(&server, 0..30);
    let request =
        |field: &str, model: &str| json!({"dataset": dataset, "method": "vanilla", "recipe": {field: model}});

    let whole = sandbox.path("").display().to_string();
    for field in ["encoder", "tagger", "paraphraser"] {
        for start in [&whole, "../../", "ours/../../../"] {
            for (route, name) in [("/api/v1/jobs", "theirs"), ("/api/v1/jobs/estimate", "absent")] {
                let response = server.send(route, &request(field, &format!("{start}{name}")));
                check_error(response, 422, "invalid", "lies outside the server's library");
            }
        }
    }

    // `theirs` could be a name on the hub, and is a folder where the worker runs.
    let _worker = sandbox.with("WOLFCHECK_HUB_URL", &empty_hub).with("WOLFCHECK_CACHE_DIR", "cache").work();
    let [there, absent] = ["theirs", "absent"].map(|name| {
        let mut socket = watch(&server, &path_of(&server.post("/api/v1/jobs", request("encoder", name))), 0);
        let mut events = std::iter::repeat_with(|| socket.message());
        let last = events.find(|event| event["state"] == "failed" || is_finished(event)).unwrap();
        last["message"].to_string().replace(name, "NAME")
    });
    assert!(there.contains("Could not download"), "{there}");
    assert_eq!(there, absent);
    watch(&server, &path_of(&server.post("/api/v1/jobs", request("encoder", "ours"))), 0).until(is_finished);
}
