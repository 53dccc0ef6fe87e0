//! The HTTP server: the API, and the pages that use it.

mod api;
mod error;
mod pages;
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
use tower_http::{compression::CompressionLayer, set_header::SetResponseHeaderLayer};
use wolfcheck_shared::{api::STARTER_PLAIN, limits::Limits};

use self::work::WorkQueue;
use crate::{
    catalog::Catalog,
    settings::{Settings, positive},
};

/// How long requests under way may take to finish after a signal to stop.
const GRACE: Duration = Duration::from_secs(5);

#[derive(Args)]
pub struct ServeArgs {
    /// The address and port
    #[arg(long, default_value = "127.0.0.1:8080")]
    listen: String,
    /// How many requests may be running or waiting before the next is refused
    #[arg(long, default_value_t = 64, value_parser = positive())]
    max_queue: usize,
}

struct App {
    catalog: Arc<Catalog>,
    limits: Limits,
    work: WorkQueue,
}

pub fn serve(args: ServeArgs, settings: &Settings) -> Result<()> {
    // Warm before listening, so that an answer from the port means that verdicts are ready.
    let catalog = settings.catalog()?;
    catalog.detector(None)?;
    catalog.detector(Some(STARTER_PLAIN))?;
    let app =
        App { catalog: Arc::new(catalog), limits: settings.limits(), work: WorkQueue::new(args.max_queue) };
    tokio::runtime::Runtime::new()?.block_on(listen(app, &args.listen))
}

async fn listen(app: App, address: &str) -> Result<()> {
    let listener = (TcpListener::bind(address).await)
        .with_context(|| format!("Cannot listen on {address}. Choose another address with --listen"))?;
    let (mut interrupt, mut terminate) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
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

fn router(app: App) -> Router {
    api::routes()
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
        .layer(CompressionLayer::new())
        .with_state(Arc::new(app))
}
