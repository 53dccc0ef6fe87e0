//! The routes under /api/v1, and who may call each. The OpenAPI document is made from the same list.

mod accounts;
mod attack;
pub mod check;
mod datasets;
mod detectors;
mod document;
mod extract;
mod fact_checks;
mod hugging_face;
mod jobs;
mod live;
mod members;
mod reviews;
mod search;
mod sheets;
mod storage;
mod studies;
mod tokens;

/// What nearly every handler needs.
mod prelude {
    pub use axum::{
        Extension, Json,
        body::Body,
        extract::{Path, Query, State},
        response::{IntoResponse, Response},
    };
    pub use utoipa_axum::routes;
    pub use wolfcheck_shared::api::ErrorResponse;

    pub(crate) use crate::{
        http::{
            Api, Routes,
            auth::{Administrator, SignedIn},
            body::{JsonBody, Named},
            error::{ApiError, Reply},
            guard::Client,
        },
        services::blame_input,
    };
}

use std::sync::Arc;

use axum::{
    Json, Router,
    middleware::{from_fn, from_fn_with_state},
    routing::get,
};
use utoipa::openapi::{Info, OpenApi, Paths};

use super::{
    Routes, ServerState,
    auth::{refuse_other_origins, require_member},
    guard::{LONG_WORK, limit_rate, limit_visitor},
    operations, tei,
};

fn merged(routes: impl IntoIterator<Item = Routes>) -> Routes {
    routes.into_iter().fold(Routes::new(), Routes::merge)
}

pub fn router(server: &Arc<ServerState>) -> Router<Arc<ServerState>> {
    // No other site may have its visitors' browsers call these.
    let same_origin = |routes: Routes| routes.route_layer(from_fn(refuse_other_origins));
    let costly = merged([
        attack::llm_routes(),
        extract::routes(),
        sheets::routes(),
        fact_checks::google_routes(),
        accounts::open_routes(),
        reviews::open_routes(),
    ]);
    let visitors = merged([
        check::routes(),
        attack::routes(),
        detectors::open_routes(),
        fact_checks::open_routes(),
        tei::routes(),
        same_origin(costly),
    ]);
    let members = merged([
        accounts::routes(),
        datasets::routes(),
        detectors::routes(),
        fact_checks::routes(),
        hugging_face::routes(),
        jobs::routes(),
        live::routes(),
        members::routes(),
        reviews::routes(),
        storage::routes(),
        studies::routes(),
        tokens::routes(),
    ]);
    let members_paths = members.get_openapi().paths.clone();
    let about = OpenApi::new(Info::new("Wolfcheck", env!("CARGO_PKG_VERSION")), Paths::new());
    let (router, declared) = Routes::with_openapi(about)
        .merge(visitors.route_layer(from_fn_with_state(server.clone(), limit_visitor::<1>)))
        .merge(
            same_origin(search::routes())
                .route_layer(from_fn_with_state(server.clone(), limit_visitor::<LONG_WORK>)),
        )
        .merge(same_origin(members.route_layer(from_fn_with_state(server.clone(), require_member))))
        .route_layer(from_fn_with_state(server.clone(), limit_rate))
        .merge(operations::routes(server))
        .split_for_parts();
    let document = document::complete(&declared, &members_paths, server.guard.is_public());
    router.route("/api/openapi.json", get(async || Json(document)))
}
