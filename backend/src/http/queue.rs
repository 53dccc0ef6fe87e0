//! Runs slow work off the async threads, behind a bounded queue.

use std::sync::Arc;

use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;
use wolfcheck_models::Turn;

use super::error::ApiError;
use crate::App;

/// More would only hold more memory.
const RUNNING_AT_ONCE: usize = 8;

#[derive(Clone)]
pub struct WorkQueue {
    app: Arc<App>,
    size: usize,
    places: Arc<Semaphore>,
    running: Arc<Semaphore>,
    /// All of its work together gets as much of the encoder as one reader.
    turn: Turn,
}

impl WorkQueue {
    pub fn new(app: &Arc<App>, size: usize) -> Self {
        let [places, running] = [size, RUNNING_AT_ONCE].map(|permits| Arc::new(Semaphore::new(permits)));
        Self { app: app.clone(), size, places, running, turn: Turn::default() }
    }

    /// For long work, of which several at once would crowd readers at the encoder.
    pub fn one_at_a_time(self) -> Self {
        Self { running: Arc::new(Semaphore::new(1)), ..self }
    }

    /// Running or waiting.
    pub fn under_way(&self) -> usize {
        self.size - self.places.available_permits()
    }

    /// The token is cancelled when the caller stops waiting.
    pub async fn run<T: Send + 'static>(
        &self,
        work: impl FnOnce(&App, &CancellationToken) -> anyhow::Result<T> + Send + 'static,
    ) -> Result<T, ApiError> {
        let place = self.places.clone().try_acquire_owned().map_err(|_| ApiError::Busy)?;
        let waiting = tracing::trace_span!(target: "stage", "queue");
        let running = self.running.clone().acquire_owned().await.map_err(anyhow::Error::from)?;
        drop(waiting);
        let turn = self.turn.clone();
        run_blocking(&self.app, move |app, cancel| {
            let _held = (place, running);
            turn.share(|| work(app, cancel))
        })
        .await
    }
}

/// The token is cancelled when the future is dropped.
pub async fn run_blocking<T: Send + 'static>(
    app: &Arc<App>,
    work: impl FnOnce(&App, &CancellationToken) -> anyhow::Result<T> + Send + 'static,
) -> Result<T, ApiError> {
    let (app, cancel) = (app.clone(), CancellationToken::new());
    let _cancel_when_dropped = cancel.clone().drop_guard();
    let task = tokio::task::spawn_blocking(move || work(&app, &cancel));
    Ok(task.await.map_err(anyhow::Error::from)??)
}
