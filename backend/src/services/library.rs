//! The library: the one folder whose models, embeddings and pictures members may name.

use std::path::{self, PathBuf};

use anyhow::Result;
use wolfcheck_experiments::StudyFolder;

use crate::App;

pub fn path(app: &App) -> Result<PathBuf> {
    let config = &app.config;
    Ok(path::absolute(config.study_library.clone().unwrap_or_else(|| config.data_dir.join("library")))?)
}

pub fn open(app: &App) -> Result<StudyFolder> {
    path(app).map(StudyFolder::Confined)
}
