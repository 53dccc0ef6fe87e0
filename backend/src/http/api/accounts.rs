//! Joining, signing in and out, and choosing a new password.

use tower_sessions::Session;
use wolfcheck_shared::{
    accounts::{PasswordChange, PasswordReset},
    team::{Credentials, Member, NewAccount},
};

use super::prelude::*;
use crate::http::auth::{Access, start_session};

pub fn open_routes() -> Routes {
    Routes::new().routes(routes!(sign_in)).routes(routes!(create_account)).routes(routes!(finish_reset))
}

pub fn routes() -> Routes {
    Routes::new().routes(routes!(show_member)).routes(routes!(change_password)).routes(routes!(sign_out))
}

/// For the audit log.
fn origin(client: Client) -> String {
    match client {
        Client::At(address) => format!("from {address}"),
        Client::Local => "from the server's own machine".to_owned(),
    }
}

/// Starts a session, which a cookie carries.
#[utoipa::path(post, path = "/api/v1/sign-in", request_body = Credentials, responses((status = OK, body = Member)))]
async fn sign_in(
    State(server): Api,
    session: Session,
    Extension(client): Extension<Client>,
    JsonBody(credentials): JsonBody<Credentials>,
) -> Reply<Member> {
    server.guard.admit_sign_in(client).await?;
    let sign_in = server.store.sign_in(credentials, &origin(client)).await?.ok_or(ApiError::WrongPassword)?;
    start_session(&server.store, &session, sign_in).await.map(Json)
}

/// Uses up a set-up or invitation link, and signs in.
#[utoipa::path(post, path = "/api/v1/accounts", request_body = NewAccount, responses((status = OK, body = Member)))]
async fn create_account(
    State(server): Api,
    session: Session,
    Extension(client): Extension<Client>,
    JsonBody(account): JsonBody<NewAccount>,
) -> Reply<Member> {
    server.guard.admit_sign_in(client).await?;
    let sign_in = server.store.join(&account.invitation, account.credentials).await?;
    start_session(&server.store, &session, sign_in).await.map(Json)
}

/// Uses up a reset link to set a new password, and signs in.
#[utoipa::path(post, path = "/api/v1/accounts/password", request_body = PasswordReset, responses((status = OK, body = Member)))]
async fn finish_reset(
    State(server): Api,
    session: Session,
    Extension(client): Extension<Client>,
    JsonBody(reset): JsonBody<PasswordReset>,
) -> Reply<Member> {
    server.guard.admit_sign_in(client).await?;
    let sign_in = server.store.finish_reset(reset, &origin(client)).await?;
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
    Extension(client): Extension<Client>,
    JsonBody(change): JsonBody<PasswordChange>,
) -> Reply<Member> {
    server.guard.admit_sign_in(client).await?;
    let sign_in = server.store.change_password(&member.name, change, &origin(client)).await?;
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
