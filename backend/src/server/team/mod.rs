//! The team's routes. They refuse other origins and need a sign-in, and some need an administrator.

mod accounts;
mod datasets;
mod detectors;
mod jobs;
mod live;
mod members;
mod reviews;
mod studies;

use std::sync::Arc;

use axum::{
    Extension,
    extract::{Request, State},
    http::header::{AUTHORIZATION, HOST, ORIGIN},
    middleware::{self, Next},
    response::Response,
};
use tower_sessions::Session;
use utoipa_axum::router::OpenApiRouter;
use wolfcheck_shared::team::{Member, Role};

pub use self::live::follow_other_servers;
use super::{App, error::ApiError, guard::Client};

const SESSION_KEY: &str = "member";

pub fn routes(app: &Arc<App>) -> OpenApiRouter<Arc<App>> {
    let for_administrators = [
        members::for_administrators(),
        datasets::for_administrators(),
        jobs::for_administrators(),
        detectors::for_administrators(),
        live::for_administrators(),
    ];
    let for_members = [
        accounts::routes(),
        members::routes(),
        datasets::routes(),
        jobs::routes(),
        detectors::routes(),
        live::routes(),
        reviews::routes(),
        studies::routes(),
    ];
    let guarded = (for_administrators.into_iter().fold(OpenApiRouter::new(), OpenApiRouter::merge))
        .route_layer(middleware::from_fn(require_administrator));
    (for_members.into_iter().fold(guarded, OpenApiRouter::merge))
        .route_layer(middleware::from_fn_with_state(app.clone(), require_member))
        .route_layer(middleware::from_fn(refuse_other_origins))
}

/// Signing in, joining, and a reader's dispute, which anyone may call.
pub fn ways_in() -> OpenApiRouter<Arc<App>> {
    accounts::ways_in().merge(reviews::for_readers())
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
    let name: Option<String> = match token {
        Some(token) => app.store.member_with_token(token.trim()).await?,
        None => session.get(SESSION_KEY).await.map_err(anyhow::Error::from)?,
    };
    // Looked up each time, so that a change of role or a removal holds at once.
    let member = app.store.member(&name.ok_or(ApiError::SignedOut)?).await?;
    request.extensions_mut().insert(member.ok_or(ApiError::SignedOut)?);
    Ok(next.run(request).await)
}

pub async fn require_member_in_public(
    app: State<Arc<App>>,
    Extension(client): Extension<Client>,
    session: Session,
    request: Request,
    next: Next,
) -> Result<Response, ApiError> {
    if app.guard.is_public() && client != Client::Local {
        require_member(app, session, request, next).await
    } else {
        Ok(next.run(request).await)
    }
}

async fn require_administrator(
    Extension(member): Extension<Member>,
    request: Request,
    next: Next,
) -> Result<Response, ApiError> {
    if member.role == Role::Administrator {
        Ok(next.run(request).await)
    } else {
        Err(ApiError::NotAdministrator)
    }
}
