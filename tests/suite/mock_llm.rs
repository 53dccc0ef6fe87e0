//! A stand-in for an OpenAI-compatible server, on loopback.

use std::{
    collections::VecDeque,
    sync::{Arc, Mutex, MutexGuard},
    time::Duration,
};

use axum::{
    Json, Router,
    extract::State,
    http::{HeaderMap, StatusCode},
    response::{IntoResponse, Response},
    routing::post,
};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use tokio::{net::TcpListener, runtime::Runtime};
use wolfcheck_tests::Sandbox;

pub const KEY: &str = "sk-very-secret";

#[derive(Default)]
pub struct Ledger {
    pub requests: Vec<Value>,
    /// Statuses and bodies to give before any ordinary answer.
    pub script: VecDeque<(u16, Value)>,
    pub delay: Duration,
    pub most_at_once: usize,
    at_once: usize,
}

pub struct MockLlm {
    url: String,
    ledger: Arc<Mutex<Ledger>>,
    _runtime: Runtime,
}

/// Serves `router` on loopback for as long as `runtime` lives, and gives its address.
pub fn serve(runtime: &Runtime, router: Router) -> String {
    let listener = runtime.block_on(TcpListener::bind("127.0.0.1:0")).unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    runtime.spawn(axum::serve(listener, router).into_future());
    url
}

impl MockLlm {
    pub fn start() -> Self {
        let (runtime, ledger) = (Runtime::new().unwrap(), Arc::default());
        let url = serve(
            &runtime,
            Router::new().route("/v1/chat/completions", post(answer)).with_state(Arc::clone(&ledger)),
        );
        Self { url, ledger, _runtime: runtime }
    }

    pub fn ledger(&self) -> MutexGuard<'_, Ledger> {
        self.ledger.lock().unwrap()
    }

    pub fn attach(&self, sandbox: Sandbox) -> Sandbox {
        self.attach_as("LLM", sandbox)
    }

    pub fn attach_as(&self, role: &str, sandbox: Sandbox) -> Sandbox {
        sandbox
            .with(&format!("WOLFCHECK_{role}_URL"), &format!("{}/v1", self.url))
            .with(&format!("WOLFCHECK_{role}_MODEL"), "mock")
            .with(&format!("WOLFCHECK_{role}_KEY"), KEY)
    }
}

pub fn saying(content: Value) -> Value {
    json!({"choices": [{"message": {"content": content, "refusal": null}, "finish_reason": "stop"}]})
}

/// A made-up word that depends on `text` alone.
fn word_for(text: &str) -> String {
    Sha256::digest(text)[..5].iter().map(|byte| char::from(b'a' + byte % 26)).collect()
}

async fn answer(
    State(ledger): State<Arc<Mutex<Ledger>>>,
    headers: HeaderMap,
    Json(request): Json<Value>,
) -> Response {
    assert_eq!(headers["authorization"], format!("Bearer {KEY}"));
    let (scripted, delay) = {
        let mut ledger = ledger.lock().unwrap();
        ledger.requests.push(request.clone());
        ledger.at_once += 1;
        ledger.most_at_once = ledger.most_at_once.max(ledger.at_once);
        (ledger.script.pop_front(), ledger.delay)
    };
    tokio::time::sleep(delay).await;
    ledger.lock().unwrap().at_once -= 1;
    if let Some((status, body)) = scripted {
        return (StatusCode::from_u16(status).unwrap(), [("retry-after", "0")], Json(body)).into_response();
    }

    let [system, user] = [0, 1].map(|index| request["messages"][index]["content"].as_str().unwrap());
    let content = if system.contains("inventing instructions") {
        format!("Instruction: \"Write it <b>like</b> a {}.\"", word_for(&request.to_string()))
    } else if system.contains("Yes or No") {
        "Yes.".to_owned()
    } else if system.contains("You judge news") {
        format!("That is {}.", if user.contains("wizard") { "FAKE" } else { "real" })
    } else {
        let (text, instruction) = user.rsplit_once("\n\n").unwrap();
        format!("Here is the rewritten text:\n\n{text} {}", word_for(instruction))
    };
    if request["stream"] != true {
        return Json(saying(json!(content))).into_response();
    }
    let deltas = [Value::Null].into_iter().chain(content.split_inclusive(' ').map(|word| json!(word)));
    let chunks = deltas
        .map(|content| json!({"choices": [{"delta": {"content": content}}]}))
        .chain([json!({"choices": [], "usage": {}})]);
    let events: Vec<String> = chunks
        .map(|chunk| chunk.to_string())
        .chain(["[DONE]".to_owned()])
        .map(|data| format!("data: {data}\n\n"))
        .collect();
    ([("content-type", "text/event-stream")], events.concat()).into_response()
}
