//! Takes back a restore that failed or was killed.
//!
//! A restore works in a folder of its own, and notes there what it will add before it adds any. It counts from the
//! moment that its rows are committed.

use std::{fs, io::Write, path::PathBuf};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use wolfcheck_hub::lease::Lease;
use wolfcheck_store::Snapshot;

use crate::{App, runtime::block_on, services::storage::disk};

const FOLDER: &str = ".restoring";
const JOURNAL: &str = "journal.json";

/// It names only what was not there before.
#[derive(Serialize, Deserialize)]
pub struct Journal {
    pub id: String,
    pub is_shared: bool,
    /// Files and folders on this machine.
    pub paths: Vec<PathBuf>,
    /// The folders that were made for them, the innermost first. Only empty ones are removed.
    pub folders: Vec<PathBuf>,
    /// Files in the store.
    pub keys: Vec<String>,
}

pub struct Workspace {
    folder: PathBuf,
    _alone: Lease,
}

impl Workspace {
    pub fn create(app: &App) -> Result<Self> {
        undo_interrupted_restore(app)?;
        let folder = app.config.data_dir.join(FOLDER);
        fs::create_dir_all(&folder)
            .with_context(|| format!("Cannot write to {}", app.config.data_dir.display()))?;
        let alone = Lease::exclusive(&folder)?.context("Another restore is under way")?;
        Ok(Self { folder, _alone: alone })
    }

    pub fn unpacked(&self) -> PathBuf {
        self.folder.join("backup")
    }

    pub fn note(&self, journal: &Journal) -> Result<()> {
        let mut file = tempfile::NamedTempFile::new_in(&self.folder)?;
        file.write_all(&serde_json::to_vec(journal)?)?;
        file.as_file().sync_all()?;
        Ok(file.persist(self.folder.join(JOURNAL)).map(drop)?)
    }

    /// Takes back what the restore added, unless it went through.
    pub fn close(self, app: &App) -> Result<()> {
        if let Ok(journal) = fs::read(self.folder.join(JOURNAL)) {
            serde_json::from_slice::<Journal>(&journal)?.undo(app)?;
            fs::remove_file(self.folder.join(JOURNAL))?;
        }
        Ok(fs::remove_dir_all(&self.folder)?)
    }
}

impl Journal {
    fn undo(&self, app: &App) -> Result<()> {
        ensure!(
            self.is_shared == app.config.location().is_shared(),
            "It had other values of --database-url and --files-url"
        );
        let store = app.store()?;
        if block_on(Snapshot(store).was_loaded(&self.id))? {
            return Ok(());
        }
        // Another machine may have restored the same backup since.
        if block_on(Snapshot(store).is_empty())? {
            self.keys.iter().try_for_each(|key| block_on(store.delete_file(key)))?;
        }
        self.paths.iter().try_for_each(|path| disk::remove(path))?;
        self.folders.iter().for_each(|folder| drop(fs::remove_dir(folder)));
        Ok(())
    }
}

/// Every command starts with this. It leaves a restore that is still running alone.
pub fn undo_interrupted_restore(app: &App) -> Result<()> {
    let folder = app.config.data_dir.join(FOLDER);
    let Ok(Some(alone)) = Lease::exclusive(&folder) else { return Ok(()) };
    Workspace { folder, _alone: alone }
        .close(app)
        .context("Could not take back a restore that was interrupted")
}
