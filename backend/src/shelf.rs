//! Where detectors are kept: the starters inside the binary, and trained ones in the data folder.

use std::{
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use itertools::Itertools;
use rust_embed::Embed;
use wolfcheck_detect::bundle::{Bundle, CARD_FILE, Card, WEIGHTS_FILE};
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

    /// A detector with a damaged card is logged and left out, so that it does not hide the others.
    pub fn list(&self, live: &str) -> DetectorList {
        let cards = self
            .ids()
            .into_iter()
            .filter_map(|id| self.card(&id).inspect_err(|error| tracing::warn!("{error:#}")).ok());
        let summaries = cards.map(|card| DetectorSummary {
            default: card.id == live,
            id: card.id,
            description: card.description,
            limits: card.limits,
            calibration: card.calibration,
            labels: card.labels,
            deceptive: card.deceptive,
            repairs_text: card.components.repairs_text(),
            reads_pictures: card.capabilities.pictures,
            encoder: card.components.base().to_owned(),
            prompts: card.training.prompts,
        });
        DetectorList { detectors: summaries.collect() }
    }

    pub fn card(&self, id: &str) -> Result<Card> {
        let card = self.open(id, |folder| match Starters::get(&format!("{id}/{CARD_FILE}")) {
            Some(file) => Card::parse(&file.data),
            None => Card::parse(&fs::read(folder.join(CARD_FILE))?),
        });
        // A copied folder goes by its new name.
        Ok(Card { id: id.to_owned(), ..card? })
    }

    pub fn load(&self, id: &str) -> Result<Bundle> {
        let mut bundle = self.open(id, |folder| {
            match [CARD_FILE, WEIGHTS_FILE].map(|name| Starters::get(&format!("{id}/{name}"))) {
                [Some(card), Some(weights)] => Bundle::from_files(&card.data, &weights.data),
                _ => Bundle::read(folder),
            }
        })?;
        id.clone_into(&mut bundle.card.id);
        Ok(bundle)
    }

    fn open<T>(&self, id: &str, read: impl FnOnce(&Path) -> Result<T>) -> Result<T> {
        // Only a listed id becomes part of a path.
        let ids = self.ids();
        ensure!(
            ids.iter().any(|known| known == id),
            UnknownDetector { wanted: id.chars().take(LONGEST_ID).collect(), known: ids.join(", ") }
        );
        read(&self.folder.join(id)).with_context(|| format!("The detector {id} cannot be opened"))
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
        if is_saved { Ok(()) } else { bundle.write(&self.folder.join(&bundle.card.id)) }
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
