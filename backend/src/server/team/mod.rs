//! The team's routes. All refuse other origins, and all need a sign-in but the ways in and a reader's dispute.

mod accounts;
mod datasets;
mod detectors;
mod jobs;
mod reviews;
mod studies;

use std::sync::Arc;

use axum::{
    extract::{Request, State},
    http::header::{AUTHORIZATION, HOST, ORIGIN},
    middleware::{self, Next},
    response::Response,
};
use tower_sessions::Session;
use utoipa_axum::router::OpenApiRouter;
use wolfcheck_shared::team::Member;

use super::{App, error::ApiError};

const SESSION_KEY: &str = "member";

pub fn routes(app: &Arc<App>) -> OpenApiRouter<Arc<App>> {
    (accounts::routes().merge(datasets::routes()).merge(jobs::routes()).merge(detectors::routes()))
        .merge(reviews::routes())
        .merge(studies::routes())
        .route_layer(middleware::from_fn_with_state(app.clone(), require_member))
        .merge(accounts::ways_in())
        .merge(reviews::for_readers())
        .route_layer(middleware::from_fn(refuse_other_origins))
}

/// Browsers name the page's origin on every websocket and every request that can change something. Scripts name none.
pub async fn refuse_other_origins(request: Request, next: Next) -> Result<Response, ApiError> {
    let [origin, host] = [ORIGIN, HOST]
        .map(|name| request.headers().get(name).map(|value| value.to_str().unwrap_or_default()));
    if origin
        .is_some_and(|origin| origin.split_once("://").is_none_or(|(_, its_host)| Some(its_host) != host))
    {
        return Err(ApiError::ForeignOrigin);
    }
    Ok(next.run(request).await)
}

async fn require_member(
    State(app): State<Arc<App>>,
    session: Session,
    mut request: Request,
    next: Next,
) -> Result<Response, ApiError> {
    let token =
        request.headers().get(AUTHORIZATION).and_then(|value| value.to_str().ok()?.strip_prefix("Bearer "));
    let name = match token {
        Some(token) => app.store.member_with_token(token.trim()).await?,
        None => session.get(SESSION_KEY).await.map_err(anyhow::Error::from)?,
    };
    request.extensions_mut().insert(Member { name: name.ok_or(ApiError::SignedOut)? });
    Ok(next.run(request).await)
}
