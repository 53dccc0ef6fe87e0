//! The allowances that servers share through the database. While it fails, each server counts for itself.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use parking_lot::Mutex;
use tokio::{
    sync::Semaphore,
    time::{self, timeout_at},
};
use wolfcheck_store::Store;

/// The rest of the pool is left to the team.
const QUERIES_AT_ONCE: usize = 2;
/// After a failure, so that not every request waits for a database that is down.
const PAUSE: Duration = Duration::from_secs(5);

pub struct SharedAllowance {
    store: Store,
    /// How long a request waits for the database.
    patience: Duration,
    queries: Arc<Semaphore>,
    failed: Mutex<Option<Instant>>,
}

impl SharedAllowance {
    pub fn new(store: &Store, patience: Duration) -> Self {
        let queries = Arc::new(Semaphore::new(QUERIES_AT_ONCE));
        Self { store: store.clone(), patience, queries, failed: Mutex::default() }
    }

    /// How long to wait, if the database says that too little is left.
    pub async fn spend(&self, key: String, cost: Duration, period: Duration) -> Option<Duration> {
        if self.failed.lock().is_some_and(|failed| failed.elapsed() < PAUSE) {
            return None;
        }
        let deadline = time::Instant::now() + self.patience;
        let ask = async {
            let permit = timeout_at(deadline, self.queries.clone().acquire_owned()).await??;
            let store = self.store.clone();
            // A query that nobody waits for any more still holds its connection, so it keeps its permit too.
            let query = tokio::spawn(async move {
                let _permit = permit;
                store.spend_allowance(&key, cost, period).await
            });
            timeout_at(deadline, query).await??
        };
        ask.await.unwrap_or_else(|error: anyhow::Error| {
            tracing::warn!("Rate limits hold on this server alone until the database answers: {error:#}");
            *self.failed.lock() = Some(Instant::now());
            None
        })
    }
}
