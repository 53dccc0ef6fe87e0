//! The HTTP server: the API, and the pages that use it.

mod api;
mod auth;
mod body;
mod checks;
mod config;
mod connections;
mod error;
mod error_code;
mod guard;
mod layers;
mod operations;
mod origin;
mod pages;
mod queue;
mod socket;
mod tei;

use std::{net::SocketAddr, sync::Arc, time::Duration};

use anyhow::{Context, Result};
use axum::extract::State;
use tokio::{net::TcpListener, sync::OnceCell, task::spawn_blocking, time::sleep};
use tokio_util::sync::CancellationToken;
use utoipa_axum::router::OpenApiRouter;
use wolfcheck_shared::{api::STARTER_PLAIN, gallery::Gallery, limits::Limits};
use wolfcheck_store::Store;

use self::{checks::CheckQueue, error::ApiError, guard::Guard, origin::Origin, queue::WorkQueue};
pub use self::{config::ServerConfig, error_code::ErrorCode};
use crate::{
    App,
    runtime::block_on,
    services::{detectors::live, fact_checks},
    telemetry::{Timings, timings},
};

const UPKEEP_INTERVAL: Duration = Duration::from_secs(1);
const FORGETTING_INTERVAL: Duration = Duration::from_secs(60);
const DRAIN_POLL: Duration = Duration::from_millis(100);
const MOST_REWRITES: usize = 8;
const MOST_SEARCHES: usize = 4;
const MOST_DOCUMENTS: usize = 8;
const MOST_IMPORTS: usize = 4;
const MOST_GATES: usize = 8;
const MOST_TEAM_REQUESTS: usize = 64;

pub(crate) type Api = State<Arc<ServerState>>;
pub(crate) type Routes = OpenApiRouter<Arc<ServerState>>;

/// The app, and what only a server needs beside it.
pub(crate) struct ServerState {
    app: Arc<App>,
    store: Store,
    limits: Limits,
    /// How long a client may send nothing.
    idle: Duration,
    /// For visitors alone.
    checks: CheckQueue,
    /// These are apart from `checks`, so that slow requests never take the place of verdicts.
    rewrites: WorkQueue,
    searches: WorkQueue,
    documents: WorkQueue,
    imports: WorkQueue,
    gates: WorkQueue,
    /// Whatever else members ask for, such as uploads and exports.
    team: WorkQueue,
    guard: Guard,
    embed_origins: Vec<Origin>,
    gallery: OnceCell<Gallery>,
    request_timings: Timings<3>,
}

impl ServerState {
    /// How much work is running or waiting in each queue.
    fn queue_lengths(&self) -> [(&'static str, usize); 7] {
        [
            ("checks", self.checks.under_way()),
            ("rewrites", self.rewrites.under_way()),
            ("searches", self.searches.under_way()),
            ("documents", self.documents.under_way()),
            ("imports", self.imports.under_way()),
            ("gates", self.gates.under_way()),
            ("team", self.team.under_way()),
        ]
    }

    /// For a service that only reads or writes a little.
    async fn unqueued<T: Send + 'static>(
        &self,
        work: impl FnOnce(&App) -> Result<T> + Send + 'static,
    ) -> Result<T, ApiError> {
        let app = self.app.clone();
        Ok(spawn_blocking(move || work(&app)).await.map_err(anyhow::Error::from)??)
    }
}

pub struct Server {
    state: Arc<ServerState>,
    listener: TcpListener,
    fact_check_feed: String,
    pub address: SocketAddr,
    /// Makes the first account, while there is none.
    pub set_up_secret: Option<String>,
}

impl Server {
    /// Opens the detectors before the port, so that an answer from the port means that verdicts are ready.
    pub fn bind(app: &Arc<App>, config: &ServerConfig) -> Result<Self> {
        // A live detector that is broken gets a stand-in, so that an administrator can still roll it back.
        live::refresh(app)?;
        app.detectors()?.get(Some(STARTER_PLAIN))?;
        app.fetcher()?;
        app.llm()?;
        app.google()?;
        // Verdicts need no index, and the background tries again.
        if let Err(error) = fact_checks::update_index(app) {
            tracing::warn!("{error:#}");
        }
        Self::listen(app, config)
    }

    /// Opens only the port. A detector is opened when a request names it.
    pub(crate) fn listen(app: &Arc<App>, config: &ServerConfig) -> Result<Self> {
        let state = Arc::new(ServerState {
            app: app.clone(),
            store: app.store()?.clone(),
            limits: app.config.limits(),
            idle: Duration::from_secs(config.idle_seconds.get().into()),
            checks: CheckQueue::new(app, config.max_queue, config.max_wait_seconds)?,
            rewrites: WorkQueue::new(app, MOST_REWRITES),
            searches: WorkQueue::new(app, MOST_SEARCHES),
            documents: WorkQueue::new(app, MOST_DOCUMENTS),
            imports: WorkQueue::new(app, MOST_IMPORTS),
            gates: WorkQueue::new(app, MOST_GATES).one_at_a_time(),
            team: WorkQueue::new(app, MOST_TEAM_REQUESTS),
            guard: Guard::new(config.public.clone(), app.store()?),
            embed_origins: config.embed_origins.clone(),
            gallery: OnceCell::new(),
            request_timings: timings(),
        });
        let listener = block_on(connections::listen(&config.listen)).with_context(|| {
            format!("Cannot listen on {}. Choose another address with --listen", config.listen)
        })?;
        let (address, set_up_secret) = (listener.local_addr()?, block_on(state.store.set_up_secret())?);
        Ok(Self { state, listener, fact_check_feed: config.fact_check_feed.clone(), address, set_up_secret })
    }

    /// Serves until `stop` is cancelled and the requests under way have been answered.
    pub async fn run(self, stop: CancellationToken) -> Result<()> {
        tokio::spawn(stop.clone().run_until_cancelled_owned(keep_up(self.state.clone())));
        tokio::spawn(stop.clone().run_until_cancelled_owned(forget_idle_clients(self.state.clone())));
        fact_checks::feed::keep_up(&self.state.app, &self.fact_check_feed, &stop);
        self.answer(stop).await
    }

    /// The same, with no work in the background.
    pub(crate) async fn answer(self, stop: CancellationToken) -> Result<()> {
        connections::serve(self.listener, layers::router(&self.state), self.state.idle, stop).await;
        // That does not wait for websockets. One that only watches a job reconnects, and misses nothing.
        while self.state.guard.open_sockets() > 0 {
            sleep(DRAIN_POLL).await;
        }
        Ok(())
    }
}

async fn forget_idle_clients(server: Arc<ServerState>) {
    loop {
        sleep(FORGETTING_INTERVAL).await;
        server.guard.forget_idle_clients();
        if let Err(error) = server.store.forget_whole_allowances().await {
            tracing::warn!("Could not remove old rate limits: {error:#}");
        }
    }
}

async fn keep_up(server: Arc<ServerState>) {
    loop {
        sleep(UPKEEP_INTERVAL).await;
        let app = server.app.clone();
        if let Ok(Err(error)) = spawn_blocking(move || live::refresh(&app)).await {
            tracing::warn!("Could not follow the live detector: {error:#}");
        }
    }
}
