//! Joining, signing in and out, and choosing a new password.

use std::{net::SocketAddr, sync::Arc};

use anyhow::Context;
use axum::{
    extract::{ConnectInfo, FromRequestParts},
    http::request::Parts,
};
use tower_sessions::Session;
use wolfcheck_shared::{
    accounts::{PasswordChange, PasswordReset},
    team::{Credentials, Member, NewAccount},
};

use super::prelude::*;
use crate::http::{
    ServerState,
    auth::{Access, start_session},
};

pub fn open_routes() -> Routes {
    Routes::new().routes(routes!(sign_in)).routes(routes!(create_account)).routes(routes!(finish_reset))
}

pub fn routes() -> Routes {
    Routes::new().routes(routes!(show_member)).routes(routes!(change_password)).routes(routes!(sign_out))
}

/// A request that tries a password or a link, and that the throttle has let through.
struct Attempt {
    /// For the audit log.
    origin: String,
}

impl FromRequestParts<Arc<ServerState>> for Attempt {
    type Rejection = ApiError;

    async fn from_request_parts(request: &mut Parts, server: &Arc<ServerState>) -> Result<Self, ApiError> {
        let client: Client = *request.extensions.get().context("The request has no client")?;
        let ConnectInfo(peer) =
            *request.extensions.get::<ConnectInfo<SocketAddr>>().context("The request has no peer")?;
        server.guard.admit_sign_in(client).await?;
        let address = match client {
            Client::At(address) => address,
            Client::Local => peer.ip().to_canonical(),
        };
        Ok(Self { origin: format!("from {address}") })
    }
}

/// Starts a session, which a cookie carries.
#[utoipa::path(post, path = "/api/v1/sign-in", request_body = Credentials, responses((status = OK, body = Member)))]
async fn sign_in(
    State(server): Api,
    session: Session,
    attempt: Attempt,
    JsonBody(credentials): JsonBody<Credentials>,
) -> Reply<Member> {
    let sign_in = server.store.sign_in(credentials, &attempt.origin).await?.ok_or(ApiError::WrongPassword)?;
    start_session(&server.store, &session, sign_in).await.map(Json)
}

/// Uses up a set-up or invitation link, and signs in.
#[utoipa::path(post, path = "/api/v1/accounts", request_body = NewAccount, responses((status = OK, body = Member)))]
async fn create_account(
    State(server): Api,
    session: Session,
    _: Attempt,
    JsonBody(account): JsonBody<NewAccount>,
) -> Reply<Member> {
    let sign_in = server.store.join(&account.invitation, account.credentials).await?;
    start_session(&server.store, &session, sign_in).await.map(Json)
}

/// Uses up a reset link to set a new password, and signs in.
#[utoipa::path(post, path = "/api/v1/accounts/password", request_body = PasswordReset, responses((status = OK, body = Member)))]
async fn finish_reset(
    State(server): Api,
    session: Session,
    attempt: Attempt,
    JsonBody(reset): JsonBody<PasswordReset>,
) -> Reply<Member> {
    let sign_in = server.store.finish_reset(reset, &attempt.origin).await?;
    start_session(&server.store, &session, sign_in).await.map(Json)
}

/// Who is signed in.
#[utoipa::path(get, path = "/api/v1/member", responses((status = OK, body = Member)))]
async fn show_member(Extension(member): SignedIn) -> Json<Member> {
    Json(member)
}

/// Changes the signed-in member's password, and ends their other sessions.
#[utoipa::path(post, path = "/api/v1/member/password", request_body = PasswordChange, responses((status = OK, body = Member)))]
async fn change_password(
    State(server): Api,
    Extension(member): SignedIn,
    Extension(access): Extension<Access>,
    attempt: Attempt,
    JsonBody(change): JsonBody<PasswordChange>,
) -> Reply<Member> {
    let sign_in = server.store.change_password(&member.name, change, &attempt.origin).await?;
    match access {
        Access::Session(session) => start_session(&server.store, &session, sign_in).await.map(Json),
        Access::Token(_) => Ok(Json(member)),
    }
}

/// Ends the session.
#[utoipa::path(post, path = "/api/v1/sign-out", responses((status = OK, body = Member)))]
async fn sign_out(session: Session, Extension(member): SignedIn) -> Reply<Member> {
    session.flush().await?;
    Ok(Json(member))
}
