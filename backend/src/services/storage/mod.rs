//! The store in the shapes that training and studies ask for, what takes its space, and how that is freed.

mod artifacts;
mod caches;
mod deletion;
pub mod disk;
mod leftovers;
mod runs;
mod study_files;
pub mod upkeep;
mod usage;

use std::{fs, path::Path};

use anyhow::{Context, Result};

pub use self::{
    artifacts::SharedArtifacts, deletion::delete, runs::RunStorage, study_files::StudyFiles, usage::report,
};

/// Creates the folder, and fails now if nothing can be written in it.
pub fn prepare_folder(folder: &Path) -> Result<()> {
    let trial = fs::create_dir_all(folder).and_then(|()| tempfile::tempfile_in(folder));
    trial.map(drop).with_context(|| format!("Cannot write to {}", folder.display()))
}
