//! The cache folder: features, encoders' graphs and downloaded models.
//!
//! It may be a folder that holds other things too, so only what has one of Wolfcheck's names is touched.

use std::{
    collections::HashSet,
    env,
    fs::File,
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::{Context, Result, ensure};
use wolfcheck_hub::lease::Lease;
use wolfcheck_models::{
    Precision,
    encoder::{self, graph_key},
};
use wolfcheck_shared::storage::StorageItem;
use wolfcheck_store::Refusal;

use super::disk::{Entry, children, is_scratch, name_of};
use crate::App;

const MODEL_FOLDERS: [&str; 2] = ["encoders", "llms"];
const MODEL_PREFIX: &str = "models--";

fn starts_with_digest(path: &Path) -> bool {
    name_of(path).bytes().take_while(u8::is_ascii_hexdigit).count() >= 24
}

pub fn features(app: &App) -> impl Iterator<Item = Entry> + use<> {
    let files = children(&app.config.cache_dir.join("features")).flat_map(|folder| children(&folder));
    files.filter(|file| starts_with_digest(file) || is_scratch(file)).map(Entry::of)
}

/// A run that misses a feature computes it again, so this is safe at any time.
pub fn clear_features(app: &App, unused_for: Duration) -> Result<u64> {
    features(app).filter(|file| file.is_unused_for(unused_for)).map(Entry::remove).sum()
}

pub fn graphs(app: &App) -> impl Iterator<Item = Entry> + use<> {
    children(&app.config.cache_dir.join("graphs")).filter(|graph| starts_with_digest(graph)).map(Entry::of)
}

/// A stored detector's graphs stay, since its encoder's folder may be gone, and a rollback should not wait.
pub fn clear_graphs(app: &App, unused_for: Duration) -> Result<u64> {
    let without_precision = |name: &str| name.rsplit_once('-').map(|(rest, _)| rest.to_owned());
    let (store, mut needed) = (app.detector_store()?, HashSet::new());
    for card in store.ids()?.iter().filter_map(|id| store.card(id).ok()) {
        let keys = card.components.encoders().into_iter().map(|encoder| graph_key(encoder, Precision::Fp32));
        needed.extend(keys.map(|key| without_precision(&key)));
    }
    let mut freed = 0;
    for graph in graphs(app) {
        if graph.is_unused_for(unused_for)
            && !needed.contains(&without_precision(graph.name()))
            && let Some(_alone) = Lease::exclusive(&graph.path)?
        {
            freed += graph.remove()?;
        }
    }
    Ok(freed)
}

/// Where downloads go, unless that is the cache which the user's other programs read.
fn own_hub(app: &App) -> Option<PathBuf> {
    let hub = app.config.cache_dir.canonicalize().ok()?.join("hub");
    let variable = |name: &str| env::var_os(name).map(PathBuf::from);
    let homes = [variable("HF_HOME"), dirs::cache_dir().map(|cache| cache.join("huggingface"))];
    let mut users = homes.into_iter().flatten().map(|home| home.join("hub")).chain(variable("HF_HUB_CACHE"));
    let is_users = hub.is_symlink() || users.any(|path| path.canonicalize().is_ok_and(|path| path == hub));
    (!is_users).then_some(hub)
}

/// Each model's downloads, and the files that the embedded LLM converted them to. A model's name has `--` for `/`.
fn model_files(app: &App) -> Vec<(String, PathBuf)> {
    let downloads = own_hub(app).into_iter().flat_map(|hub| children(&hub));
    let mut files: Vec<_> = downloads
        .filter_map(|folder| Some((name_of(&folder).strip_prefix(MODEL_PREFIX)?.to_owned(), folder)))
        .collect();
    for folder in MODEL_FOLDERS.iter().flat_map(|kind| children(&app.config.cache_dir.join(kind))) {
        // Version 0.1 downloaded into the folder itself. Files that the user put there have no revision.
        let is_downloaded = folder.join("revision").exists() && !folder.is_symlink();
        let is_made = |file: &PathBuf| {
            name_of(file).starts_with("converted-")
                || is_downloaded && !file.is_symlink() && name_of(file) == encoder::WEIGHTS
        };
        files.extend(children(&folder).filter(is_made).map(|file| (name_of(&folder).to_owned(), file)));
    }
    files
}

pub fn models(app: &App) -> Vec<StorageItem> {
    let mut models: Vec<StorageItem> = Vec::new();
    for (id, path) in model_files(app) {
        let bytes = Entry::of(path).bytes;
        match models.iter_mut().find(|model| model.id == id) {
            Some(model) => model.bytes += bytes,
            None => models.push(StorageItem { name: id.replace("--", "/"), id, bytes }),
        }
    }
    models
}

/// Files that the user put in the cache by hand stay. Links to the deleted ones are mended at their next use.
pub fn delete_model(app: &App, id: &str) -> Result<()> {
    let files: Vec<_> = model_files(app).into_iter().filter(|(model, _)| model == id).collect();
    ensure!(!files.is_empty(), Refusal::Missing("model"));
    // A download or a conversion holds one of these.
    let locks = MODEL_FOLDERS.map(|kind| File::open(app.config.cache_dir.join(kind).join(id).join(".lock")));
    for lock in locks.iter().flatten() {
        let busy =
            || Refusal::Conflict("This model is being downloaded or converted. Try again later.".to_owned());
        lock.try_lock().ok().with_context(busy)?;
    }
    files.iter().try_for_each(|(_, path)| super::disk::remove(path))
}
