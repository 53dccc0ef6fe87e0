//! Files that nothing names: what interrupted work left behind, and copies of deleted detectors.

use std::{
    collections::{HashMap, HashSet},
    path::Path,
    time::Duration,
};

use anyhow::Result;
use itertools::Itertools;
use walkdir::WalkDir;
use wolfcheck_models::encoder;
use wolfcheck_shared::training::JobState;
use wolfcheck_store::{Store, StoredFile};

use super::{
    disk::{Entry, children, is_older, is_scratch, name_of},
    upkeep::UNUSED_FOR,
};
use crate::{App, runtime::block_on};

/// A file is written before the row that names it, so a newer one may be work in progress.
const GRACE: Duration = Duration::from_secs(24 * 3600);

pub struct Leftovers {
    local: Vec<Entry>,
    stored: Vec<StoredFile>,
}

impl Leftovers {
    pub fn find(app: &App) -> Result<Self> {
        let (store, mut local) = (app.store()?, scratch(app)?);
        if app.config.location().is_shared() {
            local.extend(copies_of_deleted_detectors(app)?);
        }
        // The first claim is a write, which a full disk refuses.
        let is_ours = block_on(store.owns_its_files()).unwrap_or(false);
        Ok(Self { local, stored: if is_ours { unlisted(store)? } else { Vec::new() } })
    }

    pub fn bytes(&self) -> u64 {
        self.local.iter().map(|entry| entry.bytes).chain(self.stored.iter().map(|file| file.bytes)).sum()
    }

    pub fn remove(self, app: &App) -> Result<u64> {
        let bytes = self.bytes();
        self.local.into_iter().try_for_each(|entry| entry.remove().map(drop))?;
        self.stored.iter().try_for_each(|file| block_on(app.store()?.delete_file(&file.key)))?;
        Ok(bytes)
    }
}

fn scratch(app: &App) -> Result<Vec<Entry>> {
    let cache = &app.config.cache_dir;
    let drafts = children(app.detector_store()?.folder()).chain(children(&cache.join("graphs")));
    let conversions = children(&cache.join("llms")).flat_map(|model| children(&model));
    // Other programs may use the cache folder itself, so there only a fine-tuned encoder's folder counts.
    let tuned = children(cache).filter(|folder| is_scratch(folder) && folder.join(encoder::WEIGHTS).exists());
    let scratch = drafts.chain(conversions).chain(tuned).filter(|path| is_scratch(path));
    let files = WalkDir::new(app.config.data_dir.join("files")).into_iter().flatten();
    let half_written = files.map(|file| file.into_path()).filter(|file| is_half_written(file));
    Ok(scratch.chain(half_written).map(Entry::of).filter(|entry| entry.is_unused_for(GRACE)).collect())
}

/// object_store writes `NAME#1` and then renames it, and its listings hide such files.
fn is_half_written(file: &Path) -> bool {
    name_of(file).rsplit_once('#').is_some_and(|(_, number)| number.parse::<u32>().is_ok())
}

fn copies_of_deleted_detectors(app: &App) -> Result<Vec<Entry>> {
    // A copy is made after its row, so the copies are listed first.
    let copies = children(app.detector_store()?.folder()).filter(|copy| !is_scratch(copy)).collect_vec();
    let editions = editions(app.store()?)?;
    Ok(copies.into_iter().filter(|copy| !editions.contains(name_of(copy))).map(Entry::of).collect())
}

fn editions(store: &Store) -> Result<HashSet<String>> {
    Ok(block_on(store.detector_editions())?.into_iter().map(|(_, edition)| edition).collect())
}

fn unlisted(store: &Store) -> Result<Vec<StoredFile>> {
    let datasets: HashMap<String, String> = block_on(store.dataset_names())?.into_iter().collect();
    let (editions, mut unlisted) = (editions(store)?, Vec::new());
    for folder in ["datasets", "detectors", "reports", "checkpoints"] {
        let files = block_on(store.list_files(folder))?;
        let by_owner = files.into_iter().into_group_map_by(|file| file.owner().to_owned());
        let jobs = block_on(store.job_outlines(&by_owner.keys().cloned().collect_vec()))?;
        let states: HashMap<String, String> = jobs.into_iter().map(|job| (job.id, job.state)).collect();
        for (owner, files) in by_owner {
            let wait = match (folder, states.get(&owner)) {
                ("datasets", _) if !datasets.contains_key(&owner) => GRACE,
                ("detectors", _) if !editions.contains(&owner) => GRACE,
                ("reports", None) => GRACE,
                ("checkpoints", Some(state)) if state == JobState::Finished.name() => GRACE,
                // A command's run has no row, and its user may still start it again.
                ("checkpoints", None) => UNUSED_FOR,
                _ => continue,
            };
            if files.iter().all(|file| is_older(file.modified, wait)) {
                unlisted.extend(files);
            }
        }
    }
    Ok(unlisted)
}
