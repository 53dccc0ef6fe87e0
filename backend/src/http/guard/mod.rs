//! What keeps one client from spoiling the service for the others.

mod caller;
mod client;
mod limits;
mod shared;

use std::{
    net::{IpAddr, SocketAddr},
    num::NonZeroU32,
    time::Duration,
};

use axum::{
    Extension,
    extract::{ConnectInfo, MatchedPath, Request, State},
    middleware::Next,
    response::Response,
};
use wolfcheck_store::Store;

pub use self::{caller::Caller, client::Client, limits::Permit};
use self::{
    limits::{ConcurrencyLimit, RateLimit},
    shared::SharedAllowance,
};
use super::{Api, config::PublicConfig, error::ApiError};

const MINUTE: Duration = Duration::from_secs(60);
const SIGN_INS_IN_TEN_MINUTES: NonZeroU32 = NonZeroU32::new(10).unwrap();
/// How long the database is waited for: by a check, and by what is slow anyway.
const SHORT_PATIENCE: Duration = Duration::from_millis(500);
const LONG_PATIENCE: Duration = Duration::from_secs(2);
/// About 1,300 words.
const BYTES_FOR_A_REQUEST: usize = 8_000;
const REQUESTS_AT_ONCE: usize = 8;
/// Each may hold its body in memory before it reaches a queue.
pub const MOST_REQUESTS: usize = 512;
const SOCKETS_AT_ONCE: usize = 4;
const MOST_SOCKETS: usize = 256;
/// A rewrite or a search may take this many deadlines.
pub const LONG_WORK: u32 = 10;

pub struct Guard {
    config: PublicConfig,
    requests: RateLimit,
    long_work: RateLimit,
    sign_ins: RateLimit,
    under_way: ConcurrencyLimit,
    sockets: ConcurrencyLimit,
}

impl Guard {
    pub fn new(config: PublicConfig, store: &Store) -> Self {
        let limit = |what, most, period, patience| {
            RateLimit::new(what, most, period, SharedAllowance::new(store, patience))
        };
        Self {
            requests: limit("requests", config.client_requests, MINUTE, SHORT_PATIENCE),
            long_work: limit("rewrites and searches", config.client_rewrites, 60 * MINUTE, LONG_PATIENCE),
            sign_ins: limit("attempts to sign in", SIGN_INS_IN_TEN_MINUTES, 10 * MINUTE, LONG_PATIENCE),
            under_way: ConcurrencyLimit::new("requests at once", REQUESTS_AT_ONCE, MOST_REQUESTS),
            sockets: ConcurrencyLimit::new("websockets at once", SOCKETS_AT_ONCE, MOST_SOCKETS),
            config,
        }
    }

    pub fn is_public(&self) -> bool {
        self.config.public
    }

    /// On a public server, loopback may be a proxy that does not say so, and then it stands for everyone.
    fn is_exempt(&self, address: IpAddr) -> bool {
        match &self.config.exempt_clients[..] {
            [] => !self.is_public() && address.is_loopback(),
            networks => networks.iter().any(|network| network.contains(address)),
        }
    }

    /// On a private server, only sign-ins are limited by client.
    fn limited(&self, client: Client) -> Client {
        if self.is_public() { client } else { Client::Local }
    }

    pub async fn admit_body(&self, client: Client, bytes: usize) -> Result<(), ApiError> {
        Caller::note_bytes(bytes);
        self.requests.spend(self.limited(client), (bytes / BYTES_FOR_A_REQUEST) as u32).await
    }

    pub async fn admit_long_work(&self, client: Client) -> Result<(), ApiError> {
        self.long_work.spend(self.limited(client), 1).await
    }

    pub async fn admit_sign_in(&self, client: Client) -> Result<(), ApiError> {
        self.sign_ins.spend(client, 1).await
    }

    pub fn admit_socket(&self, client: Client) -> Result<Permit, ApiError> {
        self.sockets.acquire(self.limited(client))
    }

    pub fn open_sockets(&self) -> usize {
        self.sockets.taken()
    }

    pub fn daily_llm_tokens(&self) -> Option<u64> {
        self.is_public().then_some(self.config.daily_llm_tokens)
    }

    /// Work that is dropped stops at its next window.
    pub async fn in_time<T>(
        &self,
        deadlines: u32,
        work: impl Future<Output = Result<T, ApiError>>,
    ) -> Result<T, ApiError> {
        if !self.is_public() {
            return work.await;
        }
        let seconds = u64::from(self.config.deadline_seconds.get()) * u64::from(deadlines);
        tokio::time::timeout(Duration::from_secs(seconds), work)
            .await
            .map_err(|_| ApiError::TooSlow(seconds))?
    }

    pub fn forget_idle_clients(&self) {
        [&self.requests, &self.long_work, &self.sign_ins]
            .into_iter()
            .for_each(RateLimit::forget_idle_clients);
    }
}

/// Gives the request its [`Client`] and its [`Caller`].
pub async fn identify(
    State(server): Api,
    ConnectInfo(peer): ConnectInfo<SocketAddr>,
    mut request: Request,
    next: Next,
) -> Response {
    let guard = &server.guard;
    let client =
        Client::of(peer.ip(), request.headers(), &guard.config.trusted_proxies, |peer| guard.is_exempt(peer));
    request.extensions_mut().insert(client);
    let route = request.extensions().get::<MatchedPath>().map_or("", MatchedPath::as_str).to_owned();
    let caller = Caller { client, is_trusted: guard.limited(client) == Client::Local, route, bytes: 0 };
    caller.during(next.run(request)).await
}

pub async fn limit_rate(
    State(server): Api,
    Extension(client): Extension<Client>,
    request: Request,
    next: Next,
) -> Result<Response, ApiError> {
    server.guard.requests.spend(server.guard.limited(client), 1).await?;
    Ok(next.run(request).await)
}

/// For the routes that anyone may call. A member's upload or comparison takes as long as it needs.
pub async fn limit_visitor<const DEADLINES: u32>(
    State(server): Api,
    Extension(client): Extension<Client>,
    request: Request,
    next: Next,
) -> Result<Response, ApiError> {
    let _permit = server.guard.under_way.acquire(server.guard.limited(client))?;
    server.guard.in_time(DEADLINES, async { Ok(next.run(request).await) }).await
}
