//! A detector as one tar file: its card and weights, its encoder's files, and the encoder's ONNX graph.

use std::{
    fs::{self, File},
    io::{self, Read, Seek},
};

use anyhow::{Context, Result, ensure};
use wolfcheck_detectors::{
    Detector,
    bundle::{Bundle, CARD_FILE, ENCODER_FOLDER, WEIGHTS_FILE, is_bundle_file},
};
use wolfcheck_models::encoder;

use crate::{App, services::names};

const GRAPH_FOLDER: &str = "onnx";

/// The archive, in a file that has no name.
pub fn export(app: &App, id: &str) -> Result<File> {
    let (store, encoders) = (app.detector_store()?, app.encoders()?);
    let (bundle, scratch) = (store.load(id)?, store.scratch()?);
    let mut archive = tar::Builder::new(tempfile::tempfile_in(&scratch)?);
    archive.mode(tar::HeaderMode::Deterministic);
    for (place, part) in bundle.parts() {
        for (name, bytes) in part.to_files()? {
            fs::write(scratch.path().join(name), bytes)?;
            archive.append_path_with_name(scratch.path().join(name), place.join(name))?;
        }
        let (Some(id), own) = (part.card.components.encoder(), part.encoder_files.as_deref()) else {
            continue;
        };
        let files = encoders.files_of(id, own)?;
        for name in encoder::FILES {
            archive.append_path_with_name(files.join(name), place.join(ENCODER_FOLDER).join(name))?;
        }
        archive.append_dir_all(place.join(GRAPH_FOLDER), encoders.open(id, own)?.folder())?;
    }
    let mut file = archive.into_inner()?;
    file.rewind()?;
    Ok(file)
}

/// These files are read into memory. An encoder's weights are not.
fn largest(path: &str) -> u64 {
    match path.rsplit('/').next().unwrap_or(path) {
        CARD_FILE | "config.json" => 1 << 20,
        "tokenizer.json" => 32 << 20,
        WEIGHTS_FILE => 1 << 30,
        _ => u64::MAX,
    }
}

/// Gives the new detector's id.
///
/// Only files with the expected names are taken. The graph is built again from the encoder's weights,
/// since a foreign graph could name any file on this machine.
pub fn import(app: &App, archive: impl Read, name: Option<String>) -> Result<String> {
    let (store, encoders) = (app.detector_store()?, app.encoders()?);
    let scratch = store.scratch()?;
    let not_ours = "This is not an exported Wolfcheck detector";
    // Raw, or an entry that holds a long name would be read into memory, whatever its size.
    for entry in tar::Archive::new(archive).entries()?.raw(true) {
        let mut entry = entry.ok().context(not_ours)?;
        let path = String::from_utf8_lossy(&entry.path_bytes()).trim_start_matches("./").to_owned();
        if entry.header().entry_type().is_file() && is_bundle_file(&path) {
            ensure!(
                entry.size() <= largest(&path),
                "Its {path} is larger than the limit of {} MiB",
                largest(&path) >> 20
            );
            let path = scratch.path().join(path);
            fs::create_dir_all(path.parent().context(not_ours)?)?;
            io::copy(&mut entry, &mut File::create(path)?)?;
        }
    }
    ensure!(scratch.path().join(CARD_FILE).exists(), not_ours);
    let mut bundle = Bundle::read(scratch.path())?;
    bundle.card.id = name.unwrap_or(bundle.card.id);
    let _reservation = names::reserve(app, &bundle.card.id)?;
    for (place, part) in bundle.parts() {
        if let Some(id) = part.card.components.encoder() {
            encoders.files_of(id, Some(&scratch.path().join(place).join(ENCODER_FOLDER)))?;
        }
    }
    Detector::open(bundle.clone(), encoders, app.config.max_tokens)?;
    store.save(&bundle)?;
    Ok(bundle.card.id)
}
