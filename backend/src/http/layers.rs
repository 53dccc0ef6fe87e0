//! What every request passes through: sessions, the shape of errors, timing, headers and compression.

use std::sync::Arc;

use axum::{
    Router,
    extract::DefaultBodyLimit,
    http::{HeaderValue, header},
    middleware::{from_fn, from_fn_with_state, map_response},
    routing::get,
};
use tower_http::{
    compression::{CompressionLayer, DefaultPredicate, Predicate, predicate::NotForContentType},
    set_header::SetResponseHeaderLayer,
};
use tower_sessions::{
    Expiry, SessionManagerLayer, SessionStore,
    cookie::{SameSite, time::Duration},
};
use wolfcheck_shared::attack_link::EMBED_PATH;
use wolfcheck_store::Sessions;

use super::{
    ServerState, api, auth, connections,
    error::{ApiError, in_own_shape},
    guard, operations, pages, tei,
};

const SESSION_LIFE: Duration = Duration::days(14);

fn sessions<S: SessionStore>(store: S, server: &ServerState) -> SessionManagerLayer<S> {
    SessionManagerLayer::new(store)
        .with_name(auth::COOKIE)
        .with_same_site(SameSite::Strict)
        // A private server may be reached over plain HTTP, where browsers drop a secure cookie.
        .with_secure(server.guard.is_public())
        .with_expiry(Expiry::OnInactivity(SESSION_LIFE))
}

pub fn router(server: &Arc<ServerState>) -> Router {
    let api = match server.store.sessions() {
        Sessions::Sqlite(store) => api::router(server).layer(sessions(store, server)),
        Sessions::Postgres(store) => api::router(server).layer(sessions(store, server)),
    };
    let headers = [
        (header::CONTENT_SECURITY_POLICY, pages::policy(&[])),
        (header::REFERRER_POLICY, HeaderValue::from_static("same-origin")),
        (header::X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff")),
        (header::CACHE_CONTROL, HeaderValue::from_static("no-store")),
    ];
    let frameable = SetResponseHeaderLayer::overriding(
        header::CONTENT_SECURITY_POLICY,
        pages::policy(&server.embed_origins),
    );
    let is_worth_compressing = DefaultPredicate::new().and(NotForContentType::const_new("application/x-tar"));
    api.method_not_allowed_fallback(async || ApiError::WrongMethod)
        .layer((
            from_fn_with_state(server.clone(), guard::identify),
            from_fn(tei::reshape_errors),
            map_response(in_own_shape),
            from_fn_with_state(server.clone(), connections::keep_pace),
        ))
        // The API has only `POST /`, which would leave the home page a wrong method.
        .route("/", get(pages::serve_page))
        .route(EMBED_PATH, get(pages::serve_page).layer(frameable))
        .fallback(pages::serve_page)
        .layer(from_fn_with_state(server.clone(), operations::observe))
        .layer(DefaultBodyLimit::max(server.limits.max_body_bytes))
        .layer(<(_, _, _, _)>::from(
            headers.map(|(name, value)| SetResponseHeaderLayer::if_not_present(name, value)),
        ))
        .layer(CompressionLayer::new().compress_when(is_worth_compressing))
        .with_state(server.clone())
}
