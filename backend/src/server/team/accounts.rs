//! Signing in and out, and API tokens.

use std::sync::Arc;

use axum::{
    Extension, Json,
    extract::{Path, State},
};
use tower_sessions::Session;
use utoipa_axum::{router::OpenApiRouter, routes};
use wolfcheck_shared::team::{Credentials, Member, NewAccount, NewToken, Secret, TokenList};

use super::SESSION_KEY;
use crate::server::{
    App,
    error::{ApiError, JsonBody, Reply},
    guard::Client,
};

pub fn ways_in() -> OpenApiRouter<Arc<App>> {
    OpenApiRouter::new().routes(routes!(sign_in)).routes(routes!(create_account))
}

pub fn routes() -> OpenApiRouter<Arc<App>> {
    OpenApiRouter::new()
        .routes(routes!(show_member))
        .routes(routes!(sign_out))
        .routes(routes!(list_tokens, create_token))
        .routes(routes!(revoke_token))
}

async fn start_session(app: &App, session: Session, name: String) -> Reply<Member> {
    let member = app.store.member(&name).await?.ok_or(ApiError::WrongPassword)?;
    // A new id, so that one planted before the sign-in is worth nothing.
    session.cycle_id().await.map_err(anyhow::Error::from)?;
    session.insert(SESSION_KEY, &name).await.map_err(anyhow::Error::from)?;
    Ok(Json(member))
}

#[utoipa::path(post, path = "/api/v1/sign-in", request_body = Credentials, responses((status = OK, body = Member)))]
async fn sign_in(
    State(app): State<Arc<App>>,
    session: Session,
    Extension(client): Extension<Client>,
    JsonBody(credentials): JsonBody<Credentials>,
) -> Reply<Member> {
    app.guard.admit_sign_in(client)?;
    start_session(
        &app,
        session,
        app.store.member_with_password(credentials).await?.ok_or(ApiError::WrongPassword)?,
    )
    .await
}

/// Uses up a set-up or invitation link, and signs in.
#[utoipa::path(post, path = "/api/v1/accounts", request_body = NewAccount, responses((status = OK, body = Member)))]
async fn create_account(
    State(app): State<Arc<App>>,
    session: Session,
    Extension(client): Extension<Client>,
    JsonBody(account): JsonBody<NewAccount>,
) -> Reply<Member> {
    app.guard.admit_sign_in(client)?;
    start_session(&app, session, app.store.join(&account.invitation, account.credentials).await?).await
}

#[utoipa::path(get, path = "/api/v1/member", responses((status = OK, body = Member)))]
async fn show_member(Extension(member): Extension<Member>) -> Json<Member> {
    Json(member)
}

#[utoipa::path(post, path = "/api/v1/sign-out", responses((status = OK, body = Member)))]
async fn sign_out(session: Session, Extension(member): Extension<Member>) -> Reply<Member> {
    session.flush().await.map_err(anyhow::Error::from)?;
    Ok(Json(member))
}

#[utoipa::path(get, path = "/api/v1/tokens", responses((status = OK, body = TokenList)))]
async fn list_tokens(State(app): State<Arc<App>>, Extension(member): Extension<Member>) -> Reply<TokenList> {
    Ok(Json(TokenList { tokens: app.store.tokens_of(&member.name).await? }))
}

#[utoipa::path(post, path = "/api/v1/tokens", request_body = NewToken, responses((status = OK, body = Secret)))]
async fn create_token(
    State(app): State<Arc<App>>,
    Extension(member): Extension<Member>,
    JsonBody(token): JsonBody<NewToken>,
) -> Reply<Secret> {
    Ok(Json(Secret { secret: app.store.create_token(&member.name, &token.name).await? }))
}

/// Gives the tokens that are left.
#[utoipa::path(post, path = "/api/v1/tokens/{id}/revoke", params(("id" = String, Path)), responses((status = OK, body = TokenList)))]
async fn revoke_token(
    app: State<Arc<App>>,
    member: Extension<Member>,
    Path(id): Path<String>,
) -> Reply<TokenList> {
    app.store.revoke_token(&member.name, &id).await?;
    list_tokens(app, member).await
}
