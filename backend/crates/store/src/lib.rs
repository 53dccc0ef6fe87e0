//! What a team keeps: rows in SQLite or PostgreSQL, and files in a folder or an S3-compatible store.

mod accounts;
mod allowances;
mod attempts;
mod audit;
mod bucket;
mod cells;
mod database;
mod datasets;
mod detectors;
mod fact_check_import;
mod fact_checks;
mod faults;
mod files;
mod invitations;
mod job_counts;
mod jobs;
mod markers;
mod members;
mod names;
mod outages;
mod passwords;
mod promotions;
mod queue;
mod readiness;
mod replies;
mod reviews;
mod snapshot;
mod space;
mod upgrade;
mod visitor_tokens;

use std::{fs, path::PathBuf, sync::Arc};

use anyhow::{Context, Result, ensure};
use jiff::{SignedDuration, Timestamp};
use object_store::{ObjectStore, aws::AmazonS3Builder};
use sha2::{Digest, Sha256};
use sqlx::{Any, AnyPool, Transaction, query};

use self::database::Backend;
pub use self::{
    accounts::SignIn,
    attempts::{Attempt, Superseded},
    database::Sessions,
    detectors::SharedDetector,
    fact_check_import::FactCheckImport,
    faults::{Refusal, StorageFault},
    files::StoredFile,
    jobs::NewJob,
    queue::Task,
    snapshot::{Restoration, Snapshot},
    space::JobOutline,
};

/// The two URLs come together, or else everything is in the data folder.
#[derive(Default)]
pub struct Location {
    pub data_dir: PathBuf,
    pub database_url: Option<String>,
    pub files_url: Option<String>,
}

impl Location {
    pub fn is_shared(&self) -> bool {
        self.database_url.is_some() || self.files_url.is_some()
    }

    /// Whether there may be something to read, so that a command that only reads need not create a store.
    pub fn is_in_use(&self) -> bool {
        self.is_shared() || self.data_dir.join(database::SQLITE_FILE).exists()
    }
}

#[derive(Clone)]
pub struct Store {
    pool: AnyPool,
    backend: Backend,
    files: Arc<dyn ObjectStore>,
    data_folder: readiness::DataFolder,
}

impl Store {
    /// Brings the tables up to date.
    pub async fn open(location: &Location) -> Result<Self> {
        let Location { data_dir, database_url, files_url } = location;
        ensure!(
            database_url.is_some() == files_url.is_some(),
            "--database-url and --files-url go together, since every machine must see both rows and files"
        );
        let in_folder = || format!("Could not open the data in {}", data_dir.display());
        fs::create_dir_all(data_dir).with_context(in_folder)?;
        let ((pool, backend), files) = match database_url.as_ref().zip(files_url.as_ref()) {
            Some((database, files)) => (
                database::open_postgres(database)
                    .await
                    .context("Could not open the database of --database-url")?,
                bucket::open_bucket(files, AmazonS3Builder::from_env())
                    .await
                    .context("Could not open the bucket of --files-url")?,
            ),
            None => (
                database::open_sqlite(data_dir).await.with_context(in_folder)?,
                files::open_folder(&data_dir.join("files")).with_context(in_folder)?,
            ),
        };
        let store = Self { data_folder: readiness::DataFolder::of(location), pool, backend, files };
        store.upgrade_rows().await.context("Could not upgrade the database")?;
        Ok(store)
    }

    /// A transaction that waits for any other of its kind to end, and so sees all that they did.
    async fn begin_in_turn(&self) -> Result<Transaction<'static, Any>> {
        let mut transaction = self.pool.begin().await?;
        query("UPDATE turns SET taken = taken + 1").execute(&mut *transaction).await?;
        Ok(transaction)
    }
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
    from_now(SignedDuration::ZERO)
}

fn from_now(span: SignedDuration) -> String {
    format!("{:.3}", Timestamp::now() + span)
}
