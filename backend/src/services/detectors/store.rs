//! Where detectors are kept: the starters inside the binary, and trained ones in the data folder or the shared store.

use std::{
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use itertools::Itertools;
use rust_embed::Embed;
use tempfile::TempDir;
use wolfcheck_detectors::bundle::{Bundle, CARD_FILE, Card, WEIGHTS_FILE};
use wolfcheck_experiments::ArtifactStore;
use wolfcheck_shared::{
    api::{STARTER_HARDENED, STARTER_PLAIN},
    training::Event,
};
use wolfcheck_store::{Attempt, Refusal, SharedDetector, Store};

use crate::{
    runtime::block_on,
    services::storage::{SharedArtifacts, prepare_folder},
};

pub const STARTERS: [&str; 2] = [STARTER_HARDENED, STARTER_PLAIN];
pub(super) const LONGEST_ID: usize = 64;

#[derive(Embed)]
#[folder = "starters"]
struct Starters;

#[derive(Debug, thiserror::Error)]
#[error("There is no detector {wanted:?}. The detectors are {known}.")]
pub struct UnknownDetector {
    wanted: String,
    known: String,
}

pub struct DetectorStore {
    folder: PathBuf,
    /// Where several machines share the detectors, `folder` only holds copies, each named by its edition.
    shared: Option<SharedArtifacts>,
}

/// A detector that is written out, but not yet stored.
enum Draft {
    Folder(TempDir),
    Shared(SharedDetector),
    AlreadyStored,
}

impl DetectorStore {
    pub fn new(data_dir: &Path, shared: Option<SharedArtifacts>) -> Self {
        Self { folder: data_dir.join(if shared.is_some() { "detector-copies" } else { "detectors" }), shared }
    }

    /// Holds the trained detectors, or this machine's copies of the shared ones.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    pub fn bucket(&self) -> Option<&SharedArtifacts> {
        self.shared.as_ref()
    }

    pub fn card(&self, id: &str) -> Result<Card> {
        let card = self.open(id, || match (Starters::get(&format!("{id}/{CARD_FILE}")), &self.shared) {
            (Some(file), _) => Card::parse(&file.data),
            (None, Some(bucket)) => Card::parse(block_on(bucket.store.detector(id))?.card.as_bytes()),
            (None, None) => Card::parse(&fs::read(self.folder.join(id).join(CARD_FILE))?),
        });
        // A copied folder goes by its new name.
        Ok(Card { id: id.to_owned(), ..card? })
    }

    pub fn load(&self, id: &str) -> Result<Bundle> {
        let mut bundle = self.open(id, || {
            match [CARD_FILE, WEIGHTS_FILE].map(|name| Starters::get(&format!("{id}/{name}"))) {
                [Some(card), Some(weights)] => Bundle::from_files(&card.data, &weights.data),
                _ => Bundle::read(&self.folder_of(id)?),
            }
        })?;
        id.clone_into(&mut bundle.card.id);
        Ok(bundle)
    }

    fn open<T>(&self, id: &str, read: impl FnOnce() -> Result<T>) -> Result<T> {
        self.ensure_known(id)?;
        read().with_context(|| format!("The detector {id} cannot be opened"))
    }

    /// Only a listed id becomes part of a path.
    fn ensure_known(&self, id: &str) -> Result<()> {
        let ids = if STARTERS.contains(&id) { return Ok(()) } else { self.ids()? };
        ensure!(
            ids.iter().any(|known| known == id),
            UnknownDetector { wanted: id.chars().take(LONGEST_ID).collect(), known: ids.join(", ") }
        );
        Ok(())
    }

    /// Of a listed detector that is no starter.
    pub fn folder_of(&self, id: &str) -> Result<PathBuf> {
        let Some(bucket) = &self.shared else { return Ok(self.folder.join(id)) };
        let edition = block_on(bucket.store.detector(id))?.edition;
        ensure!(bucket.download(&edition, &self.folder)?, "Its file is missing from the bucket");
        Ok(self.folder.join(edition))
    }

    /// Fails now if a detector could not be saved under this name later.
    pub fn prepare(&self, id: Option<&str>) -> Result<()> {
        if let Some(id) = id {
            ensure_valid_id(id)?;
            ensure!(
                !self.ids()?.iter().any(|known| known == id),
                Refusal::Conflict(format!("A detector called {id} exists already. Choose another name."))
            );
        }
        prepare_folder(&self.folder)
    }

    pub fn save(&self, bundle: &Bundle) -> Result<()> {
        match (self.place(self.draft(bundle)?, &bundle.card.id)?, &self.shared) {
            (Some(row), Some(bucket)) => block_on(bucket.store.add_detector(&row)),
            _ => Ok(()),
        }
    }

    /// Saves a job's detector and ends the job, both or neither, unless another attempt has taken it over.
    pub fn publish(&self, bundle: &Bundle, round: usize, store: &Store, attempt: &Attempt) -> Result<()> {
        let (draft, id) = (self.draft(bundle)?, &bundle.card.id);
        block_on(
            store.finish(attempt, &Event::Saved { detector: id.clone(), round }, || self.place(draft, id)),
        )
    }

    fn draft(&self, bundle: &Bundle) -> Result<Draft> {
        let id = &bundle.card.id;
        // An id that was made from the weights names the same detector, so the earlier copy stands.
        if self.load(id).is_ok_and(|saved| saved.card.components == bundle.card.components) {
            return Ok(Draft::AlreadyStored);
        }
        let scratch = self.scratch()?;
        bundle.write(&scratch.path().join(id))?;
        let Some(bucket) = &self.shared else { return Ok(Draft::Folder(scratch)) };
        let row = SharedDetector::new(id.clone(), bundle.card.to_json()?)?;
        bucket.upload(&row.edition, &scratch.path().join(id))?;
        Ok(Draft::Shared(row))
    }

    /// Gives the row that is still to be listed, if there is one.
    fn place(&self, draft: Draft, id: &str) -> Result<Option<SharedDetector>> {
        match draft {
            Draft::Folder(scratch) => fs::rename(scratch.path().join(id), self.folder.join(id))
                .map(|()| None)
                .with_context(|| format!("Could not save {}", self.folder.join(id).display())),
            Draft::Shared(row) => Ok(Some(row)),
            Draft::AlreadyStored => Ok(None),
        }
    }

    pub fn delete(&self, id: &str, store: &Store, member: &str) -> Result<()> {
        ensure!(
            !STARTERS.contains(&id),
            Refusal::Conflict("A starter is part of Wolfcheck, and stays.".to_owned())
        );
        self.ensure_known(id)?;
        let edition =
            self.shared.as_ref().map(|_| block_on(store.detector(id))).transpose()?.map(|row| row.edition);
        block_on(store.retire_detector(id, member))?;
        let folder = self.folder.join(edition.as_deref().unwrap_or(id));
        if folder.exists() {
            // It goes in one step, and its files go with the scratch folder.
            fs::rename(folder, self.scratch()?.path().join(id))?;
        }
        self.shared.iter().zip(edition).try_for_each(|(bucket, edition)| bucket.delete(&edition))
    }

    /// A folder for work in progress, on the same disk as the detectors.
    pub fn scratch(&self) -> Result<TempDir> {
        prepare_folder(&self.folder)?;
        Ok(tempfile::tempdir_in(&self.folder)?)
    }

    pub fn ids(&self) -> Result<Vec<String>> {
        let mut trained = match &self.shared {
            Some(bucket) => block_on(bucket.store.detector_ids())?,
            None => {
                let entries = fs::read_dir(&self.folder).into_iter().flatten().flatten();
                entries.filter_map(|entry| entry.file_name().into_string().ok()).collect()
            }
        };
        trained.retain(|id| ensure_valid_id(id).is_ok());
        Ok(STARTERS.map(String::from).into_iter().chain(trained.into_iter().sorted()).unique().collect())
    }
}

pub fn ensure_valid_id(id: &str) -> Result<()> {
    ensure!(
        id.len() <= LONGEST_ID
            && id.starts_with(|c: char| c.is_ascii_alphanumeric())
            && id.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c)),
        Refusal::Invalid(format!(
            "A detector's name has up to {LONGEST_ID} letters, digits, dots, hyphens and underscores, and starts with a letter or digit."
        ))
    );
    Ok(())
}
