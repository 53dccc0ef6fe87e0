//! What `/api/docs` shows, tested from the OpenAPI document.

use std::collections::BTreeSet;

use axum::{Json, Router, routing::get};
use itertools::Itertools;
use reqwest::blocking::{Client, RequestBuilder};
use serde_json::{Value, json};
use tokio::runtime::Runtime;
use wolfcheck_tests::{PASSWORD, Server};

use crate::{
    accounts::Person,
    api::check_error,
    intake::{fetching_sandbox, news_site},
    jobs::{Socket, upload},
    mock_llm::{MockLlm, serve},
};

struct Route {
    method: String,
    path: String,
    operation: Value,
}

fn routes(document: &Value) -> Vec<Route> {
    let paths = document["paths"].as_object().unwrap().iter();
    let routes = paths.flat_map(|(path, methods)| {
        methods.as_object().unwrap().iter().map(|(method, operation)| Route {
            method: method.to_uppercase(),
            path: path.clone(),
            operation: operation.clone(),
        })
    });
    routes.collect()
}

impl Route {
    fn has_padlock(&self) -> bool {
        self.operation["security"].is_array()
    }

    /// `parameter` stands for each that the path has.
    fn request(&self, client: &Client, server: &Server, parameter: &str) -> RequestBuilder {
        let path =
            self.path.split('/').map(|part| if part.starts_with('{') { parameter } else { part }).join("/");
        client.request(self.method.parse().unwrap(), format!("{}{path}", server.url))
    }
}

fn visitor() -> Client {
    Client::builder().no_proxy().timeout(None).build().unwrap()
}

#[test]
fn each_route_is_in_one_group_and_has_a_padlock_only_if_it_needs_an_account() {
    let (server, visitor) = (Server::start(), visitor());
    let document = server.read("/api/openapi.json");
    assert_eq!(document["security"], Value::Null);
    let mut groups = BTreeSet::new();
    for route in routes(&document) {
        let [group] = &route.operation["tags"].as_array().unwrap()[..] else {
            panic!("{} has no group", route.path)
        };
        groups.insert(group.to_string());
        // The gallery is slow, and its own test asks for it without an account.
        let is_refused = route.path != "/api/v1/gallery"
            && route.request(&visitor, &server, "x").send().unwrap().status() == 401;
        assert_eq!(route.has_padlock(), is_refused, "{} {}", route.method, route.path);
    }
    assert_eq!(
        groups,
        document["tags"].as_array().unwrap().iter().map(|tag| tag["name"].to_string()).collect()
    );
}

#[test]
#[ignore = "needs the model cross-encoder/nli-MiniLM2-L6-H768"]
fn every_prefilled_example_works() {
    let (runtime, llm, visitor) = (Runtime::new().unwrap(), MockLlm::start(), visitor());
    let outside = Router::new()
        .route("/google", get(async || Json(json!({"claims": []}))))
        .route("/feed.jsonl", get("{\"claim\": \"The moon was sold.\", \"rating\": \"False\"}\n"))
        .fallback(get("id,tweet,label\n1,Cure found,fake\n2,Cases up,real\n"));
    let (outside, article_url) = (serve(&runtime, outside), news_site(&runtime));
    let server = (llm.attach(fetching_sandbox()))
        .with("WOLFCHECK_NO_WORKER", "true")
        .with("WOLFCHECK_DATASETS_URL", &outside)
        .with("WOLFCHECK_GOOGLE_URL", &format!("{outside}/google"))
        .with("WOLFCHECK_GOOGLE_KEY", "key")
        .serve()
        .signed_in();

    // What the reader would have of their own.
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    let dataset = text(&upload(&server, 0..30));
    let job = text(&server.post("/api/v1/jobs", json!({"dataset": dataset, "method": "vanilla"}))["id"]);
    server.post(&format!("/api/v1/jobs/{job}/cancel"), json!(null));
    let review =
        server.post("/api/v1/disputes", json!({"text": "Moon sold.", "label": "fake", "consent": true}));
    let label_file = |name: &str| {
        let file =
            format!("title,text\nMoon sold,The moon was sold in {name}\nRain due,Rain is due in {name}\n");
        text(&server.upload(&format!("/api/v1/datasets?name={name}"), file).json::<Value>().unwrap()["id"])
    };
    Person::invited(&server, "alan");
    let own = [
        ("NEW_PASSWORD", "another long password".to_owned()),
        ("RESET_SECRET", text(&server.post("/api/v1/members/alan/password-reset", json!(null))["secret"])),
        ("YOUR_NAME", "grace".to_owned()),
        ("YOUR_PASSWORD", PASSWORD.to_owned()),
        ("INVITATION", text(&server.post("/api/v1/invitations", json!(null))["secret"])),
        ("DATASET_ID", dataset.clone()),
        ("FAKE_FILE_ID", label_file("Fake.csv")),
        ("TRUE_FILE_ID", label_file("True.csv")),
        ("REVIEW_ID", text(&review["id"])),
        ("FACT_CHECK_ID", "example-1".to_owned()),
        ("FEED_URL", format!("{outside}/feed.jsonl")),
        ("HUB_MODEL", "not a name".to_owned()),
        ("SUBJECT", "GloVe".to_owned()),
    ];

    // Open routes go first, while the archive is empty and so needs no model.
    let document = server.read("/api/openapi.json");
    for route in
        routes(&document).into_iter().sorted_by_key(|route| (route.has_padlock(), route.path.clone()))
    {
        let (Route { path, operation, .. }, client) =
            (&route, if route.has_padlock() { &server.client } else { &visitor });
        let parameter = match operation["parameters"][0]["example"].as_str() {
            Some(example) => example,
            None if operation["requestBody"]["content"]["application/json"].is_null() => continue,
            None if path.contains("/datasets/") => &dataset,
            None if path.contains("/members/") => "grace",
            None => &job,
        };
        let mut request = route.request(client, &server, parameter);
        if operation["requestBody"].is_object() {
            let mut example = operation["requestBody"]["content"]["application/json"]["example"].clone();
            assert!(example.is_object(), "{path} has no example");
            if path == "/api/v1/extract/url" {
                // No test asks the internet.
                example["url"] = json!(article_url);
            }
            let mut body = example.to_string();
            for (name, value) in own.iter().filter(|(name, _)| example.to_string().contains(name)) {
                assert!(text(&operation["requestBody"]["description"]).contains(name), "{path}");
                body = body.replace(name, value);
            }
            if operation["responses"]["101"].is_object() {
                let mut socket = Socket::open(&server, path, None);
                socket.0.send(body.into()).unwrap();
                let is_last =
                    |event: &Value| ["done", "failed", "unusable"].contains(&&*text(&event["type"]));
                assert_eq!(socket.until(is_last).pop().unwrap()["type"], "done", "{path}");
                continue;
            }
            request = request.header("content-type", "application/json").body(body);
        }
        let response = request.send().unwrap();
        if path == "/api/v1/studies/{id}/detectors" {
            // The request is understood. The studies' own tests wait for one to finish.
            check_error(response, 404, "not_found", "finished study");
        } else if path.starts_with("/api/v1/detectors/import/hub") {
            // Likewise. The tests of imports have a mock of the hub.
            check_error(response, 422, "invalid", "OWNER/NAME");
        } else {
            assert_eq!(response.status(), 200, "{path}: {}", response.text().unwrap());
        }
    }
}
