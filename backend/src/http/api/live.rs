//! The gate, promotions and rollbacks.

use wolfcheck_shared::{
    gate::{GateReport, GateRequest},
    team::{Live, PromotionList, PromotionRequest},
};

use super::prelude::*;
use crate::services::{
    detectors::live::{self, Rollback},
    gate::{self, Options},
};

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(show_live, promote_detector))
        .routes(routes!(list_promotions))
        .routes(routes!(roll_back))
        .routes(routes!(run_gate))
}

/// Compares a detector with the live one, as a promotion would: on the regression sets, settled reviews and built-in texts.
#[utoipa::path(post, path = "/api/v1/gate", request_body = GateRequest, responses((status = OK, body = GateReport)))]
async fn run_gate(State(server): Api, JsonBody(request): JsonBody<GateRequest>) -> Reply<GateReport> {
    server
        .gates
        .run(move |app, cancel| gate::check(app, &request.detector, Options::new(cancel)))
        .await
        .map(Json)
}

/// Who promoted what and when, what the gate found, and any reason for overriding it. The newest first.
#[utoipa::path(get, path = "/api/v1/promotions", responses((status = OK, body = PromotionList)))]
async fn list_promotions(State(server): Api) -> Reply<PromotionList> {
    Ok(Json(PromotionList { promotions: server.store.promotions().await? }))
}

/// The live detector, and the one that a rollback would return to.
#[utoipa::path(get, path = "/api/v1/live", responses((status = OK, body = Live)))]
async fn show_live(State(server): Api) -> Reply<Live> {
    server.unqueued(live::current).await.map(Json)
}

/// For administrators. Makes a detector the one that answers by default. A clear loss at the gate stops it, unless there is an `override_reason`.
#[utoipa::path(post, path = "/api/v1/live", request_body = PromotionRequest, responses((status = OK, body = Live)))]
async fn promote_detector(
    Administrator(member): Administrator,
    State(server): Api,
    JsonBody(request): JsonBody<PromotionRequest>,
) -> Reply<Live> {
    let promotion =
        server.gates.run(move |app, cancel| live::promote(app, &request, &member, Options::new(cancel)));
    promotion.await.map(|(live, _)| Json(live))
}

/// For administrators. Undoes the last promotion that stands. With `from` or `to`, a stale or repeated request is refused.
#[utoipa::path(post, path = "/api/v1/live/rollback", params(("from" = Option<String>, Query), ("to" = Option<String>, Query)),
    responses((status = OK, body = Live)))]
async fn roll_back(
    Administrator(member): Administrator,
    State(server): Api,
    Query(expected): Query<Rollback>,
) -> Reply<Live> {
    // It waits behind nothing, since it may be what ends an overload.
    server.unqueued(move |app| live::roll_back(app, &expected, &member)).await.map(Json)
}
