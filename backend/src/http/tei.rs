//! The live detector in the shapes of text-embeddings-inference and of Hugging Face's Inference API, so that their clients work.

use std::{collections::BTreeMap, thread};

use axum::{
    Json,
    body::Body,
    extract::{Request, State},
    http::{StatusCode, header::CONTENT_LENGTH},
    middleware::Next,
    response::Response,
};
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use utoipa::ToSchema;
use utoipa_axum::{router::OpenApiRouter, routes};
use wolfcheck_shared::{
    api::{BatchRequest, ErrorDetail},
    examples::MIRACLE_CURE,
};
use wolfcheck_store::Refusal;

use super::{Api, Routes, api::check::check_batch, body::JsonBody, error::Reply};

#[derive(Deserialize, ToSchema)]
#[serde(untagged, expecting = "a text, a pair of texts, or a list such as [[text], [text, text]]")]
enum Inputs {
    Text(String),
    /// Two texts are read as one article, such as a headline and its body.
    Pair(Vec<String>),
    Batch(Vec<Vec<String>>),
}

/// `truncate` and `truncation_direction` are ignored, since a long text is read in windows.
#[derive(Deserialize, ToSchema)]
struct PredictRequest {
    inputs: Inputs,
    /// Gives logarithms of the probabilities, which are logits.
    #[serde(default)]
    raw_scores: Option<bool>,
    /// As huggingface_hub sends them. With them, even one text's answer is a list of lists, as that client expects.
    #[serde(default)]
    parameters: Option<Parameters>,
}

#[derive(Clone, Copy, Default, Deserialize, ToSchema)]
#[schema(as = PredictParameters)]
struct Parameters {
    /// How many of the likeliest labels to give.
    #[schema(minimum = 1)]
    top_k: Option<usize>,
    function_to_apply: Option<ScoreFunction>,
}

/// What is applied to the logits.
#[derive(Clone, Copy, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
enum ScoreFunction {
    Softmax,
    Sigmoid,
    None,
}

impl ScoreFunction {
    fn score(self, probability: f64) -> f64 {
        match self {
            // The sigmoid of a label's log-odds is its probability too.
            Self::Softmax | Self::Sigmoid => probability,
            Self::None => probability.max(f64::MIN_POSITIVE).ln(),
        }
    }
}

#[derive(Serialize, ToSchema)]
struct Prediction {
    score: f64,
    label: String,
}

#[derive(Serialize, ToSchema)]
#[serde(untagged)]
enum Predictions {
    One(Vec<Prediction>),
    Batch(Vec<Vec<Prediction>>),
}

#[derive(Serialize, ToSchema)]
struct PredictError {
    error: String,
    error_type: &'static str,
}

pub fn routes() -> Routes {
    OpenApiRouter::new().routes(routes!(predict)).routes(routes!(predict_at_root)).routes(routes!(show_info))
}

/// The same as `/predict`. huggingface_hub's `InferenceClient` calls it.
#[utoipa::path(post, path = "/",
    request_body(content = PredictRequest, example = json!({"inputs": MIRACLE_CURE.trim_end(), "parameters": {"top_k": 1}})),
    responses((status = OK, body = Predictions), (status = "4XX", body = PredictError)))]
async fn predict_at_root(server: Api, request: JsonBody<PredictRequest>) -> Reply<Predictions> {
    predict(server, request).await
}

/// Each label's probability, the likeliest first. They are even for a text that the detector cannot judge, such as a recipe.
#[utoipa::path(post, path = "/predict", request_body = PredictRequest,
    responses((status = OK, body = Predictions), (status = "4XX", body = PredictError)))]
async fn predict(server: Api, JsonBody(request): JsonBody<PredictRequest>) -> Reply<Predictions> {
    let (is_batch, inputs) = match request.inputs {
        Inputs::Text(text) => (false, vec![vec![text]]),
        Inputs::Pair(texts) => (false, vec![texts]),
        Inputs::Batch(inputs) => (true, inputs),
    };
    if !inputs.iter().all(|texts| (1..=2).contains(&texts.len())) {
        let message = "An input is one text or a pair. Write a batch as [[text], [text], …].";
        return Err(Refusal::Invalid(message.to_owned()).into());
    }
    let Parameters { top_k, function_to_apply } = request.parameters.unwrap_or_default();
    if top_k == Some(0) {
        return Err(Refusal::Invalid("top_k must be at least 1.".to_owned()).into());
    }
    let usual = if request.raw_scores == Some(true) { ScoreFunction::None } else { ScoreFunction::Softmax };
    let function = function_to_apply.unwrap_or(usual);
    let texts = inputs.iter().map(|texts| texts.join("\n\n")).collect();
    let Json(batch) = check_batch(server, JsonBody(BatchRequest { texts, detector: None })).await?;
    let mut all = batch.results.into_iter().map(|verdict| {
        let even = (!verdict.has_score()).then(|| 1.0 / verdict.probabilities.len() as f64);
        let predictions = (verdict.probabilities.into_iter())
            .map(|(label, share)| Prediction { score: function.score(even.unwrap_or(share)), label });
        predictions.sorted_by(|a, b| b.score.total_cmp(&a.score)).take(top_k.unwrap_or(usize::MAX)).collect()
    });
    Ok(Json(if is_batch || request.parameters.is_some() {
        Predictions::Batch(all.collect())
    } else {
        Predictions::One(all.next().unwrap_or_default())
    }))
}

/// The live detector's labels, and the limits.
#[utoipa::path(get, path = "/info", responses((status = OK, body = Object), (status = "4XX", body = PredictError)))]
async fn show_info(State(server): Api) -> Reply<Value> {
    let detector = server.unqueued(|app| app.detectors()?.get(None)).await?;
    let (card, precision) =
        (detector.card(), detector.encoder().map(|encoder| encoder.precision().to_string()));
    Ok(Json(json!({
        "model_id": card.id,
        "served_model_name": card.id,
        "model_sha": null,
        "model_dtype": precision.as_deref().unwrap_or("fp32").replace("fp", "float"),
        "model_type": {"classifier": {
            "id2label": card.labels.iter().enumerate().collect::<BTreeMap<_, _>>(),
            "label2id": card.labels.iter().zip(0..).collect::<BTreeMap<_, usize>>(),
        }},
        "max_concurrent_requests": server.checks.size(),
        "max_input_length": server.limits.max_tokens,
        "max_batch_tokens": server.limits.max_tokens.saturating_mul(server.limits.max_batch),
        "max_batch_requests": null,
        "max_client_batch_size": server.limits.max_batch,
        "auto_truncate": true,
        "tokenization_workers": thread::available_parallelism().map_or(1, usize::from),
        "version": env!("CARGO_PKG_VERSION"),
        "sha": null,
        "docker_label": null,
    })))
}

pub async fn reshape_errors(request: Request, next: Next) -> Response {
    let is_theirs = ["/", "/predict", "/info"].contains(&request.uri().path());
    let mut response = next.run(request).await;
    if is_theirs && let Some(ErrorDetail { message, .. }) = response.extensions().get().cloned() {
        let error_type = match response.status() {
            StatusCode::TOO_MANY_REQUESTS => "Overloaded",
            status if status.is_client_error() => "Validation",
            _ => "Backend",
        };
        *response.body_mut() = Body::from(json!(PredictError { error: message, error_type }).to_string());
        response.headers_mut().remove(CONTENT_LENGTH);
    }
    response
}
