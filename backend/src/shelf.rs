//! Where detectors are kept: the starters inside the binary, and trained ones in the data folder.

use std::{
    fs::{self, File},
    io::Write,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use itertools::Itertools;
use rust_embed::Embed;
use wolfcheck_detect::{
    bundle::{Bundle, CARD_FILE, ENCODER_FOLDER, WEIGHTS_FILE},
    encoder,
};
use wolfcheck_shared::api::{DetectorList, DetectorSummary, STARTER_HARDENED, STARTER_PLAIN};
use wolfcheck_store::Refusal;

/// The live detector until another is promoted.
pub const DEFAULT_DETECTOR: &str = STARTER_HARDENED;
const STARTERS: [&str; 2] = [STARTER_HARDENED, STARTER_PLAIN];
const LONGEST_ID: usize = 64;

#[derive(Embed)]
#[folder = "starters"]
struct Starters;

#[derive(Debug, thiserror::Error)]
#[error("There is no detector {wanted:?}. The detectors are {known}.")]
pub struct UnknownDetector {
    wanted: String,
    known: String,
}

pub struct Shelf {
    folder: PathBuf,
}

impl Shelf {
    pub fn new(data_dir: &Path) -> Self {
        Self { folder: data_dir.join("detectors") }
    }

    /// A damaged detector is logged and left out, so that it does not hide the others.
    pub fn list(&self, live: &str) -> DetectorList {
        let bundles = self
            .ids()
            .into_iter()
            .filter_map(|id| self.load(&id).inspect_err(|error| tracing::warn!("{error:#}")).ok());
        let summaries = bundles.map(|Bundle { card, .. }| DetectorSummary {
            default: card.id == live,
            id: card.id,
            description: card.description,
            limits: card.limits,
            calibration: card.calibration,
            labels: card.labels,
            deceptive: card.deceptive,
            repairs_text: card.components.reading.repair,
            encoder: card.components.encoder.source,
            prompts: card.training.prompts,
        });
        DetectorList { detectors: summaries.collect() }
    }

    pub fn load(&self, id: &str) -> Result<Bundle> {
        // Only a listed id becomes part of a path.
        let ids = self.ids();
        ensure!(
            ids.iter().any(|known| known == id),
            UnknownDetector { wanted: id.chars().take(LONGEST_ID).collect(), known: ids.join(", ") }
        );
        let read = |name: &str| match Starters::get(&format!("{id}/{name}")) {
            Some(file) => Ok(file.data.into_owned()),
            None => {
                fs::read(self.folder.join(id).join(name)).with_context(|| format!("Could not read {name}"))
            }
        };
        let open = || {
            let mut bundle = Bundle::from_files(&read(CARD_FILE)?, &read(WEIGHTS_FILE)?)?;
            // A copied folder goes by its new name.
            id.clone_into(&mut bundle.card.id);
            bundle.encoder_files =
                Some(self.folder.join(id).join(ENCODER_FOLDER)).filter(|folder| folder.is_dir());
            anyhow::Ok(bundle)
        };
        open().with_context(|| format!("The detector {id} cannot be opened"))
    }

    /// Fails now if a detector could not be saved under this name later.
    pub fn prepare(&self, id: Option<&str>) -> Result<()> {
        if let Some(id) = id {
            ensure_valid_id(id)?;
            ensure!(
                !self.ids().iter().any(|known| known == id),
                Refusal::Conflict(format!("A detector called {id} exists already. Choose another name."))
            );
        }
        prepare_folder(&self.folder)
    }

    /// An id that was made from the weights names the same detector, so the earlier copy stands.
    pub fn save(&self, bundle: &Bundle) -> Result<()> {
        prepare_folder(&self.folder)?;
        let is_saved =
            self.load(&bundle.card.id).is_ok_and(|saved| saved.card.components == bundle.card.components);
        if is_saved { Ok(()) } else { write_bundle(bundle, &self.folder) }
    }

    /// A folder for work in progress, on the same disk as the detectors.
    pub fn scratch(&self) -> Result<tempfile::TempDir> {
        prepare_folder(&self.folder)?;
        Ok(tempfile::tempdir_in(&self.folder)?)
    }

    fn ids(&self) -> Vec<String> {
        let entries = fs::read_dir(&self.folder).into_iter().flatten().flatten();
        let trained = entries
            .filter_map(|entry| entry.file_name().into_string().ok())
            .filter(|id| ensure_valid_id(id).is_ok());
        STARTERS.map(String::from).into_iter().chain(trained.sorted()).unique().collect()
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

pub fn prepare_folder(folder: &Path) -> Result<()> {
    let trial = fs::create_dir_all(folder).and_then(|()| tempfile::tempfile_in(folder));
    trial.map(drop).with_context(|| format!("Cannot write to {}", folder.display()))
}

/// The detector's folder appears in `parent` whole or not at all, and never replaces another.
pub fn write_bundle(bundle: &Bundle, parent: &Path) -> Result<()> {
    let folder = parent.join(&bundle.card.id);
    let write = || -> Result<()> {
        let draft = tempfile::tempdir_in(parent)?;
        for (name, bytes) in bundle.to_files()? {
            let mut file = File::create(draft.path().join(name))?;
            file.write_all(&bytes)?;
            file.sync_all()?;
        }
        if let Some(files) = &bundle.encoder_files {
            let copies = draft.path().join(ENCODER_FOLDER);
            fs::create_dir(&copies)?;
            for name in encoder::FILES {
                fs::copy(files.join(name), copies.join(name))?;
                File::open(copies.join(name))?.sync_all()?;
            }
        }
        Ok(fs::rename(draft.path(), &folder)?)
    };
    write().with_context(|| format!("Could not save {}", folder.display()))
}
