//! Detectors: their list, cards, comparisons, exports, imports and deletions.

use std::fs::File;

use axum::{
    http::header::{CONTENT_DISPOSITION, CONTENT_LENGTH, CONTENT_TYPE},
    routing::delete,
};
use tokio_util::io::ReaderStream;
use wolfcheck_detectors::bundle::Card;
use wolfcheck_shared::{
    api::DetectorList,
    team::{Comparison, ComparisonRequest, Imported},
};

use super::prelude::*;
use crate::{
    http::body::spool,
    services::{
        detectors::{self, archive},
        evaluation,
    },
};

pub fn open_routes() -> Routes {
    Routes::new().routes(routes!(list_detectors))
}

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(show_card))
        .routes(routes!(export_detector))
        .routes(routes!(compare_detectors))
        .routes(routes!(import_detector))
        .routes(routes!(delete_detector))
        // A fixed path wins over `{id}`, whatever its methods.
        .route("/api/v1/detectors/import", delete(delete_detector_called_import))
}

/// The starters and the trained detectors.
#[utoipa::path(get, path = "/api/v1/detectors", responses((status = OK, body = DetectorList)))]
async fn list_detectors(State(server): Api) -> Reply<DetectorList> {
    server.unqueued(|app| detectors::list(app, &app.detectors()?.live())).await.map(Json)
}

/// What a detector is made of, and how it was trained and measured.
#[utoipa::path(get, path = "/api/v1/detectors/{id}/card", params(("id" = String, Path)), responses((status = OK, body = Object)))]
async fn show_card(State(server): Api, Path(id): Path<String>) -> Reply<Card> {
    server.unqueued(move |app| app.detector_store()?.card(&id)).await.map(Json)
}

/// The detector as a self-contained tar file.
#[utoipa::path(get, path = "/api/v1/detectors/{id}/archive", params(("id" = String, Path)), responses((status = OK, content_type = "application/x-tar")))]
async fn export_detector(State(server): Api, Path(id): Path<String>) -> Result<Response, ApiError> {
    let name = id.clone();
    tar_download(&name, server.team.run(move |app, _| archive::export(app, &id)).await?)
}

pub fn tar_download(name: &str, file: File) -> Result<Response, ApiError> {
    let headers = [
        (CONTENT_TYPE, "application/x-tar".to_owned()),
        (CONTENT_DISPOSITION, format!("attachment; filename=\"{name}.tar\"")),
        (CONTENT_LENGTH, file.metadata()?.len().to_string()),
    ];
    let chunks = ReaderStream::with_capacity(tokio::fs::File::from_std(file), 1 << 20);
    Ok((headers, Body::from_stream(chunks)).into_response())
}

/// For administrators. The body is an exported archive. `name` gives the detector another id.
#[utoipa::path(post, path = "/api/v1/detectors/import", params(("name" = Option<String>, Query)),
    request_body(content_type = "application/octet-stream"), responses((status = OK, body = Imported)))]
async fn import_detector(
    _: Administrator,
    State(server): Api,
    Query(named): Query<Named>,
    body: Body,
) -> Reply<Imported> {
    let file = spool(body, server.app.config.max_archive_bytes, &server.app.config.data_dir).await?;
    let import = server.team.run(move |app, _| archive::import(app, file, named.name).map_err(blame_input));
    Ok(Json(Imported { detector: import.await? }))
}

/// Scores a detector and the live one on the same rows: up to 200 that neither was trained on. Only a clear difference names a winner.
#[utoipa::path(post, path = "/api/v1/comparisons", request_body = ComparisonRequest, responses((status = OK, body = Comparison)))]
async fn compare_detectors(
    State(server): Api,
    JsonBody(request): JsonBody<ComparisonRequest>,
) -> Reply<Comparison> {
    server
        .gates
        .run(move |app, cancel| evaluation::compare(app, &request, cancel).map_err(blame_input))
        .await
        .map(Json)
}

/// For administrators. The live detector and the starters cannot be deleted.
#[utoipa::path(delete, path = "/api/v1/detectors/{id}", params(("id" = String, Path)), responses((status = OK, body = Imported)))]
async fn delete_detector(
    Administrator(member): Administrator,
    State(server): Api,
    Path(id): Path<String>,
) -> Reply<Imported> {
    let deletion = server.team.run(move |app, _| detectors::delete(app, &id, &member).map(|()| id));
    Ok(Json(Imported { detector: deletion.await? }))
}

async fn delete_detector_called_import(administrator: Administrator, server: Api) -> Reply<Imported> {
    delete_detector(administrator, server, Path("import".to_owned())).await
}
