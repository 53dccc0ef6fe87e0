//! Everything that a team made, as one tar file that either kind of store can take.

mod archive;
mod journal;
mod restore;
mod verify;
mod write;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

pub use self::{journal::undo_interrupted_restore, restore::restore, write::back_up};

const ROWS: &str = "rows.jsonl";
/// Comes last, and lists the rest, since a tar file that was cut between two entries looks whole.
const CONTENTS: &str = "contents.json";
const FILE_FOLDERS: [&str; 3] = ["datasets", "checkpoints", "reports"];

/// Each list names what lies in the archive's folder of the same name. Version 0.1 wrote only the first two.
#[derive(Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Contents {
    pub files: Vec<String>,
    pub detectors: Vec<String>,
    /// The detectors that finished studies offer to keep.
    #[serde(default)]
    pub studies: Vec<String>,
    #[serde(default)]
    pub library: Vec<String>,
    /// Of every other file, by its path in the archive.
    #[serde(default)]
    pub sha256: BTreeMap<String, String>,
    /// What the backup lacks, or what could not be verified.
    #[serde(default)]
    pub warnings: Vec<String>,
}
