//! The cache of the detectors and answers of studies.
//!
//! Each is stored under a digest of its inputs and of the code that made it. So a study goes on where it stopped,
//! a changed one reuses what still holds, and a worker that finishes late can only write what is there already.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use itertools::Itertools;
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::{Value, json};
use tempfile::TempDir;
use wolfcheck_detectors::bundle::{Bundle, Provenance, Training};
use wolfcheck_hub::{digest::sha256, lease::Lease, rename_unless_present};
use wolfcheck_shared::study::{Defence, KeepRequest};

/// Lies beside a finished job's report, and lists its [`TrainedDetector`]s.
pub const TRAINED_DETECTORS_FILE: &str = "trainees.json";

pub fn cache_key(inputs: Value) -> String {
    sha256(json!([env!("SOURCE_DIGEST"), inputs]).to_string())[..32].to_owned()
}

#[derive(Clone, Serialize, Deserialize)]
pub struct TrainedDetector {
    pub subject: String,
    pub defence: Defence,
    /// Its own, or each member's. They are stored, so that it can still be found after the code has changed.
    pub keys: Vec<String>,
}

impl TrainedDetector {
    pub fn find<'a>(all: &'a [Self], request: &KeepRequest) -> Option<&'a Self> {
        all.iter().find(|trained| trained.subject == request.subject && trained.defence == request.defence)
    }
}

/// Where several machines share their files and folders.
pub trait ArtifactStore: Send + Sync {
    fn upload(&self, name: &str, path: &Path) -> Result<()>;
    /// Puts `name` in `folder` unless it is there. False if neither has it.
    fn download(&self, name: &str, folder: &Path) -> Result<bool>;
    fn delete(&self, name: &str) -> Result<()>;
}

pub struct ArtifactCache {
    folder: PathBuf,
    store: Option<Box<dyn ArtifactStore>>,
    /// Nothing expires while a study runs.
    _lease: Option<Lease>,
}

impl ArtifactCache {
    pub fn open(data_dir: &Path, store: Option<Box<dyn ArtifactStore>>) -> Result<Self> {
        let folder = data_dir.join(if store.is_some() { "study-copies" } else { "studies" });
        fs::create_dir_all(&folder).with_context(|| format!("Cannot write to {}", folder.display()))?;
        Ok(Self { _lease: Lease::shared(&folder)?, folder, store })
    }

    pub(crate) fn temp_dir(&self) -> io::Result<TempDir> {
        tempfile::tempdir_in(&self.folder)
    }

    /// Downloads it if only the store has it.
    pub(crate) fn contains(&self, name: &str) -> Result<bool> {
        match &self.store {
            Some(store) => store.download(name, &self.folder),
            None => Ok(self.folder.join(name).exists()),
        }
    }

    /// The store gets it first, so that other machines can have whatever this one has.
    pub(crate) fn insert(&self, name: &str, write: impl FnOnce(&Path) -> Result<()>) -> Result<()> {
        let temp_dir = self.temp_dir()?;
        let draft = temp_dir.path().join(name);
        write(&draft)?;
        self.store.iter().try_for_each(|store| store.upload(name, &draft))?;
        Ok(rename_unless_present(&draft, &self.folder.join(name))?)
    }

    /// A damaged file counts as absent.
    pub(crate) fn json<T: DeserializeOwned>(&self, key: &str) -> Result<Option<T>> {
        let name = format!("{key}.json");
        let bytes = self.contains(&name)?.then(|| fs::read(self.folder.join(name))).transpose()?;
        Ok(bytes.and_then(|bytes| serde_json::from_slice(&bytes).ok()))
    }

    pub(crate) fn insert_json<T: Serialize>(&self, key: &str, value: T) -> Result<T> {
        self.insert(&format!("{key}.json"), |path| Ok(fs::write(path, serde_json::to_vec(&value)?)?))?;
        Ok(value)
    }

    pub(crate) fn json_or_insert_with<T: Serialize + DeserializeOwned>(
        &self,
        key: &str,
        make: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        self.json(key)?.map_or_else(|| self.insert_json(key, make()?), Ok)
    }

    pub(crate) fn remove_json(&self, key: &str) -> Result<()> {
        let name = format!("{key}.json");
        // Another study may have removed it first.
        let _ = fs::remove_file(self.folder.join(&name));
        self.store.iter().try_for_each(|store| store.delete(&name))
    }

    /// Reads a trained detector, and gives it this id.
    pub fn bundle(
        &self,
        TrainedDetector { subject, defence, keys }: &TrainedDetector,
        id: &str,
    ) -> Result<Bundle> {
        let read = |key: &String| {
            let folder = self.folder.join(key);
            anyhow::ensure!(
                self.contains(key)?,
                "This study's detectors have been deleted. Run the study again."
            );
            let advice = || format!("Delete {} if it is there, and run the study again", folder.display());
            Bundle::read(&folder).with_context(advice)
        };
        let mut members: Vec<Bundle> = keys.iter().map(read).try_collect()?;
        let first = members.first().context("The detector has no parts")?.card.clone();
        let files = first.training.data.iter().map(|file| &file.file).join(", ");
        let mut bundle = if members.len() == 1 {
            members.remove(0)
        } else {
            let settings = json!({"members": defence.members()});
            let training = Training { method: "ensemble".to_owned(), settings, ..first.training };
            let (labels, deceptive) = (first.labels, first.deceptive);
            let provenance = Provenance { id: None, description: String::new(), labels, deceptive, training };
            Bundle::of_ensemble(members, provenance)?
        };
        let (title, meaning) = (defence.title(), defence.meaning());
        bundle.card.description = format!("{subject} as {title} ({meaning}), trained by a study on {files}.");
        bundle.card.id = id.to_owned();
        Ok(bundle)
    }
}
