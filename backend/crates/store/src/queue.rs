//! Hands tasks to workers through apalis. The `jobs` table says whether a delivered one is still to be run.

use std::time::Duration;

use anyhow::Result;
use apalis::prelude::*;
use apalis_postgres::PostgresStorage;
use apalis_sqlite::SqliteStorage;
use serde::{Deserialize, Serialize};
use sqlx::{PgPool, SqlitePool, query};

use crate::{Store, database::Backend, random_hex};

const QUEUE: &str = "training";
const HEARTBEAT: Duration = Duration::from_secs(1);
/// After this many, a worker counts as dead and its job goes to another.
const MISSED_HEARTBEATS: usize = 6;
const POLL_INTERVAL: Duration = Duration::from_millis(300);

#[derive(Clone, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Task {
    /// With a job's id.
    Run(String),
    /// Take a share of a job that another worker is running.
    Assist { job: String },
}

/// The two back ends have the same settings, in types of their own.
macro_rules! config {
    ($backend:ident) => {
        $backend::Config::default()
            .queue(QUEUE)
            .batch_size(1)
            .heartbeat_interval(HEARTBEAT)
            .missed_heartbeats(MISSED_HEARTBEATS)
    };
}

fn in_sqlite(pool: &SqlitePool) -> SqliteStorage<Task> {
    SqliteStorage::new(pool).with_config(config!(apalis_sqlite))
}

fn in_postgres(pool: &PgPool) -> PostgresStorage<Task> {
    PostgresStorage::new(pool).with_config(config!(apalis_postgres))
}

impl Store {
    /// Call this before the job's transaction commits, so that a crash cannot leave a queued job out of the
    /// queue. A worker's claim waits its turn behind that transaction, and finds nothing to run if it failed.
    pub async fn enqueue(&self, task: Task) -> Result<()> {
        match &self.backend {
            Backend::Sqlite { queue, .. } => in_sqlite(queue).push(task).await?,
            Backend::Postgres(pool) => in_postgres(pool).push(task).await?,
        }
        Ok(())
    }

    /// Runs `handle` on one task at a time, until the queue fails.
    pub async fn work<F>(&self, handle: impl Fn(Task) -> F + Clone + Send + Sync + 'static) -> Result<()>
    where
        F: Future<Output = Result<()>> + Send + 'static,
    {
        let store = self.clone();
        let run = move |task: Task, worker: WorkerContext| {
            let (handling, store) = (handle(task), store.clone());
            async move {
                // If this fails, it is done before the next task.
                let _ = store.forget_done_tasks().await;
                // apalis sends no heartbeat while it is at its limit, and another worker would take the job.
                let mut handling = std::pin::pin!(handling);
                loop {
                    match tokio::time::timeout(HEARTBEAT, &mut handling).await {
                        Ok(outcome) => return outcome.map_err(BoxDynError::from),
                        // If this fails for long, the job goes to another worker, which shuts this one out.
                        Err(_) => drop(store.keep_alive(&worker).await),
                    }
                }
            }
        };
        let worker = WorkerBuilder::new(format!("worker-{}", random_hex::<4>()?));
        match &self.backend {
            Backend::Sqlite { queue, .. } => {
                let backend = in_sqlite(queue).poll_with_interval(POLL_INTERVAL);
                Ok(worker.backend(backend).concurrency(1).build(run).run().await?)
            }
            Backend::Postgres(pool) => {
                let backend = in_postgres(pool).poll_with_interval(POLL_INTERVAL);
                Ok(worker.backend(backend).concurrency(1).build(run).run().await?)
            }
        }
    }

    /// apalis keeps them for ever, and on PostgreSQL reads them all in its search for dead workers' tasks.
    async fn forget_done_tasks(&self) -> Result<()> {
        match &self.backend {
            Backend::Sqlite { queue, .. } => {
                query("DELETE FROM Jobs WHERE status = 'Done'").execute(queue).await?;
            }
            Backend::Postgres(pool) => {
                query("DELETE FROM apalis.jobs WHERE status = 'Done'").execute(pool).await?;
            }
        }
        Ok(())
    }

    async fn keep_alive(&self, worker: &WorkerContext) -> Result<()> {
        match &self.backend {
            Backend::Sqlite { queue, .. } => {
                apalis_sqlite::queries::keep_alive(queue, &config!(apalis_sqlite), worker).await?
            }
            Backend::Postgres(pool) => {
                apalis_postgres::queries::keep_alive::<sqlx::PgConnection>(
                    &mut *pool.acquire().await?,
                    QUEUE,
                    worker,
                )
                .await?;
            }
        }
        Ok(())
    }
}
