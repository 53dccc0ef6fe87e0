//! What an orchestrator and a monitor ask for.

use std::{
    fs,
    sync::Arc,
    time::{Duration, Instant},
};

use axum::{
    extract::{MatchedPath, Request, State},
    http::header::CONTENT_TYPE,
    middleware::{self, Next},
    response::{IntoResponse, Response},
};
use prometheus_client::{
    encoding::text::encode,
    metrics::{
        family::Family,
        gauge::{ConstGauge, Gauge},
    },
    registry::Registry,
};
use strum::VariantArray;
use utoipa_axum::{router::OpenApiRouter, routes};
use wolfcheck_shared::{api::ErrorResponse, training::JobState};

use super::{Api, Routes, ServerState, auth, error::ApiError};
use crate::telemetry::STAGES;

const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";
const STORE_TIMEOUT: Duration = Duration::from_secs(2);
const METHODS: [&str; 4] = ["GET", "HEAD", "POST", "DELETE"];

pub fn routes(server: &Arc<ServerState>) -> Routes {
    OpenApiRouter::new()
        .routes(routes!(show_metrics))
        .route_layer(middleware::from_fn_with_state(server.clone(), auth::require_member_in_public))
        .routes(routes!(check_health))
        .routes(routes!(check_health_for_tei))
        .routes(routes!(check_readiness))
}

/// Times and logs a request by its route's pattern, so that nothing that a user wrote is kept.
pub async fn observe(State(server): Api, request: Request, next: Next) -> Response {
    let route = request.extensions().get::<MatchedPath>().map_or("other", MatchedPath::as_str).to_owned();
    let method = METHODS.into_iter().find(|known| request.method() == *known).unwrap_or("other");
    let start = Instant::now();
    let response = next.run(request).await;
    let (status, seconds) = (response.status().as_u16(), start.elapsed().as_secs_f64());
    tracing::info!(target: "request", method, route, status, seconds, "Answered");
    let labels = [("method", method.to_owned()), ("route", route), ("status", status.to_string())];
    server.request_timings.get_or_create(&labels).observe(seconds);
    response
}

/// Liveness. It answers once a detector is warm, whatever the state of the database.
#[utoipa::path(get, path = "/healthz", responses((status = OK, body = String)))]
async fn check_health() -> &'static str {
    "ok"
}

/// The same, where the clients of text-embeddings-inference ask for it.
#[utoipa::path(get, path = "/health", responses((status = OK, body = String)))]
async fn check_health_for_tei() -> &'static str {
    check_health().await
}

/// Readiness: the database answers too, and the data folder is there.
#[utoipa::path(get, path = "/readyz", responses((status = OK, body = String), (status = 503, body = ErrorResponse)))]
async fn check_readiness(State(server): Api) -> Result<&'static str, ApiError> {
    match tokio::time::timeout(STORE_TIMEOUT, server.store.ping()).await {
        Ok(Ok(())) => Ok("ok"),
        _ => Err(ApiError::Unavailable),
    }
}

/// For Prometheus. With `--public`, it needs a sign-in unless the client is among `--exempt-clients`.
#[utoipa::path(get, path = "/metrics", responses((status = OK, body = String, content_type = "application/openmetrics-text")))]
async fn show_metrics(State(server): Api) -> Result<Response, ApiError> {
    let mut registry = Registry::with_prefix("wolfcheck");
    registry.register(
        "request_seconds",
        "Requests, until their answer starts",
        server.request_timings.clone(),
    );
    registry.register("stage_seconds", "The stages of a check", STAGES.clone());
    registry.register("queued", "Work that is running or waiting", gauges("queue", server.queue_lengths()));
    registry.register(
        "websockets",
        "Visitors' open websockets",
        ConstGauge::new(server.guard.open_sockets() as i64),
    );
    if let Some(bytes) = resident_bytes() {
        registry.register("resident_bytes", "This process's memory", ConstGauge::new(bytes));
    }
    // The rest must still be there while the database is not.
    let stored =
        async { anyhow::Ok((server.store.count_jobs().await?, server.store.visitor_tokens_today().await?)) };
    if let Ok(Ok((jobs, tokens))) = tokio::time::timeout(STORE_TIMEOUT, stored).await {
        let count =
            |state: &JobState| (state.name(), jobs.get(state.name()).map_or(0, |&count| count as usize));
        let states = JobState::VARIANTS.iter().map(count);
        registry.register("jobs", "Jobs in the store", gauges("state", states));
        registry.register(
            "visitor_llm_tokens",
            "Spent today, towards the daily cap",
            ConstGauge::new(tokens),
        );
    }
    let mut text = String::new();
    encode(&mut text, &registry).map_err(anyhow::Error::from)?;
    Ok(([(CONTENT_TYPE, OPEN_METRICS)], text).into_response())
}

type Gauges = Family<[(&'static str, &'static str); 1], Gauge>;

fn gauges(label: &'static str, values: impl IntoIterator<Item = (&'static str, usize)>) -> Gauges {
    let family = Gauges::default();
    for (name, value) in values {
        family.get_or_create(&[(label, name)]).set(value as i64);
    }
    family
}

fn resident_bytes() -> Option<i64> {
    let status = fs::read_to_string("/proc/self/status").ok()?;
    let kibibytes =
        status.lines().find_map(|line| line.strip_prefix("VmRSS:")?.trim().strip_suffix(" kB"))?;
    Some(kibibytes.parse::<i64>().ok()? * 1024)
}
