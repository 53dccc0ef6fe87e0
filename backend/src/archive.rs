//! A detector as one tar file: its card and weights, its encoder's files, and the encoder's ONNX graph.

use std::{
    fs::{self, File},
    io::{self, Read, Seek},
    path::Path,
};

use anyhow::{Context, Result};
use wolfcheck_detect::{
    Detector,
    bundle::{Bundle, CARD_FILE, ENCODER_FOLDER, WEIGHTS_FILE},
    encoder,
};

use crate::catalog::Catalog;

const GRAPH_FOLDER: &str = "onnx";

/// The archive, in a file that has no name.
pub fn export(catalog: &Catalog, id: &str) -> Result<File> {
    let (bundle, detector, scratch) =
        (catalog.shelf().load(id)?, catalog.detector(Some(id))?, catalog.shelf().scratch()?);
    let encoder_files =
        catalog.encoders().files_of(&bundle.card.components.encoder, bundle.encoder_files.as_deref())?;
    let mut archive = tar::Builder::new(tempfile::tempfile_in(&scratch)?);
    archive.mode(tar::HeaderMode::Deterministic);
    for (name, bytes) in bundle.to_files()? {
        fs::write(scratch.path().join(name), bytes)?;
        archive.append_path_with_name(scratch.path().join(name), name)?;
    }
    for name in encoder::FILES {
        archive.append_path_with_name(encoder_files.join(name), Path::new(ENCODER_FOLDER).join(name))?;
    }
    archive.append_dir_all(GRAPH_FOLDER, detector.encoder().folder())?;
    let mut file = archive.into_inner()?;
    file.rewind()?;
    Ok(file)
}

/// Gives the new detector's id.
///
/// Only files with the expected names are taken. The graph is built again from the encoder's weights,
/// since a foreign graph could name any file on this machine.
pub fn import(
    catalog: &Catalog,
    archive: impl Read,
    name: Option<String>,
    max_tokens: usize,
) -> Result<String> {
    let scratch = catalog.shelf().scratch()?;
    let encoder_files = scratch.path().join(ENCODER_FOLDER);
    fs::create_dir(&encoder_files)?;
    let expected = encoder::FILES.map(|name| format!("{ENCODER_FOLDER}/{name}"));
    let not_ours = "This is not an exported Wolfcheck detector";
    for entry in tar::Archive::new(archive).entries()? {
        let mut entry = entry.ok().context(not_ours)?;
        let path = String::from_utf8_lossy(&entry.path_bytes()).trim_start_matches("./").to_owned();
        if entry.header().entry_type().is_file()
            && (expected.contains(&path) || path == CARD_FILE || path == WEIGHTS_FILE)
        {
            io::copy(&mut entry, &mut File::create(scratch.path().join(path))?)?;
        }
    }

    let read = |name: &str| fs::read(scratch.path().join(name)).ok().context(not_ours);
    let mut bundle = Bundle::from_files(&read(CARD_FILE)?, &read(WEIGHTS_FILE)?)?;
    bundle.card.id = name.unwrap_or(bundle.card.id);
    catalog.shelf().prepare(Some(&bundle.card.id))?;
    bundle.encoder_files =
        Some(catalog.encoders().files_of(&bundle.card.components.encoder, Some(&encoder_files))?);
    Detector::open(bundle.clone(), catalog.encoders(), max_tokens)?;
    catalog.shelf().save(&bundle)?;
    Ok(bundle.card.id)
}
