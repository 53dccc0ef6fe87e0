//! Sends checks at a steady rate, whether or not earlier ones have been answered.

use std::time::{Duration, Instant};

use reqwest::Client;
use serde_json::json;
use tokio::{runtime::Runtime, task::JoinSet, time};

use crate::Server;

const VISITORS: usize = 250;

/// The visitors come through a proxy on loopback.
pub struct Load {
    url: String,
    client: Client,
    /// Each gives its status, whether it has `Retry-After`, and its seconds.
    requests: JoinSet<reqwest::Result<(u16, bool, f64)>>,
    runtime: Runtime,
}

#[derive(Default)]
pub struct Outcome {
    /// The seconds of each that got 200.
    pub answered: Vec<f64>,
    /// With 429 and `Retry-After`.
    pub refused: usize,
    pub others: usize,
}

impl Load {
    pub fn on(server: &Server) -> Self {
        let (url, client) = (format!("{}/api/v1/check", server.url), Client::builder().no_proxy().build());
        Self { url, client: client.unwrap(), requests: JoinSet::new(), runtime: Runtime::new().unwrap() }
    }

    /// Returns once the last has been sent.
    pub fn offer(&mut self, in_a_second: f64, texts: impl Iterator<Item = String>) {
        let Self { url, client, requests, runtime } = self;
        runtime.block_on(async {
            let mut ticks = time::interval(Duration::from_secs_f64(in_a_second.recip()));
            for text in texts {
                ticks.tick().await;
                let visitor = format!("192.0.2.{}", requests.len() % VISITORS);
                let request =
                    client.post(&*url).header("x-forwarded-for", visitor).json(&json!({"text": text}));
                requests.spawn(async move {
                    let (start, response) = (Instant::now(), request.send().await?);
                    let (status, says_when) =
                        (response.status().as_u16(), response.headers().contains_key("retry-after"));
                    response.bytes().await.map(|_| (status, says_when, start.elapsed().as_secs_f64()))
                });
            }
        });
    }

    /// Waits for the answers.
    pub fn finish(self) -> Outcome {
        let mut outcome = Outcome::default();
        for answer in self.runtime.block_on(self.requests.join_all()) {
            match answer {
                Ok((200, _, seconds)) => outcome.answered.push(seconds),
                Ok((429, true, _)) => outcome.refused += 1,
                _ => outcome.others += 1,
            }
        }
        outcome
    }
}
