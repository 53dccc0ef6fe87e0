//! What takes the space, and deleting it.

use wolfcheck_shared::storage::{Freed, StorageDeletion, StorageReport};

use super::prelude::*;
use crate::services::storage;

pub fn routes() -> Routes {
    Routes::new().routes(routes!(show_storage)).routes(routes!(free_space))
}

/// For administrators. What takes the space, by kind, with the largest items.
#[utoipa::path(get, path = "/api/v1/storage", responses((status = OK, body = StorageReport)))]
async fn show_storage(_: Administrator, State(server): Api) -> Reply<StorageReport> {
    server.team.run(|app, _| storage::report(app)).await.map(Json)
}

/// For administrators. Deletes one dataset, detector, job or model, or all of another kind that is not in use.
#[utoipa::path(post, path = "/api/v1/storage/delete", request_body = StorageDeletion, responses((status = OK, body = Freed)))]
async fn free_space(
    Administrator(member): Administrator,
    State(server): Api,
    JsonBody(deletion): JsonBody<StorageDeletion>,
) -> Reply<Freed> {
    server.team.run(move |app, _| storage::delete(app, &deletion, &member)).await.map(Json)
}
