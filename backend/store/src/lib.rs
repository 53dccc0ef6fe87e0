//! What a team keeps: rows in SQL, and files in an object store. Both live in the data folder.

mod accounts;
mod datasets;
mod files;
mod jobs;
mod promotions;
mod queue;
mod replies;
mod reviews;

use std::{fs, path::Path, sync::Arc, time::Duration};

use anyhow::{Context, Result};
use object_store::{ObjectStore, local::LocalFileSystem};
use sha2::{Digest, Sha256};
use sqlx::{
    SqlitePool,
    sqlite::{SqliteConnectOptions, SqliteJournalMode},
};
use tower_sessions_sqlx_store::SqliteStore;

pub use self::jobs::{Attempt, Superseded};

const DATABASE: &str = "wolfcheck.db";

/// A request that the stored state does not allow. Its words are for the user.
#[derive(Debug, thiserror::Error)]
pub enum Refusal {
    #[error("{0}")]
    Invalid(String),
    #[error("{0}")]
    Conflict(String),
    #[error("There is no such {0}.")]
    Missing(&'static str),
}

#[derive(Clone)]
pub struct Store {
    pool: SqlitePool,
    /// A database of its own, since apalis has its own migrations and table names.
    queue: SqlitePool,
    files: Arc<dyn ObjectStore>,
}

impl Store {
    pub async fn open(data_dir: &Path) -> Result<Self> {
        let open = async {
            fs::create_dir_all(data_dir.join("files"))?;
            // Two processes that start together must not both migrate.
            let lock = fs::File::create(data_dir.join(".lock"))?;
            lock.lock()?;
            let (pool, queue) =
                (connect(&data_dir.join(DATABASE)).await?, connect(&data_dir.join("queue.db")).await?);
            sqlx::migrate!().run(&pool).await?;
            SqliteStore::new(pool.clone()).migrate().await?;
            apalis_sqlite::SqliteStorage::migrations().run(&queue).await?;
            anyhow::Ok(Self {
                pool,
                queue,
                files: Arc::new(LocalFileSystem::new_with_prefix(data_dir.join("files"))?),
            })
        };
        open.await.with_context(|| format!("Could not open the data in {}", data_dir.display()))
    }

    pub fn exists_in(data_dir: &Path) -> bool {
        data_dir.join(DATABASE).exists()
    }

    pub fn sessions(&self) -> SqliteStore {
        SqliteStore::new(self.pool.clone())
    }
}

/// Whether this error passes once there is room on the disk.
pub fn is_disk_full(error: &anyhow::Error) -> bool {
    error.chain().any(|cause| {
        ["No space left on device", "disk is full", "Disk quota exceeded"]
            .iter()
            .any(|sign| cause.to_string().contains(sign))
    })
}

async fn connect(path: &Path) -> Result<SqlitePool> {
    // The database holds sessions and password hashes, so only its owner may read it. Closing any other
    // handle on it would drop SQLite's locks, so an existing file is not opened here.
    let _ = std::os::unix::fs::OpenOptionsExt::mode(fs::File::options().create_new(true).write(true), 0o600)
        .open(path);
    let options = SqliteConnectOptions::new()
        .filename(path)
        .journal_mode(SqliteJournalMode::Wal)
        // What a reader sent for review must be gone once it is deleted.
        .pragma("secure_delete", "on")
        .busy_timeout(Duration::from_secs(30));
    Ok(SqlitePool::connect_with(options).await?)
}

fn random_hex<const BYTES: usize>() -> Result<String> {
    let mut bytes = [0; BYTES];
    getrandom::fill(&mut bytes)?;
    Ok(hex::encode(bytes))
}

fn sha256(text: &str) -> String {
    hex::encode(Sha256::digest(text))
}

fn now() -> String {
    format!("{:.3}", jiff::Timestamp::now())
}
