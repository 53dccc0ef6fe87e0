//! Hands job ids to workers through apalis. The `jobs` table says whether a delivered job is still to be run.

use std::time::Duration;

use anyhow::Result;
use apalis::prelude::*;
use apalis_sqlite::{Config, SqliteStorage, queries::keep_alive};

use crate::{Store, random_hex};

const HEARTBEAT: Duration = Duration::from_secs(1);
/// After this many, a worker counts as dead and its job goes to another.
const MISSED_HEARTBEATS: usize = 6;
const POLL_INTERVAL: Duration = Duration::from_millis(300);

fn config() -> Config {
    Config::default()
        .queue("training")
        .batch_size(1)
        .heartbeat_interval(HEARTBEAT)
        .missed_heartbeats(MISSED_HEARTBEATS)
}

impl Store {
    fn storage(&self) -> SqliteStorage<String> {
        SqliteStorage::new(&self.queue).with_config(config())
    }

    /// Call this before the job's transaction commits, so that a crash cannot leave a queued job out of the
    /// queue. A worker's claim waits for that transaction's write lock, and finds nothing to run if it failed.
    pub(crate) async fn enqueue(&self, job: &str) -> Result<()> {
        Ok(self.storage().push(job.to_owned()).await?)
    }

    /// Runs `handle` on one job at a time, until the queue fails.
    pub async fn work<F>(&self, handle: impl Fn(String) -> F + Clone + Send + Sync + 'static) -> Result<()>
    where
        F: Future<Output = Result<()>> + Send + 'static,
    {
        let queue = self.queue.clone();
        let run = move |job: String, worker: WorkerContext| {
            let (handling, queue) = (handle(job), queue.clone());
            async move {
                // apalis sends no heartbeat while it is at its limit, and another worker would take the job.
                let mut handling = std::pin::pin!(handling);
                loop {
                    match tokio::time::timeout(HEARTBEAT, &mut handling).await {
                        Ok(outcome) => return outcome.map_err(BoxDynError::from),
                        // If this fails for long, the job goes to another worker, which shuts this one out.
                        Err(_) => drop(keep_alive(&queue, &config(), &worker).await),
                    }
                }
            }
        };
        let backend = self.storage().poll_with_interval(POLL_INTERVAL);
        Ok(WorkerBuilder::new(format!("worker-{}", random_hex::<4>()?))
            .backend(backend)
            .concurrency(1)
            .build(run)
            .run()
            .await?)
    }
}
