//! Launching, steering and watching jobs.

use std::time::Duration;

use axum::extract::{WebSocketUpgrade, ws::WebSocket};
use serde::Deserialize;
use wolfcheck_shared::{
    jobs::{Job, JobList, JobQuery, Resumption, TrainingRequest},
    method::MethodCatalog,
    rows::TrainingEstimate,
    training::NumberedEvent,
};
use wolfcheck_store::Store;

use super::prelude::*;
use crate::{http::socket::send, services::training};

/// Events come from another process, by way of the database.
const POLL_INTERVAL: Duration = Duration::from_millis(250);

#[derive(Deserialize)]
struct After {
    #[serde(default)]
    after: i64,
}

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(list_methods))
        .routes(routes!(list_jobs, create_job))
        .routes(routes!(estimate_job))
        .routes(routes!(show_job, delete_job))
        .routes(routes!(cancel_job))
        .routes(routes!(resume_job))
        .routes(routes!(stream_events))
}

/// The training methods, the fields of a recipe, and the presets.
#[utoipa::path(get, path = "/api/v1/methods", responses((status = OK, body = MethodCatalog)))]
async fn list_methods() -> Json<&'static MethodCatalog> {
    Json(wolfcheck_training::methods::catalog())
}

/// For administrators. Deletes a job that has ended, with its events and report. A detector that it made stays.
#[utoipa::path(delete, path = "/api/v1/jobs/{id}", params(("id" = String, Path)), responses((status = OK, body = Job)))]
async fn delete_job(
    Administrator(member): Administrator,
    State(server): Api,
    Path(id): Path<String>,
) -> Reply<Job> {
    Ok(Json(server.store.delete_job(&id, &member).await?))
}

/// A page of jobs, the newest first. `kind` is `training` or `study`, `limit` is 100 unless given, and `before` is the `next` of the page before.
#[utoipa::path(get, path = "/api/v1/jobs",
    params(("kind" = Option<String>, Query), ("limit" = Option<usize>, Query), ("before" = Option<String>, Query)),
    responses((status = OK, body = JobList)))]
async fn list_jobs(State(server): Api, Query(page): Query<JobQuery>) -> Reply<JobList> {
    Ok(Json(server.store.jobs(&page).await?))
}

/// Checks a job as a launch would, and says which rows it would use and what it would cost.
#[utoipa::path(post, path = "/api/v1/jobs/estimate", request_body = TrainingRequest, responses((status = OK, body = TrainingEstimate)))]
async fn estimate_job(
    State(server): Api,
    JsonBody(mut request): JsonBody<TrainingRequest>,
) -> Reply<TrainingEstimate> {
    server.team.run(move |app, _| training::estimate_job(app, &mut request)).await.map(Json)
}

/// Queues a training job.
#[utoipa::path(post, path = "/api/v1/jobs", request_body = TrainingRequest, responses((status = OK, body = Job)))]
async fn create_job(
    State(server): Api,
    Extension(member): SignedIn,
    JsonBody(request): JsonBody<TrainingRequest>,
) -> Reply<Job> {
    server.team.run(move |app, _| training::launch(app, request, &member.name)).await.map(Json)
}

/// A job and its state.
#[utoipa::path(get, path = "/api/v1/jobs/{id}", params(("id" = String, Path)), responses((status = OK, body = Job)))]
async fn show_job(State(server): Api, Path(id): Path<String>) -> Reply<Job> {
    Ok(Json(server.store.job(&id).await?))
}

/// Stops a job. It can be resumed.
#[utoipa::path(post, path = "/api/v1/jobs/{id}/cancel", params(("id" = String, Path)), responses((status = OK, body = Job)))]
async fn cancel_job(State(server): Api, Path(id): Path<String>) -> Reply<Job> {
    Ok(Json(server.store.cancel_job(&id).await?))
}

/// Queues a paused, cancelled or failed job again. It goes on from its last checkpoint, and keeps its budget unless told otherwise.
#[utoipa::path(post, path = "/api/v1/jobs/{id}/resume", params(("id" = String, Path)), request_body = Resumption, responses((status = OK, body = Job)))]
async fn resume_job(
    State(server): Api,
    Path(id): Path<String>,
    JsonBody(resumption): JsonBody<Resumption>,
) -> Reply<Job> {
    server.unqueued(move |app| training::resume(app, &id, &resumption)).await.map(Json)
}

/// A websocket: the events after number `after`, then live ones.
#[utoipa::path(get, path = "/api/v1/jobs/{id}/events", params(("id" = String, Path), ("after" = Option<i64>, Query)),
    responses((status = 101, body = NumberedEvent)))]
async fn stream_events(
    State(server): Api,
    Path(id): Path<String>,
    Query(After { after }): Query<After>,
    Extension(access): Extension<crate::http::auth::Access>,
    upgrade: WebSocketUpgrade,
) -> Result<Response, ApiError> {
    server.store.job(&id).await?;
    Ok(upgrade.max_message_size(1_024).on_upgrade(async move |socket| {
        tokio::select! {
            _ = relay(&server.store, &id, after, socket) => {}
            () = access.ended(&server.store) => {}
        }
    }))
}

async fn relay(store: &Store, job: &str, mut after: i64, mut socket: WebSocket) -> anyhow::Result<()> {
    loop {
        let events = store.events(job, after).await?;
        for event in &events {
            send(&mut socket, event).await?;
            after = event.number;
        }
        if events.is_empty()
            && matches!(tokio::time::timeout(POLL_INTERVAL, socket.recv()).await, Ok(None | Some(Err(_))))
        {
            return Ok(());
        }
    }
}
