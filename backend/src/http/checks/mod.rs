//! Runs readers' work. It refuses what would wait too long, and shares the encoder evenly between clients.

mod admission;
mod costs;

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use parking_lot::Mutex;
use tokio::{sync::Semaphore, time::timeout};
use tokio_util::sync::CancellationToken;

use self::admission::{Admission, Bounds, Ticket};
use super::{error::ApiError, guard::Caller, queue::run_blocking};
use crate::App;

/// For `--max-queue`. The help gives it too.
const USUAL_SIZE: usize = 64;

pub struct CheckQueue {
    app: Arc<App>,
    size: usize,
    running: Arc<Semaphore>,
    admission: Arc<Mutex<Admission>>,
}

/// It is given back when it is dropped.
struct Place {
    ticket: Ticket,
    admission: Arc<Mutex<Admission>>,
    /// Work that failed or was cancelled says nothing about what such work costs.
    has_succeeded: bool,
}

impl Place {
    fn run<T>(mut self, work: impl FnOnce() -> anyhow::Result<T>) -> anyhow::Result<T> {
        self.admission.lock().start(&self.ticket, Instant::now());
        let outcome = self.ticket.lane.turn.share(work);
        self.has_succeeded = outcome.is_ok();
        outcome
    }
}

impl Drop for Place {
    fn drop(&mut self) {
        self.admission.lock().leave(&self.ticket, self.has_succeeded, Instant::now());
    }
}

impl CheckQueue {
    pub fn new(app: &Arc<App>, size: Option<usize>, wait: Duration) -> anyhow::Result<Self> {
        let for_each = app.encoders()?.runtime().checks_at_once();
        // Two clients that flood still leave room for a third.
        let (in_all, size) = (2 * for_each + 1, size.unwrap_or(USUAL_SIZE.max(4 * for_each)));
        let admission = Admission::new(Bounds { for_each, in_all, size, wait }, Instant::now());
        Ok(Self {
            app: app.clone(),
            size,
            running: Arc::new(Semaphore::new(in_all)),
            admission: Arc::new(Mutex::new(admission)),
        })
    }

    pub fn size(&self) -> usize {
        self.size
    }

    /// Running or waiting.
    pub fn under_way(&self) -> usize {
        self.admission.lock().under_way()
    }

    /// The token is cancelled when the caller stops waiting.
    pub async fn run<T: Send + 'static>(
        &self,
        work: impl FnOnce(&App, &CancellationToken) -> anyhow::Result<T> + Send + 'static,
    ) -> Result<T, ApiError> {
        let ticket = self.admission.lock().admit(Caller::current(), Instant::now()).ok_or(ApiError::Busy)?;
        let (own, patience) = (ticket.lane.running.clone(), ticket.patience);
        let place = Place { ticket, admission: self.admission.clone(), has_succeeded: false };
        let waiting = tracing::trace_span!(target: "stage", "queue");
        // A client's own limit comes first, so that its backlog stands in nobody else's way.
        let permits = async { (own.acquire_owned().await, self.running.clone().acquire_owned().await) };
        // The estimate can be wrong, as it is before any work has been timed.
        let permits = timeout(patience, permits).await.map_err(|_| ApiError::Busy)?;
        drop(waiting);
        run_blocking(&self.app, move |app, cancel| {
            let _permits = permits;
            place.run(|| work(app, cancel))
        })
        .await
    }
}
