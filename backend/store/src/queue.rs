//! Hands job ids to workers through apalis. The `jobs` table says whether a delivered job is still to be run.

use std::time::Duration;

use anyhow::Result;
use apalis::prelude::*;
use apalis_sqlite::{Config, SqliteStorage};
use wolfcheck_shared::training::JobState;

use crate::{Store, random_hex};

const HEARTBEAT: Duration = Duration::from_secs(1);
/// After this many, a worker counts as dead and its job goes to another.
const MISSED_HEARTBEATS: usize = 6;
const POLL_INTERVAL: Duration = Duration::from_millis(300);

impl Store {
    fn storage(&self) -> SqliteStorage<String> {
        let config = Config::default()
            .queue("training")
            .batch_size(1)
            .heartbeat_interval(HEARTBEAT)
            .missed_heartbeats(MISSED_HEARTBEATS);
        SqliteStorage::new(&self.queue).with_config(config)
    }

    pub(crate) async fn enqueue(&self, job: &str) -> Result<()> {
        Ok(self.storage().push(job.to_owned()).await?)
    }

    /// Runs `handle` on one job at a time, until the queue fails.
    pub async fn work<F>(&self, handle: impl Fn(String) -> F + Clone + Send + Sync + 'static) -> Result<()>
    where
        F: Future<Output = Result<()>> + Send + 'static,
    {
        // A server may have died between a job's row and its place in the queue. A second delivery does no harm.
        for job in self.jobs().await?.iter().rev().filter(|job| job.state == JobState::Queued) {
            self.enqueue(&job.id).await?;
        }
        let run = move |job: String| {
            let handling = handle(job);
            async move { handling.await.map_err(BoxDynError::from) }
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
