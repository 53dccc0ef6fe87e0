//! `backup` and `restore`.

use std::path::Path;

use anyhow::{Context, Result};

use super::{Output, members::operator, output::warn_of};
use crate::{
    App,
    services::backup::{self, Contents},
};

pub fn back_up(app: &App, file: &Path, output: Output) -> Result<()> {
    let contents =
        backup::back_up(app, file).with_context(|| format!("Could not back up to {}", file.display()))?;
    report("Backed up", &contents, output)
}

pub fn restore(app: &App, file: &Path, output: Output) -> Result<()> {
    let contents = backup::restore(app, file, &operator())
        .with_context(|| format!("Could not restore {}", file.display()))?;
    report("Restored", &contents, output)
}

fn report(done: &str, contents: &Contents, output: Output) -> Result<()> {
    warn_of(&contents.warnings);
    let Contents { files, detectors, studies, library, .. } = contents;
    let [files, detectors, library] = [files.len(), detectors.len() + studies.len(), library.len()];
    let counts = format!("Files: {files}. Detectors: {detectors}. Files of the study library: {library}.");
    output.print(contents, [format!("{done} the database. {counts}")])
}
