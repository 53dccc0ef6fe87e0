//! Opens each encoder once, and keeps its graph in the user's cache.

use std::{
    collections::HashMap,
    fs,
    path::{Path, PathBuf},
    sync::Arc,
};

use anyhow::{Context, Result};
use parking_lot::Mutex;

use super::{CONFIG, Encoder, EncoderId, TOKENIZER, checkpoint::Checkpoint, graph, source::Sources};
use crate::{Runtime, hub::Hub};

pub struct Encoders {
    runtime: Runtime,
    sources: Sources,
    graphs: PathBuf,
    open: Mutex<HashMap<String, Arc<Encoder>>>,
}

impl Encoders {
    pub fn new(runtime: Runtime, hub: Hub, cache_dir: &Path) -> Self {
        let sources = Sources { hub, downloads: cache_dir.join("encoders") };
        Self { runtime, sources, graphs: cache_dir.join("graphs"), open: Mutex::default() }
    }

    pub fn runtime(&self) -> &Runtime {
        &self.runtime
    }

    /// Opens a folder, or a repository of the hub, to the depth of `layers`.
    pub fn open_source(&self, source: &str, layers: Option<usize>) -> Result<Arc<Encoder>> {
        self.open(&self.sources.identify(source, layers)?)
    }

    /// Needs the encoder's own files only the first time.
    pub fn open(&self, id: &EncoderId) -> Result<Arc<Encoder>> {
        let mut open = self.open.lock();
        if let Some(encoder) = open.get(&id.key()) {
            return Ok(encoder.clone());
        }
        let folder = self.graphs.join(format!("v{}-{}", graph::VERSION, id.key()));
        if !folder.exists() {
            self.convert(id, &folder)?;
        }
        let encoder = Encoder::open(&self.runtime, id.clone(), &folder).with_context(|| {
            format!(
                "Could not open the graph of {}. Delete {} to have it built again",
                id.source,
                folder.display()
            )
        })?;
        Ok(open.entry(id.key()).or_insert(Arc::new(encoder)).clone())
    }

    fn convert(&self, id: &EncoderId, folder: &Path) -> Result<()> {
        let files = self.sources.locate(id)?;
        tracing::info!("Building the ONNX graph of {}", id.source);
        fs::create_dir_all(&self.graphs)?;
        let draft = tempfile::tempdir_in(&self.graphs)?;
        graph::write(&Checkpoint::open(&files)?, id.layers, draft.path())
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
