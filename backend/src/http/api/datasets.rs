//! Uploading, mapping, joining, fetching, marking and deleting datasets.

use wolfcheck_shared::team::{
    DatasetList, FetchRequest, JoinRequest, Mapping, Overlap, OverlapRequest, Role, StoredDataset,
};

use super::prelude::*;
use crate::{
    http::body::spool_bytes,
    services::{datasets, evaluation},
};

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(list_datasets, upload_dataset))
        .routes(routes!(remap_dataset))
        .routes(routes!(join_datasets))
        .routes(routes!(fetch_dataset))
        .routes(routes!(delete_dataset))
        .routes(routes!(count_overlap))
        .routes(routes!(mark_regression_set, unmark_regression_set))
}

/// Makes a dataset a regression set, on which the gate compares every candidate with the live detector.
#[utoipa::path(post, path = "/api/v1/datasets/{id}/regression-set", params(("id" = String, Path)), responses((status = OK, body = StoredDataset)))]
async fn mark_regression_set(State(server): Api, Path(id): Path<String>) -> Reply<StoredDataset> {
    Ok(Json(server.store.mark_regression_set(&id, true).await?))
}

/// For administrators. Takes a dataset out of the gate. The dataset stays.
#[utoipa::path(delete, path = "/api/v1/datasets/{id}/regression-set", params(("id" = String, Path)), responses((status = OK, body = StoredDataset)))]
async fn unmark_regression_set(
    _: Administrator,
    State(server): Api,
    Path(id): Path<String>,
) -> Reply<StoredDataset> {
    Ok(Json(server.store.mark_regression_set(&id, false).await?))
}

/// For administrators. One that an unfinished job needs cannot be deleted.
#[utoipa::path(delete, path = "/api/v1/datasets/{id}", params(("id" = String, Path)), responses((status = OK, body = StoredDataset)))]
async fn delete_dataset(
    Administrator(member): Administrator,
    State(server): Api,
    Path(id): Path<String>,
) -> Reply<StoredDataset> {
    Ok(Json(server.store.delete_dataset(&id, &member).await?))
}

/// The stored datasets, the newest first.
#[utoipa::path(get, path = "/api/v1/datasets", responses((status = OK, body = DatasetList)))]
async fn list_datasets(State(server): Api) -> Reply<DatasetList> {
    Ok(Json(DatasetList { datasets: server.store.datasets().await? }))
}

/// The body is the file. One that a mapping could mend is kept, with the problem in its report.
#[utoipa::path(post, path = "/api/v1/datasets", params(("name" = Option<String>, Query)),
    request_body(content_type = "application/octet-stream"), responses((status = OK, body = StoredDataset)))]
async fn upload_dataset(State(server): Api, Query(named): Query<Named>, body: Body) -> Reply<StoredDataset> {
    let config = &server.app.config;
    let file = spool_bytes(body, config.max_dataset_bytes, &config.data_dir).await?;
    let name = named.name.unwrap_or_else(|| "Untitled".to_owned());
    server.team.run(move |app, _| datasets::add(app, &name, file, Mapping::default())).await.map(Json)
}

/// Reads the stored file again, with this mapping. Only an administrator may change a regression set's.
#[utoipa::path(post, path = "/api/v1/datasets/{id}/mapping", params(("id" = String, Path)), request_body = Mapping,
    responses((status = OK, body = StoredDataset)))]
async fn remap_dataset(
    State(server): Api,
    Extension(member): SignedIn,
    Path(id): Path<String>,
    JsonBody(mapping): JsonBody<Mapping>,
) -> Reply<StoredDataset> {
    if member.role != Role::Administrator && server.store.dataset(&id).await?.regression_set {
        return Err(ApiError::NotAdministrator);
    }
    server.team.run(move |app, _| datasets::remap(app, &id, &mapping)).await.map(Json)
}

/// Moves files that are labelled by their names, such as Fake.csv and True.csv, into one dataset.
#[utoipa::path(post, path = "/api/v1/datasets/join", request_body = JoinRequest, responses((status = OK, body = StoredDataset)))]
async fn join_datasets(
    State(server): Api,
    Extension(member): SignedIn,
    JsonBody(request): JsonBody<JoinRequest>,
) -> Reply<StoredDataset> {
    server.team.run(move |app, _| datasets::join(app, &request.datasets, &member.name)).await.map(Json)
}

/// Counts the rows of a test set that a study would leave out, since they were or would be trained on.
#[utoipa::path(post, path = "/api/v1/datasets/overlap", request_body = OverlapRequest, responses((status = OK, body = Overlap)))]
async fn count_overlap(State(server): Api, JsonBody(request): JsonBody<OverlapRequest>) -> Reply<Overlap> {
    server.team.run(move |app, _| evaluation::overlap(app, &request)).await.map(Json)
}

/// Downloads one of the papers' datasets from its authors, and gives the parts that were new.
#[utoipa::path(post, path = "/api/v1/datasets/fetch", request_body = FetchRequest, responses((status = OK, body = DatasetList)))]
async fn fetch_dataset(State(server): Api, JsonBody(request): JsonBody<FetchRequest>) -> Reply<DatasetList> {
    let datasets = server.team.run(move |app, _| datasets::add_public(app, &request.name)).await?;
    Ok(Json(DatasetList { datasets }))
}
