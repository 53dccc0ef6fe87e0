//! Asks an outside classifier over HTTP.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use anyhow::{Context, Result, anyhow, ensure};
use backon::BlockingRetryable;
use serde::Deserialize;
use serde_json::json;
use tokio::runtime::Handle;
use tokio_util::sync::CancellationToken;
use wolfcheck_datasets::labels::normalise;
use wolfcheck_extract::{Allowed, FetchError, Fetcher, SystemResolver};
use wolfcheck_shared::study::Classifier;

const MAX_REPLY_BYTES: usize = 1 << 20;
const DEADLINE: Duration = Duration::from_secs(60);
const RETRY_DELAY_SECONDS: [u64; 3] = [1, 2, 5];
/// Rounded probabilities do not add up exactly.
const SUM_TOLERANCE: f64 = 0.05;

#[derive(Deserialize)]
#[serde(untagged)]
enum Reply {
    /// Wolfcheck's own.
    Verdict {
        probabilities: BTreeMap<String, f64>,
    },
    /// That of text-embeddings-inference and of transformers' pipelines, for one text or a batch of one.
    Scores(Vec<Score>),
    Batch([Vec<Score>; 1]),
}

#[derive(Deserialize)]
struct Score {
    label: String,
    score: f64,
}

pub struct ClassifierClient {
    fetcher: Fetcher,
    key: Option<String>,
    handle: Handle,
    cancel: CancellationToken,
}

impl ClassifierClient {
    pub fn new(allowed: Allowed, key: Option<String>, handle: Handle) -> Result<Self> {
        let fetcher = Fetcher::new(Arc::new(SystemResolver), allowed, MAX_REPLY_BYTES, DEADLINE)?;
        Ok(Self { fetcher, key, handle, cancel: CancellationToken::new() })
    }

    pub fn cancelled_by(self, cancel: &CancellationToken) -> Self {
        Self { cancel: cancel.clone(), ..self }
    }

    /// Each label's probability. It blocks, so do not call it from an async task.
    pub(crate) fn classify(&self, classifier: &Classifier, text: &str) -> Result<BTreeMap<String, f64>> {
        let request = json!({classifier.field.as_deref().unwrap_or("text"): text}).to_string();
        let post = || self.fetcher.post_json(&classifier.url, request.clone(), self.key.as_deref());
        let reply = (|| self.handle.block_on(self.cancel.run_until_cancelled(post())).transpose())
            .retry(RETRY_DELAY_SECONDS.map(Duration::from_secs).into_iter())
            .when(|error| matches!(error, FetchError::Status(429 | 500..) | FetchError::Unreachable))
            .call();
        read(&reply.map_err(explain)?.context("The study was cancelled")?.bytes, &classifier.labels)
    }
}

fn explain(error: FetchError) -> anyhow::Error {
    match error {
        FetchError::NotWeb => anyhow!("Its address is no web address, or holds a password"),
        FetchError::NotPublic => anyhow!("It is on a private network. Allow that with --classifier-allow"),
        FetchError::TooLarge(limit) => anyhow!("Its reply is larger than {limit} bytes"),
        FetchError::TooSlow => anyhow!("It did not answer in {} seconds", DEADLINE.as_secs()),
        FetchError::Status(status) => {
            anyhow!("It answered with status {status}. Check its address and its `field`")
        }
        FetchError::Undecodable => anyhow!("Its reply is in a content encoding that could not be read"),
        FetchError::TooManyRedirects | FetchError::Unreachable => anyhow!("It could not be reached"),
    }
}

fn read(reply: &[u8], new_names: &BTreeMap<String, String>) -> Result<BTreeMap<String, f64>> {
    let shapes =
        r#"Its reply is neither {"probabilities": {LABEL: P, …}} nor [{"label": LABEL, "score": P}, …]"#;
    let scores: Vec<(String, f64)> = match serde_json::from_slice(reply).ok().context(shapes)? {
        Reply::Verdict { probabilities } => probabilities.into_iter().collect(),
        Reply::Scores(scores) | Reply::Batch([scores]) => {
            scores.into_iter().map(|each| (each.label, each.score)).collect()
        }
    };
    let sum: f64 = scores.iter().map(|(_, score)| score).sum();
    ensure!(
        (sum - 1.0).abs() <= SUM_TOLERANCE && scores.iter().all(|(_, score)| *score >= 0.0),
        "Its scores add up to {sum:.2}. It must give a probability for every label"
    );
    let mut probabilities = BTreeMap::new();
    for (label, score) in scores {
        let renamed = new_names.iter().find(|(old, _)| normalise(old) == normalise(&label));
        *probabilities.entry(normalise(renamed.map_or(&label, |(_, new)| new))).or_default() += score / sum;
    }
    Ok(probabilities)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn three_shapes_of_reply_give_the_same_probabilities() {
        let new_names = BTreeMap::from([("LABEL_1".to_owned(), "Fake".to_owned())]);
        let list = r#"[{"label": "LABEL_1", "score": 0.75}, {"label": "REAL", "score": 0.25}]"#;
        let verdict = r#"{"label": "fake", "probabilities": {"fake": 0.75, "real": 0.25}}"#;
        for reply in [verdict, list, &format!("[{list}]")] {
            let probabilities = read(reply.as_bytes(), &new_names).unwrap();
            assert_eq!(json!(probabilities), json!({"fake": 0.75, "real": 0.25}));
        }
    }

    #[test]
    fn logits_and_other_replies_are_refused() {
        for reply in [
            r#"{"probabilities": {"fake": 3, "real": -2}}"#,
            r#"[{"label": "fake", "score": 0.6}]"#,
            "<html>",
        ] {
            assert!(read(reply.as_bytes(), &BTreeMap::new()).is_err(), "{reply}");
        }
    }
}
