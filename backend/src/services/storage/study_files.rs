//! The detectors that studies trained, and their answers: in the data folder, or in the bucket with copies here.

use std::{
    collections::{BTreeSet, HashSet},
    path::PathBuf,
    time::Duration,
};

use anyhow::Result;
use wolfcheck_experiments::{ArtifactStore, TRAINED_DETECTORS_FILE, TrainedDetector};
use wolfcheck_hub::lease::Lease;
use wolfcheck_shared::jobs::{JobPayload, StudyRequest};
use wolfcheck_store::{Store, StoredFile};

use super::{
    SharedArtifacts,
    disk::{self, Entry, children},
};
use crate::{App, runtime::block_on};

const PREFIX: &str = "studies";

pub struct StudyFiles<'a> {
    store: &'a Store,
    pub folder: PathBuf,
    pub shared: Option<SharedArtifacts>,
}

impl<'a> StudyFiles<'a> {
    pub fn of(app: &'a App) -> Result<Self> {
        let (store, is_shared) = (app.store()?, app.config.location().is_shared());
        let folder = app.config.data_dir.join(if is_shared { "study-copies" } else { PREFIX });
        Ok(Self {
            store,
            folder,
            shared: is_shared.then(|| SharedArtifacts { store: store.clone(), prefix: PREFIX }),
        })
    }

    /// The names of the detectors that a finished study's page offers to keep.
    pub fn offered(&self) -> Result<BTreeSet<String>> {
        let mut names = BTreeSet::new();
        for key in block_on(self.store.file_keys("reports"))? {
            if key.ends_with(TRAINED_DETECTORS_FILE)
                && let Some(list) = block_on(self.store.file(&key))?
            {
                // A damaged list offers nothing on the page either.
                let trained: Vec<TrainedDetector> = serde_json::from_slice(&list).unwrap_or_default();
                names.extend(trained.into_iter().flat_map(|detector| detector.keys));
            }
        }
        Ok(names)
    }

    /// Its folder on this machine, unless it has been deleted.
    pub fn fetch(&self, name: &str) -> Result<Option<PathBuf>> {
        self.shared.iter().try_for_each(|bucket| bucket.download(name, &self.folder).map(drop))?;
        Ok(Some(self.folder.join(name)).filter(|folder| folder.is_dir()))
    }

    fn in_bucket(&self) -> Result<Vec<StoredFile>> {
        if self.shared.is_some() { block_on(self.store.list_files(PREFIX)) } else { Ok(Vec::new()) }
    }

    pub(super) fn bytes(&self) -> Result<u64> {
        Ok(disk::bytes_in(&self.folder) + self.in_bucket()?.iter().map(|file| file.bytes).sum::<u64>())
    }

    /// Removes what no study offers. `None` while a study runs.
    pub(super) fn expire(&self, unused_for: Duration) -> Result<Option<u64>> {
        self.clear(unused_for, || self.offered())
    }

    /// `None` while a study runs.
    pub(super) fn delete(&self) -> Result<Option<u64>> {
        self.clear(Duration::ZERO, || Ok(BTreeSet::new()))
    }

    fn clear(
        &self,
        unused_for: Duration,
        kept: impl FnOnce() -> Result<BTreeSet<String>>,
    ) -> Result<Option<u64>> {
        // The lease tells of the studies on this machine, a command's too, and the jobs tell of the others.
        let alone = Lease::exclusive(&self.folder)?;
        let is_running = block_on(self.store.is_any_running(StudyRequest::KIND))?;
        if is_running || alone.is_none() && self.folder.exists() {
            return Ok(None);
        }
        let (kept, mut freed, mut originals) = (kept()?, 0, HashSet::new());
        let is_ours = self.shared.is_none() || block_on(self.store.owns_its_files())?;
        for file in self.in_bucket()? {
            if is_ours && !kept.contains(file.owner()) && disk::is_older(file.modified, unused_for) {
                block_on(self.store.delete_file(&file.key))?;
                freed += file.bytes;
            } else {
                originals.insert(file.owner().to_owned());
            }
        }
        for entry in children(&self.folder).map(Entry::of) {
            let is_old = entry.is_unused_for(unused_for);
            // A study that finds a copy takes it that the bucket has the original.
            let is_spare = match self.shared {
                Some(_) => is_old || !originals.contains(entry.name()),
                None => is_old && !kept.contains(entry.name()),
            };
            if is_spare {
                freed += entry.remove()?;
            }
        }
        Ok(Some(freed))
    }
}
