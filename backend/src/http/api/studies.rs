//! Launching studies, and what finished ones leave. A study is a job, and is watched and steered as one.

use axum::http::header::{CONTENT_SECURITY_POLICY, CONTENT_TYPE};
use wolfcheck_experiments::REPORT_FILES;
use wolfcheck_shared::{
    jobs::Job,
    study::{KeepRequest, Study},
    team::Imported,
};
use wolfcheck_store::Refusal;

use super::prelude::*;
use crate::services::studies;

/// A report shows users' texts, and needs nothing but its own styles.
const REPORT_POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'";

pub fn routes() -> Routes {
    Routes::new().routes(routes!(create_study)).routes(routes!(show_report)).routes(routes!(keep_detector))
}

/// Queues a study. `train` and `test` are ids of datasets, and paths start from the server's library.
#[utoipa::path(post, path = "/api/v1/studies", request_body = Study, responses((status = OK, body = Job)))]
async fn create_study(
    State(server): Api,
    Extension(member): SignedIn,
    JsonBody(study): JsonBody<Study>,
) -> Reply<Job> {
    server.team.run(move |app, _| studies::launch(app, study, &member.name)).await.map(Json)
}

/// A file of a finished study: `report.html`, `report.json`, `cells.csv`, `differences.csv` or `answers.csv`.
#[utoipa::path(get, path = "/api/v1/studies/{id}/files/{name}", params(("id" = String, Path), ("name" = String, Path)), responses((status = OK)))]
async fn show_report(
    State(server): Api,
    Path((id, name)): Path<(String, String)>,
) -> Result<Response, ApiError> {
    let file = REPORT_FILES.into_iter().find(|file| file.name == name).ok_or(Refusal::Missing("file"))?;
    let headers = [(CONTENT_TYPE, file.media_type), (CONTENT_SECURITY_POLICY, REPORT_POLICY)];
    Ok((headers, server.unqueued(move |app| studies::report_file(app, &id, &name)).await?).into_response())
}

/// Stores a detector that a finished study trained, so that it can be promoted.
#[utoipa::path(post, path = "/api/v1/studies/{id}/detectors", params(("id" = String, Path)), request_body = KeepRequest, responses((status = OK, body = Imported)))]
async fn keep_detector(
    State(server): Api,
    Path(id): Path<String>,
    JsonBody(request): JsonBody<KeepRequest>,
) -> Reply<Imported> {
    let kept = server.team.run(move |app, _| {
        studies::keep(app, &studies::trained_by_job(app, &id)?, &request).map_err(blame_input)?;
        Ok(Imported { detector: request.name })
    });
    kept.await.map(Json)
}
