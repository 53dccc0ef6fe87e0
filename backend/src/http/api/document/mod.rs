//! Completes the OpenAPI document that the routes declare, with groups, padlocks and examples.

mod examples;

use serde_json::{Value, json};
use utoipa::openapi::{OpenApi, Paths};

use crate::http::auth::COOKIE;

const INTRODUCTION: &str = "Anyone may call a route that has no padlock. For the others, sign in on \
    [the pages](/sign-in), or give a token under Authorize.\n\nAn example runs as it stands, but for any words in \
    CAPITALS, which stand for something of your own.";

/// Each group's name and description, and how its paths begin after `/api/v1`.
const GROUPS: [(&str, &str, &str); 11] = [
    ("Check", "Verdicts on wording", "/check /predict /info"),
    ("Documents", "Articles out of pages and files, and sheets of results", "/extract /workbook"),
    ("Fact-checks", "Matching a text to published fact-checks, and their archive", "/fact-checks /claims"),
    (
        "Attacks",
        "Disguises, and the search for one that flips a verdict",
        "/attack /gallery /neighbours /rewrite /search /swaps",
    ),
    (
        "Detectors",
        "Listing, comparing and promoting detectors",
        "/detectors /comparisons /gate /live /promotions",
    ),
    ("Datasets", "Labelled texts to train and test on", "/datasets"),
    ("Jobs", "Training, and steering any job", "/jobs /methods"),
    ("Studies", "Comparisons of robustness", "/studies"),
    ("Reviews", "Verdicts that readers have disputed", "/disputes /reviews"),
    (
        "Accounts",
        "Signing in, members, tokens and the audit log",
        "/accounts /audit-log /invitations /member /sign- /tokens",
    ),
    ("Server", "Its state, for people and for monitors", "/status /storage /health /readyz /metrics"),
];

fn group_of(path: &str) -> Option<&'static str> {
    let path = if path == "/" { "/predict" } else { path.trim_start_matches("/api/v1") };
    let group = GROUPS.iter().find(|(.., starts)| starts.split(' ').any(|start| path.starts_with(start)));
    group.map(|&(name, ..)| name)
}

/// `members` are the routes that need an account. A public server's `/metrics` needs one too.
pub fn complete(declared: &OpenApi, members: &Paths, is_public: bool) -> Value {
    let (mut document, members) = (json!(declared), json!(members));
    document["info"]["description"] = json!(INTRODUCTION);
    document["tags"] =
        GROUPS.iter().map(|(name, about, _)| json!({"name": name, "description": about})).collect();
    document["components"]["securitySchemes"] = json!({
        "token": {"type": "http", "scheme": "bearer", "description": "From the Team page."},
        "session": {"type": "apiKey", "in": "cookie", "name": COOKIE, "description": "Signing in sets it."},
    });
    for (path, methods) in document["paths"].as_object_mut().into_iter().flatten() {
        for (method, operation) in methods.as_object_mut().into_iter().flatten() {
            operation["tags"] = group_of(path).into_iter().collect();
            if members[path][method].is_object() || (is_public && path == "/metrics") {
                operation["security"] = json!([{"token": []}, {"session": []}]);
            }
            examples::add(path, operation);
        }
    }
    document
}
