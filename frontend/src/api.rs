//! Every call to the server. An error is a sentence that says what to do next.

use gloo_net::http::{Request, Response};
use serde::{Serialize, de::DeserializeOwned};
use web_sys::AbortController;
use wolfcheck_shared::{api::*, attack::Neighbours};

pub type Reply<T> = Result<T, String>;

pub async fn status() -> Reply<Status> {
    read(Request::get("/api/v1/status").send().await).await
}

pub async fn detectors() -> Reply<Vec<DetectorSummary>> {
    let list: DetectorList = read(Request::get("/api/v1/detectors").send().await).await?;
    Ok(list.detectors)
}

pub async fn check(text: String, detector: &str) -> Reply<Verdict> {
    post("/api/v1/check", &CheckRequest { text, detector: Some(detector.to_owned()) }).await
}

pub async fn neighbours(words: Vec<String>) -> Reply<Neighbours> {
    let response: NeighboursResponse = post("/api/v1/neighbours", &NeighboursRequest { words }).await?;
    Ok(response.neighbours)
}

/// Dropping the future aborts the request, and the server then stops working on it.
async fn post<T: DeserializeOwned>(path: &str, body: &impl Serialize) -> Reply<T> {
    struct AbortOnDrop(AbortController);
    impl Drop for AbortOnDrop {
        fn drop(&mut self) {
            self.0.abort();
        }
    }
    let guard = AbortController::new().ok().map(AbortOnDrop);
    let signal = guard.as_ref().map(|guard| guard.0.signal());
    read(async { Request::post(path).abort_signal(signal.as_ref()).json(body)?.send().await }.await).await
}

async fn read<T: DeserializeOwned>(response: Result<Response, gloo_net::Error>) -> Reply<T> {
    let response = response
        .map_err(|_| "Wolfcheck's server cannot be reached. Check that it is running, then try again.")?;
    let unexpected = |_| {
        format!("The server gave an unexpected answer (status {}). Try again in a moment.", response.status())
    };
    if response.ok() {
        response.json().await.map_err(unexpected)
    } else {
        Err(response.json::<ErrorResponse>().await.map_err(unexpected)?.error.message)
    }
}
