//! `backup` and `restore`.

use std::path::Path;

use anyhow::{Context, Result};

use super::{Output, lines};
use crate::{
    backup::{self, Contents},
    settings::Settings,
};

pub fn back_up(file: &Path, settings: &Settings, output: Output) -> Result<()> {
    let contents = backup::back_up(settings, file)
        .with_context(|| format!("Could not back up to {}", file.display()))?;
    report("Backed up", &contents, output)
}

pub fn restore(file: &Path, settings: &Settings, output: Output) -> Result<()> {
    let contents =
        backup::restore(settings, file).with_context(|| format!("Could not restore {}", file.display()))?;
    report("Restored", &contents, output)
}

fn report(done: &str, contents: &Contents, output: Output) -> Result<()> {
    let (files, detectors) = (contents.files.len(), contents.detectors.len());
    output.print(contents, lines([format!("{done} the database. Files: {files}. Detectors: {detectors}.")]))
}
