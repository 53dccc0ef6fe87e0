//! The HTTP server: the API, and the pages that use it.

mod api;
mod error;
mod intake;
mod pages;
mod rewrite;
mod search;
mod socket;
mod team;
mod upload;
mod work;

use std::{sync::Arc, time::Duration};

use anyhow::{Context, Result};
use axum::{
    Router,
    extract::DefaultBodyLimit,
    http::{HeaderValue, header},
};
use clap::Args;
use tokio::{
    net::TcpListener,
    signal::unix::{SignalKind, signal},
};
use tower_http::{
    compression::{CompressionLayer, DefaultPredicate, Predicate, predicate::NotForContentType},
    set_header::SetResponseHeaderLayer,
};
use tower_sessions::{
    Expiry, SessionManagerLayer,
    cookie::{SameSite, time},
};
use wolfcheck_intake::Fetcher;
use wolfcheck_shared::{api::STARTER_PLAIN, limits::Limits};
use wolfcheck_store::Store;

use self::work::WorkQueue;
use crate::{
    catalog::Catalog,
    settings::{ChosenLlm, Settings, positive},
    worker,
};

/// How long requests under way may take to finish after a signal to stop.
const GRACE: Duration = Duration::from_secs(5);

const SESSION_DAYS: i64 = 14;
const MOST_REWRITES: usize = 8;
const MOST_SEARCHES: usize = 4;
const MOST_DOCUMENTS: usize = 8;

#[derive(Args)]
pub struct ServeArgs {
    /// The address and port
    #[arg(long, default_value = "127.0.0.1:8080")]
    listen: String,
    /// How many requests may be running or waiting before the next is refused
    #[arg(long, default_value_t = 64, value_parser = positive())]
    max_queue: usize,
    /// Start no worker, because `wolfcheck worker` runs elsewhere
    #[arg(long)]
    no_worker: bool,
}

struct App {
    catalog: Arc<Catalog>,
    limits: Limits,
    work: WorkQueue,
    /// These three are apart from `work`, so that slow requests never take the place of verdicts.
    rewrites: WorkQueue,
    searches: WorkQueue,
    documents: WorkQueue,
    fetcher: Fetcher,
    settings: Settings,
    store: Store,
    llm: ChosenLlm,
}

pub fn serve(args: ServeArgs, settings: &Settings) -> Result<()> {
    // Warm before listening, so that an answer from the port means that verdicts are ready.
    let catalog = settings.catalog()?;
    catalog.detector(None)?;
    catalog.detector(Some(STARTER_PLAIN))?;
    let runtime = tokio::runtime::Runtime::new()?;
    let app = Arc::new(App {
        catalog: Arc::new(catalog),
        limits: settings.limits(),
        work: WorkQueue::new(args.max_queue),
        rewrites: WorkQueue::new(MOST_REWRITES),
        searches: WorkQueue::new(MOST_SEARCHES),
        documents: WorkQueue::new(MOST_DOCUMENTS),
        fetcher: settings.fetcher()?,
        settings: settings.clone(),
        store: runtime.block_on(Store::open(&settings.data_dir))?,
        llm: settings.llm()?,
    });
    let outcome = runtime.block_on(listen(app.clone(), &args));
    runtime.shutdown_background();
    outcome
}

async fn listen(app: Arc<App>, args: &ServeArgs) -> Result<()> {
    let address = &args.listen;
    let listener = (TcpListener::bind(address).await)
        .with_context(|| format!("Cannot listen on {address}. Choose another address with --listen"))?;
    let (mut interrupt, mut terminate) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    if !args.no_worker {
        worker::keep_one_running(app.settings.clone());
    }
    if let Some(secret) = app.store.set_up_secret().await? {
        tracing::info!(
            "To train detectors, create the first account at http://{}/join#{secret}",
            listener.local_addr()?
        );
    }
    tracing::info!(
        "Wolfcheck is ready at http://{} (inference on {})",
        listener.local_addr()?,
        app.catalog.provider()
    );

    let stop = tokio_util::sync::CancellationToken::new();
    let server = axum::serve(listener, router(app)).with_graceful_shutdown(stop.clone().cancelled_owned());
    let deadline = async {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
        stop.cancel();
        tokio::time::sleep(GRACE).await;
    };
    tokio::select! {
        outcome = server => Ok(outcome?),
        () = deadline => Ok(()),
    }
}

fn router(app: Arc<App>) -> Router {
    // The cookie is not marked secure, since the server itself speaks plain HTTP.
    let sessions = SessionManagerLayer::new(app.store.sessions())
        .with_name("wolfcheck")
        .with_same_site(SameSite::Strict)
        .with_secure(false)
        .with_expiry(Expiry::OnInactivity(time::Duration::days(SESSION_DAYS)));
    api::routes(&app)
        .layer(sessions)
        .fallback(pages::serve_page)
        .method_not_allowed_fallback(error::refuse_method)
        .layer(DefaultBodyLimit::max(app.limits.max_body_bytes))
        .layer(SetResponseHeaderLayer::overriding(
            header::X_CONTENT_TYPE_OPTIONS,
            HeaderValue::from_static("nosniff"),
        ))
        .layer(SetResponseHeaderLayer::if_not_present(
            header::CACHE_CONTROL,
            HeaderValue::from_static("no-store"),
        ))
        .layer(
            CompressionLayer::new().compress_when(
                DefaultPredicate::new().and(NotForContentType::const_new("application/x-tar")),
            ),
        )
        .with_state(app)
}
