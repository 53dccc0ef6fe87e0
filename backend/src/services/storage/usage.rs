//! What takes the space.

use std::{cmp::Reverse, collections::HashMap};

use anyhow::Result;
use itertools::Itertools;
use strum::VariantArray;
use wolfcheck_shared::storage::{StorageGroup, StorageItem, StorageKind, StorageReport};

use super::{StudyFiles, caches, disk::bytes_in, leftovers::Leftovers};
use crate::{
    App,
    runtime::block_on,
    services::{detectors::STARTERS, library},
};

const MOST_LISTED: usize = 20;

pub fn report(app: &App) -> Result<StorageReport> {
    let groups = StorageKind::VARIANTS.iter().map(|&kind| group(app, kind)).collect::<Result<_>>()?;
    let disk = rustix::fs::statvfs(&app.config.data_dir)?;
    Ok(StorageReport { groups, free_bytes: disk.f_bavail * disk.f_frsize })
}

fn group(app: &App, kind: StorageKind) -> Result<StorageGroup> {
    let (store, mut items) = (app.store()?, items(app, kind)?);
    let bytes = match kind {
        StorageKind::Datasets | StorageKind::Detectors | StorageKind::Jobs | StorageKind::Models => {
            items.iter().map(|item| item.bytes).sum()
        }
        StorageKind::Studies => StudyFiles::of(app)?.bytes()?,
        StorageKind::Replies => block_on(store.reply_bytes())?,
        StorageKind::Library => bytes_in(&library::path(app)?),
        StorageKind::Database => {
            let rows = block_on(store.database_bytes())?.saturating_sub(block_on(store.reply_bytes())?);
            rows + bytes_in(&app.config.data_dir.join("fact-check-index"))
        }
        StorageKind::Graphs => caches::graphs(app).map(|graph| graph.bytes).sum(),
        StorageKind::Features => caches::features(app).map(|file| file.bytes).sum(),
        StorageKind::Leftovers => Leftovers::find(app)?.bytes(),
    };
    items.sort_by_key(|item| (Reverse(item.bytes), item.name.clone()));
    let more = items.len().saturating_sub(MOST_LISTED);
    items.truncate(MOST_LISTED);
    Ok(StorageGroup { kind, bytes, items, more })
}

/// Of a kind that is deleted one by one.
pub fn items(app: &App, kind: StorageKind) -> Result<Vec<StorageItem>> {
    let store = app.store()?;
    match kind {
        StorageKind::Datasets => {
            Ok(with_sizes(block_on(store.dataset_names())?, &bytes_by_owner(app, &["datasets"])?))
        }
        StorageKind::Jobs => {
            let sizes = bytes_by_owner(app, &["checkpoints", "reports"])?;
            let jobs = block_on(store.job_outlines(&sizes.keys().cloned().collect_vec()))?;
            Ok(with_sizes(jobs.into_iter().map(|job| (job.id, job.title)).collect(), &sizes))
        }
        StorageKind::Detectors => detectors(app),
        StorageKind::Models => Ok(caches::models(app)),
        _ => Ok(Vec::new()),
    }
}

fn bytes_by_owner(app: &App, folders: &[&str]) -> Result<HashMap<String, u64>> {
    let mut sizes = HashMap::new();
    for folder in folders {
        for file in block_on(app.store()?.list_files(folder))? {
            *sizes.entry(file.owner().to_owned()).or_default() += file.bytes;
        }
    }
    Ok(sizes)
}

/// `named` are ids with their names.
fn with_sizes(named: Vec<(String, String)>, sizes: &HashMap<String, u64>) -> Vec<StorageItem> {
    named
        .into_iter()
        .filter_map(|(id, name)| Some(StorageItem { bytes: *sizes.get(&id)?, id, name }))
        .collect()
}

/// A shared detector takes space in the bucket, and again wherever it has been used.
fn detectors(app: &App) -> Result<Vec<StorageItem>> {
    let (store, in_bucket) = (app.detector_store()?, bytes_by_owner(app, &["detectors"])?);
    let editions: HashMap<String, String> = block_on(app.store()?.detector_editions())?.into_iter().collect();
    let trained = store.ids()?.into_iter().filter(|id| !STARTERS.contains(&id.as_str()));
    let item = |id: String| {
        let folder = editions.get(&id).unwrap_or(&id);
        let bytes = bytes_in(&store.folder().join(folder)) + in_bucket.get(folder).unwrap_or(&0);
        StorageItem { name: id.clone(), id, bytes }
    };
    Ok(trained.map(item).collect_vec())
}
