//! Who may call what: the check of a request's origin, sign-ins, and roles.

use std::time::Duration;

use axum::{
    Extension,
    extract::{FromRequestParts, Request, State},
    http::{
        header::{AUTHORIZATION, HOST, ORIGIN},
        request::Parts,
    },
    middleware::Next,
    response::Response,
};
use tokio::time::sleep;
use tower_sessions::Session;
use wolfcheck_shared::team::{Member, Role};
use wolfcheck_store::{SignIn, Store};

use super::{Api, error::ApiError, guard::Client};

pub const COOKIE: &str = "wolfcheck";
const NAME_KEY: &str = "member";
const GENERATION_KEY: &str = "generation";
/// How long a websocket may outlast the access that opened it.
const RECHECK_INTERVAL: Duration = Duration::from_secs(2);

/// The member who sent the request, behind [`require_member`].
pub type SignedIn = Extension<Member>;

/// The same, for a route that refuses everyone else. It holds the member's name.
pub struct Administrator(pub String);

impl<S: Sync> FromRequestParts<S> for Administrator {
    type Rejection = ApiError;

    async fn from_request_parts(request: &mut Parts, _: &S) -> Result<Self, ApiError> {
        let member = request.extensions.get::<Member>().filter(|member| member.role == Role::Administrator);
        member.map(|member| Self(member.name.clone())).ok_or(ApiError::NotAdministrator)
    }
}

/// What a request showed to get past [`require_member`].
#[derive(Clone)]
pub enum Access {
    Token(String),
    Session(Session),
}

impl Access {
    /// Looked up each time, so that a new role, a new password or a removal holds at once.
    async fn member(&self, store: &Store) -> Result<Option<Member>, ApiError> {
        match self {
            Self::Token(secret) => Ok(store.member_with_token(secret).await?),
            Self::Session(session) => {
                let Some(name) = session.get(NAME_KEY).await? else { return Ok(None) };
                let generation = session.get(GENERATION_KEY).await?.unwrap_or(0);
                Ok(store.member_with_session(&SignIn { name, generation }).await?)
            }
        }
    }

    /// For a websocket, which must close then. It also returns when the database cannot say.
    pub async fn ended(&self, store: &Store) {
        loop {
            sleep(RECHECK_INTERVAL).await;
            if let Self::Session(session) = self
                && session.load().await.is_err()
            {
                return;
            }
            if !matches!(self.member(store).await, Ok(Some(_))) {
                return;
            }
        }
    }
}

pub async fn start_session(store: &Store, session: &Session, sign_in: SignIn) -> Result<Member, ApiError> {
    let member = store.member_with_session(&sign_in).await?.ok_or(ApiError::WrongPassword)?;
    // A new id, so that one that was planted or copied earlier is worth nothing.
    session.cycle_id().await?;
    session.insert(NAME_KEY, sign_in.name).await?;
    session.insert(GENERATION_KEY, sign_in.generation).await?;
    Ok(member)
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

pub async fn require_member(
    State(server): Api,
    session: Session,
    mut request: Request,
    next: Next,
) -> Result<Response, ApiError> {
    let token =
        request.headers().get(AUTHORIZATION).and_then(|value| value.to_str().ok()?.strip_prefix("Bearer "));
    let access = token.map_or(Access::Session(session), |token| Access::Token(token.trim().to_owned()));
    let member = access.member(&server.store).await?.ok_or(ApiError::SignedOut)?;
    request.extensions_mut().insert(member);
    request.extensions_mut().insert(access);
    Ok(next.run(request).await)
}

pub async fn require_member_in_public(
    server: Api,
    Extension(client): Extension<Client>,
    session: Session,
    request: Request,
    next: Next,
) -> Result<Response, ApiError> {
    if server.guard.is_public() && client != Client::Local {
        require_member(server, session, request, next).await
    } else {
        Ok(next.run(request).await)
    }
}
