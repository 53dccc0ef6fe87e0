//! A stand-in for an OpenAI-compatible server, on loopback.

use std::{
    collections::VecDeque,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use axum::{
    Json, Router,
    body::Body,
    extract::State,
    http::{HeaderMap, StatusCode},
    response::{IntoResponse, Response},
    routing::post,
};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use tokio::{io::AsyncWriteExt, net::TcpListener, runtime::Runtime};
use tokio_util::io::ReaderStream;
use wolfcheck_llm::Remote;
use wolfcheck_tests::Sandbox;

pub const KEY: &str = "sk-very-secret";
const EVENT_STREAM: [(&str, &str); 1] = [("content-type", "text/event-stream")];

#[derive(Default)]
pub struct Ledger {
    pub requests: Vec<Value>,
    /// Statuses and bodies to give before any ordinary answer. A string is sent as a stream's events.
    pub script: VecDeque<(u16, Value)>,
    /// Asked when the script is empty. `None` gives the ordinary answer.
    pub rule: Option<Rule>,
    pub omits_retry_after: bool,
    pub is_down: bool,
    pub delay: Duration,
    /// A stream stops after its first word, and stays open.
    pub stalls: bool,
    pub most_at_once: usize,
    /// The requests that are open. It falls when a client hangs up.
    pub at_once: usize,
}

pub type Rule = fn(&Value) -> Option<(u16, Value)>;

struct OpenRequest(Arc<Mutex<Ledger>>);

impl Drop for OpenRequest {
    fn drop(&mut self) {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).at_once -= 1;
    }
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

    pub fn client(&self) -> Remote {
        Remote::new(&format!("{}/v1", self.url), "mock".to_owned(), Some(KEY.to_owned()), 4).unwrap()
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

/// It sends comments, as proxies do, which also tells it when the client has gone.
fn stalled_stream(open: OpenRequest) -> Response {
    let (mut writer, reader) = tokio::io::duplex(1_024);
    tokio::spawn(async move {
        let _open = open;
        let mut line = format!("data: {}\n\n", json!({"choices": [{"delta": {"content": "Once"}}]}));
        while writer.write_all(line.as_bytes()).await.is_ok() {
            line = ": working\n\n".to_owned();
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
    });
    (EVENT_STREAM, Body::from_stream(ReaderStream::new(reader))).into_response()
}

async fn answer(
    State(ledger): State<Arc<Mutex<Ledger>>>,
    headers: HeaderMap,
    Json(request): Json<Value>,
) -> Response {
    assert_eq!(headers["authorization"], format!("Bearer {KEY}"));
    let (scripted, delay, retry_after, stalls) = {
        let mut ledger = ledger.lock().unwrap();
        ledger.requests.push(request.clone());
        ledger.at_once += 1;
        ledger.most_at_once = ledger.most_at_once.max(ledger.at_once);
        let outage = ledger.is_down.then(|| (503, json!({"error": {"message": "Down"}})));
        let scripted = outage.or_else(|| ledger.script.pop_front()).or_else(|| ledger.rule?(&request));
        let retry_after = (!ledger.omits_retry_after).then_some([("retry-after", "0")]);
        (scripted, ledger.delay, retry_after, ledger.stalls)
    };
    let open = OpenRequest(ledger);
    tokio::time::sleep(delay).await;
    match scripted {
        Some((_, Value::String(events))) => return (EVENT_STREAM, events).into_response(),
        Some((status, body)) => {
            return (StatusCode::from_u16(status).unwrap(), retry_after, Json(body)).into_response();
        }
        None if stalls => return stalled_stream(open),
        None => {}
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
    (EVENT_STREAM, events.concat()).into_response()
}
