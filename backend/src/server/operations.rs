//! What an orchestrator and a monitor ask for.

use std::{
    fs,
    sync::{Arc, LazyLock},
    time::{Duration, Instant},
};

use axum::{
    extract::{MatchedPath, Request, State},
    http::header::CONTENT_TYPE,
    middleware::{self, Next},
    response::{IntoResponse, Response},
};
use itertools::Itertools;
use prometheus_client::{
    encoding::text::encode,
    metrics::{
        family::Family,
        gauge::{ConstGauge, Gauge},
    },
    registry::Registry,
};
use utoipa_axum::{router::OpenApiRouter, routes};
use wolfcheck_shared::{api::ErrorResponse, training::JobState};

use super::{App, error::ApiError, team};
use crate::telemetry::{STAGES, Timings, timings};

const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";
const STORE_PATIENCE: Duration = Duration::from_secs(2);
const METHODS: [&str; 4] = ["GET", "HEAD", "POST", "DELETE"];

static REQUESTS: LazyLock<Timings<3>> = LazyLock::new(timings);

pub fn routes(app: &Arc<App>) -> OpenApiRouter<Arc<App>> {
    OpenApiRouter::new()
        .routes(routes!(show_metrics))
        .route_layer(middleware::from_fn_with_state(app.clone(), team::require_member_in_public))
        .routes(routes!(check_health))
        .routes(routes!(check_readiness))
}

/// Times and logs a request by its route's pattern, so that nothing that a user wrote is kept.
pub async fn observe(request: Request, next: Next) -> Response {
    let route = request.extensions().get::<MatchedPath>().map_or("other", MatchedPath::as_str).to_owned();
    let method = METHODS.into_iter().find(|known| request.method() == *known).unwrap_or("other");
    let start = Instant::now();
    let response = next.run(request).await;
    let (status, seconds) = (response.status().as_u16(), start.elapsed().as_secs_f64());
    tracing::info!(target: "request", method, route, status, seconds, "Answered");
    let labels = [("method", method.to_owned()), ("route", route), ("status", status.to_string())];
    REQUESTS.get_or_create(&labels).observe(seconds);
    response
}

/// Liveness. It answers once a detector is warm, whatever the state of the database.
#[utoipa::path(get, path = "/healthz", responses((status = OK, body = String)))]
async fn check_health() -> &'static str {
    "ok"
}

/// Readiness: the database answers too.
#[utoipa::path(get, path = "/readyz", responses((status = OK, body = String), (status = 503, body = ErrorResponse)))]
async fn check_readiness(State(app): State<Arc<App>>) -> Result<&'static str, ApiError> {
    match tokio::time::timeout(STORE_PATIENCE, app.store.ping()).await {
        Ok(Ok(())) => Ok("ok"),
        _ => Err(ApiError::Unavailable),
    }
}

/// For Prometheus. With `--public`, it needs a sign-in unless it is asked from this machine.
#[utoipa::path(get, path = "/metrics", responses((status = OK, body = String, content_type = "application/openmetrics-text")))]
async fn show_metrics(State(app): State<Arc<App>>) -> Result<Response, ApiError> {
    let mut registry = Registry::with_prefix("wolfcheck");
    registry.register("request_seconds", "Requests, until their answer starts", REQUESTS.clone());
    registry.register("stage_seconds", "The stages of a check", STAGES.clone());
    let queues = app.queues().map(|(name, queue)| (name, queue.under_way()));
    registry.register("queued", "Work that is running or waiting", gauges("queue", queues));
    registry.register(
        "websockets",
        "Visitors' open websockets",
        ConstGauge::new(app.guard.open_sockets() as i64),
    );
    if let Some(bytes) = resident_bytes() {
        registry.register("resident_bytes", "This process's memory", ConstGauge::new(bytes));
    }
    // The rest must still be there while the database is not.
    let stored = async { anyhow::Ok((app.store.jobs().await?, app.store.visitor_tokens_today().await?)) };
    if let Ok(Ok((jobs, tokens))) = tokio::time::timeout(STORE_PATIENCE, stored).await {
        let counts = jobs.iter().counts_by(|job| job.state.name());
        let states =
            JobState::ALL.map(|state| (state.name(), counts.get(state.name()).copied().unwrap_or(0)));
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
