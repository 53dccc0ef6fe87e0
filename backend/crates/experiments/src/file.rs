//! A study's file.

use std::{fs, path::Path};

use anyhow::{Result, ensure};
use wolfcheck_datasets::text_file;
use wolfcheck_shared::study::Study;
use wolfcheck_training::methods;

const MAX_FILE_BYTES: u64 = 1 << 20;

/// Reads a TOML file. [`check_study`] comes next.
pub fn read_study(path: &Path) -> Result<Study> {
    ensure!(path.metadata()?.len() <= MAX_FILE_BYTES, "It is too large to be a study");
    Ok(toml::from_str(&text_file::decode(&fs::read(path)?)?.0)?)
}

/// The ids of the stored detectors that it tests or starts from.
pub fn stored_detectors(study: &Study) -> impl Iterator<Item = &String> {
    study.detectors.iter().chain(study.encoders.iter().filter_map(|encoder| encoder.recipe.from.as_ref()))
}

/// Fills in each recipe from its preset, or says what is wrong with the study.
pub fn check_study(mut study: Study) -> Result<Study, String> {
    for encoder in &mut study.encoders {
        let preset = encoder.recipe.take_preset();
        let recipe = methods::find(encoder.method()).and_then(|_| methods::complete(&encoder.recipe, preset));
        encoder.recipe = recipe.map_err(|fault| format!("{}: {fault}", encoder.name))?;
    }
    study.validate(methods::catalog()).map(|()| study)
}
