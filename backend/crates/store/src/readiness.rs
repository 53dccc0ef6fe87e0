//! Whether the store can still be used.

use std::{
    fs,
    io::ErrorKind,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use sqlx::query;

use crate::{Location, Store, database::SQLITE_FILE};

/// The data folder as it was opened. SQLite goes on reading a database that has been deleted or replaced.
#[derive(Clone)]
pub struct DataFolder {
    path: PathBuf,
    /// Absent where the database is PostgreSQL.
    database_inode: Option<u64>,
}

fn database_inode(folder: &Path) -> Option<u64> {
    Some(fs::metadata(folder.join(SQLITE_FILE)).ok()?.ino())
}

impl DataFolder {
    pub fn of(location: &Location) -> Self {
        let database_inode = database_inode(&location.data_dir).filter(|_| !location.is_shared());
        Self { path: location.data_dir.clone(), database_inode }
    }

    fn check(&self) -> Result<()> {
        let mut written = self.path.clone();
        if self.database_inode.is_some() {
            ensure!(
                database_inode(&self.path) == self.database_inode,
                "The database was deleted or replaced"
            );
            written.push("files");
        }
        let trial = written.join(".ready");
        match fs::write(&trial, "") {
            // Checks go on, and so do the deletions that make room.
            Err(error) if matches!(error.kind(), ErrorKind::StorageFull | ErrorKind::QuotaExceeded) => {}
            outcome => outcome.with_context(|| format!("Cannot write to {}", written.display()))?,
        }
        // Another caller may have removed it first.
        let _ = fs::remove_file(trial);
        Ok(())
    }
}

impl Store {
    /// Fails unless the data folder, the database and the file store can all be used.
    pub async fn ping(&self) -> Result<()> {
        let folder = self.data_folder.clone();
        tokio::task::spawn_blocking(move || folder.check()).await??;
        query("SELECT taken FROM turns").execute(&self.pool).await?;
        if self.data_folder.database_inode.is_none() {
            self.files.list_with_delimiter(None).await?;
        }
        Ok(())
    }
}
