//! Opens each encoder and vision model once, and keeps an encoder's graph in the user's cache.

use std::{
    collections::HashMap,
    fs,
    path::{Path, PathBuf},
    sync::{Arc, Weak},
};

use anyhow::{Context, Result};
use parking_lot::Mutex;

use super::{CONFIG, Encoder, EncoderId, TOKENIZER, checkpoint::Checkpoint, graph, source::Sources};
use crate::{
    Runtime,
    hub::Hub,
    tensors::Arrays,
    vision::{self, Preparation, Vision},
};

pub struct Encoders {
    runtime: Runtime,
    sources: Sources,
    graphs: PathBuf,
    open: Mutex<HashMap<String, Arc<Mutex<Weak<Encoder>>>>>,
    visions: Mutex<HashMap<String, Weak<Vision>>>,
}

impl Encoders {
    pub fn new(runtime: Runtime, hub: Hub, cache_dir: &Path) -> Self {
        let sources = Sources { hub, downloads: cache_dir.join("encoders") };
        Self {
            runtime,
            sources,
            graphs: cache_dir.join("graphs"),
            open: Mutex::default(),
            visions: Mutex::default(),
        }
    }

    pub fn runtime(&self) -> &Runtime {
        &self.runtime
    }

    /// Opens a folder, or a repository of the hub, to the depth of `layers`.
    pub fn open_source(&self, source: &str, layers: Option<usize>) -> Result<Arc<Encoder>> {
        self.open(&self.sources.identify(source, layers)?, None)
    }

    /// Opens the folder that [`Tunable::write`](super::Tunable::write) filled.
    pub fn open_tuned(&self, folder: &Path, base: &EncoderId) -> Result<Arc<Encoder>> {
        let sha256 = self.sources.identify(&folder.to_string_lossy(), Some(base.layers))?.sha256;
        self.open(&EncoderId { sha256, ..base.clone() }, Some(folder))
    }

    /// The folder of the encoder's config, tokenizer and weights.
    pub fn files_of(&self, id: &EncoderId, own: Option<&Path>) -> Result<PathBuf> {
        self.sources.locate(id, own)
    }

    /// Needs the encoder's own files only the first time.
    pub fn open(&self, id: &EncoderId, own: Option<&Path>) -> Result<Arc<Encoder>> {
        // Each encoder has a lock of its own, so that one being downloaded does not hold up the others.
        let slot = self.open.lock().entry(id.key()).or_default().clone();
        let mut slot = slot.lock();
        if let Some(encoder) = slot.upgrade() {
            return Ok(encoder);
        }
        let folder = self.graphs.join(format!("v{}-{}", graph::VERSION, id.key()));
        if !folder.exists() {
            self.convert(id, &self.files_of(id, own)?, &folder)?;
        }
        let encoder = Encoder::open(&self.runtime, id.clone(), &folder).with_context(|| {
            format!(
                "Could not open the graph of {}. Delete {} to have it built again",
                id.source,
                folder.display()
            )
        })?;
        let encoder = Arc::new(encoder);
        *slot = Arc::downgrade(&encoder);
        Ok(encoder)
    }

    /// The folder itself, or the one into which these files of a repository on the hub are downloaded.
    pub(crate) fn folder_of(&self, source: &str, files: &[&str]) -> Result<PathBuf> {
        if Path::new(source).is_dir() {
            Ok(source.into())
        } else {
            self.sources.download(source, files, None)
        }
    }

    pub(super) fn checkpoint(&self, source: &str) -> Result<(PathBuf, Checkpoint)> {
        let folder = self.folder_of(source, &super::FILES)?;
        Checkpoint::open(&folder).map(|checkpoint| (folder, checkpoint))
    }

    /// Opens the folder of a timm model, or its repository on the hub.
    pub fn open_vision(&self, source: &str) -> Result<Arc<Vision>> {
        let open = || {
            let (preparation, arrays) = vision::read(&self.folder_of(source, &vision::FILES)?)?;
            self.vision(preparation, arrays)
        };
        open().with_context(|| format!("Could not use {source} as a vision model"))
    }

    pub(crate) fn vision(&self, preparation: Preparation, arrays: Arrays) -> Result<Arc<Vision>> {
        let key = Vision::key(&preparation, &arrays)?;
        let mut open = self.visions.lock();
        if let Some(vision) = open.get(&key).and_then(Weak::upgrade) {
            return Ok(vision);
        }
        let vision = Arc::new(Vision::new(&self.runtime, preparation, arrays)?);
        open.insert(key, Arc::downgrade(&vision));
        Ok(vision)
    }

    fn convert(&self, id: &EncoderId, files: &Path, folder: &Path) -> Result<()> {
        tracing::info!("Building the ONNX graph of {}", id.source);
        fs::create_dir_all(&self.graphs)?;
        let draft = tempfile::tempdir_in(&self.graphs)?;
        graph::write(&Checkpoint::open(files)?, id.layers, draft.path())
            .with_context(|| format!("Could not convert {}", id.source))?;
        for name in [CONFIG, TOKENIZER] {
            fs::copy(files.join(name), draft.path().join(name))?;
        }
        match fs::rename(draft.path(), folder) {
            // Another process built the same graph meanwhile.
            Err(_) if folder.exists() => Ok(()),
            outcome => Ok(outcome?),
        }
    }
}
