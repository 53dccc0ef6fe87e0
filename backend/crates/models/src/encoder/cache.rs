//! Opens each encoder and vision model once, and keeps an encoder's graph in the user's cache.

use std::{
    collections::HashMap,
    path::{Path, PathBuf},
    sync::{Arc, Weak},
};

use anyhow::{Context, Result};
use parking_lot::Mutex;
use wolfcheck_hub::{Hub, lease::Lease};

use super::{Encoder, EncoderId, OnlyFp32, graph};
use crate::{
    Precision, Runtime,
    tensors::Arrays,
    vision::{self, Preparation, Vision},
};

pub struct Encoders {
    runtime: Runtime,
    pub(super) hub: Hub,
    pub(super) cache_dir: PathBuf,
    pub(super) ignores_working_folder: std::sync::atomic::AtomicBool,
    encoders: InUse<Encoder>,
    visions: InUse<Vision>,
}

/// Keeps a model only while someone holds it. Each has its own lock, so that a download does not hold up the others.
struct InUse<T>(Mutex<HashMap<String, Slot<T>>>);

type Slot<T> = Arc<Mutex<Weak<T>>>;

impl<T> InUse<T> {
    fn slot(&self, key: String) -> Slot<T> {
        self.0.lock().entry(key).or_default().clone()
    }
}

fn get_or_open<T>(slot: &Slot<T>, open: impl FnOnce() -> Result<T>) -> Result<Arc<T>> {
    let mut slot = slot.lock();
    let model = slot.upgrade().map_or_else(|| open().map(Arc::new), Ok)?;
    *slot = Arc::downgrade(&model);
    Ok(model)
}

/// A graph that is in the cache, and stays there until this is dropped.
pub(super) struct BuiltGraph {
    runtime: Runtime,
    id: EncoderId,
    precision: Precision,
    folder: PathBuf,
    slot: Slot<Encoder>,
    _lease: Option<Lease>,
}

impl BuiltGraph {
    pub(super) fn open(&self) -> Result<Arc<Encoder>> {
        let Self { runtime, id, precision, folder, slot, .. } = self;
        get_or_open(slot, || Encoder::open(runtime, id, *precision, folder)).with_context(|| {
            let (source, folder) = (&id.source, folder.display());
            format!("Could not open the graph of {source}. Delete {folder} to have it built again")
        })
    }
}

impl Encoders {
    pub fn new(runtime: Runtime, hub: Hub, cache_dir: &Path) -> Self {
        let (encoders, visions) = (InUse(Mutex::default()), InUse(Mutex::default()));
        Self {
            runtime,
            hub,
            cache_dir: cache_dir.into(),
            ignores_working_folder: false.into(),
            encoders,
            visions,
        }
    }

    pub fn runtime(&self) -> &Runtime {
        &self.runtime
    }

    /// Opens a folder, or a repository of the hub, to the depth of `layers`.
    pub fn open_source(&self, source: &str, layers: Option<usize>) -> Result<Arc<Encoder>> {
        self.open(&self.identify(source, layers)?, None)
    }

    /// Opens the folder that [`Tunable::write`](super::Tunable::write) filled.
    pub fn open_tuned(&self, folder: &Path, base: &EncoderId) -> Result<Arc<Encoder>> {
        let sha256 = self.identify(&folder.to_string_lossy(), Some(base.layers))?.sha256;
        self.open(&EncoderId { sha256, ..base.clone() }, Some(folder))
    }

    pub fn open(&self, id: &EncoderId, own: Option<&Path>) -> Result<Arc<Encoder>> {
        self.open_in(Precision::Fp32, id, own)
    }

    /// Needs the encoder's own files only the first time. Where the int8 kernels cannot run it, it opens in fp32.
    pub fn open_in(&self, precision: Precision, id: &EncoderId, own: Option<&Path>) -> Result<Arc<Encoder>> {
        match self.build(precision, id, own) {
            Err(error) if precision == Precision::Int8 && error.is::<OnlyFp32>() => self.open(id, own),
            graph => graph?.open(),
        }
    }

    pub(super) fn build(
        &self,
        precision: Precision,
        id: &EncoderId,
        own: Option<&Path>,
    ) -> Result<BuiltGraph> {
        let key = graph::key(id, precision);
        let (folder, slot) = (self.cache_dir.join("graphs").join(&key), self.encoders.slot(key));
        let (in_use, mut lease) = (slot.lock(), Lease::shared(&folder)?);
        if lease.is_none() && in_use.strong_count() == 0 {
            graph::build(id, precision, &self.files_of(id, own)?, &folder)?;
            lease = Lease::shared(&folder)?;
        }
        drop(in_use);
        Ok(BuiltGraph {
            runtime: self.runtime.clone(),
            id: id.clone(),
            precision,
            folder,
            slot,
            _lease: lease,
        })
    }

    /// Opens the folder of a timm model, or its repository on the hub.
    pub fn open_vision(&self, source: &str) -> Result<Arc<Vision>> {
        (self.folder_of(source, &vision::FILES).and_then(|folder| vision::read(&folder)))
            .and_then(|(preparation, arrays)| self.vision(preparation, arrays))
            .with_context(|| format!("Could not use {source} as a vision model"))
    }

    pub fn vision(&self, preparation: Preparation, arrays: Arrays) -> Result<Arc<Vision>> {
        let key = Vision::key(&preparation, &arrays)?;
        get_or_open(&self.visions.slot(key), || Vision::new(&self.runtime, preparation, arrays))
    }
}
