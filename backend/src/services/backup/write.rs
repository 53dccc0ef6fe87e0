//! Makes a backup while servers and workers go on.

use std::{
    collections::HashMap,
    fs::File,
    io::BufWriter,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use itertools::Itertools;
use walkdir::WalkDir;
use wolfcheck_detectors::bundle::{Bundle, ENCODER_FOLDER, is_bundle_file};
use wolfcheck_hub::{digest::sha256_of_file, lease::Lease};
use wolfcheck_models::encoder::{self, EncoderId};
use wolfcheck_store::{Snapshot, Store};

use super::{Contents, FILE_FOLDERS, ROWS, archive::ArchiveWriter};
use crate::{
    App,
    runtime::block_on,
    services::{detectors::STARTERS, library, storage::StudyFiles},
};

struct Backup {
    archive: ArchiveWriter,
    /// Where each file of a local encoder is in the archive, by its digest. Many detectors may share one.
    encoder_files: HashMap<String, String>,
}

/// The rows are taken first, so every file that they name is there, unless it is being deleted.
pub fn back_up(app: &App, path: &Path) -> Result<Contents> {
    ensure!(!path.exists(), "It exists already");
    let data_dir = &app.config.data_dir;
    let has_data = app.config.location().is_in_use() || data_dir.join("detectors").exists();
    ensure!(has_data, "There is no data in {}", data_dir.display());
    let (store, detectors, studies) = (app.store()?, app.detector_store()?, StudyFiles::of(app)?);
    let mut backup = Backup { archive: ArchiveWriter::create(path)?, encoder_files: HashMap::new() };

    let rows = backup.archive.scratch()?;
    block_on(Snapshot(store).write(BufWriter::new(&rows)))?;
    backup.archive.add(ROWS, rows)?;
    for folder in FILE_FOLDERS {
        for owner in block_on(store.list_files(folder))?.iter().map(|file| file.owner()).unique() {
            backup.add_files(store, &format!("{folder}/{owner}"))?;
        }
    }
    for id in detectors.ids()?.into_iter().filter(|id| !STARTERS.contains(&id.as_str())) {
        if backup.add_detector(&format!("detectors/{id}"), &detectors.folder_of(&id)?)? {
            backup.archive.contents.detectors.push(id);
        }
    }
    let _in_use = Lease::shared(&studies.folder)?;
    for name in studies.offered()? {
        if let Some(folder) = studies.fetch(&name)?
            && backup.add_detector(&format!("studies/{name}"), &folder)?
        {
            backup.archive.contents.studies.push(name);
        }
    }
    backup.add_library(&library::path(app)?, [data_dir, &app.config.cache_dir])?;
    backup.archive.finish()
}

impl Backup {
    fn warn(&mut self, warning: String) {
        self.archive.contents.warnings.push(warning);
    }

    /// A running job replaces its checkpoint, whose files belong together. So they are read until none has changed.
    fn add_files(&mut self, store: &Store, folder: &str) -> Result<()> {
        let mut listed = block_on(store.list_files(folder))?;
        let files = loop {
            let mut files = Vec::new();
            for file in &listed {
                let copy = block_on(store.download(&file.key, self.archive.scratch()?))?;
                files.extend(copy.map(|copy| (file.key.clone(), copy)));
            }
            let earlier = std::mem::replace(&mut listed, block_on(store.list_files(folder))?);
            if earlier == listed {
                break files;
            }
        };
        for (key, file) in files {
            self.archive.add(&format!("files/{key}"), file)?;
            self.archive.contents.files.push(key);
        }
        Ok(())
    }

    /// Leaves out a damaged one, which would keep the whole backup from being restored.
    fn add_detector(&mut self, name: &str, folder: &Path) -> Result<bool> {
        let bundle = match super::verify::read_detector(folder) {
            Ok(bundle) => bundle,
            Err(error) => {
                self.warn(format!("The backup leaves out {name}, which cannot be read: {error:#}"));
                return Ok(false);
            }
        };
        for file in WalkDir::new(folder).follow_links(true).sort_by_file_name().into_iter().flatten() {
            let place = file.path().strip_prefix(folder)?.to_string_lossy();
            if is_bundle_file(&place) {
                self.archive.add(&format!("{name}/{place}"), File::open(file.path())?)?;
            }
        }
        for (place, id) in local_encoders(&bundle) {
            self.add_encoder(name, &place, id)?;
        }
        Ok(true)
    }

    /// In the archive it becomes the detector's own, as a fine-tuned encoder is.
    fn add_encoder(&mut self, detector: &str, place: &Path, id: &EncoderId) -> Result<()> {
        let mut files = Vec::new();
        for name in encoder::FILES {
            let path = Path::new(&id.source).join(name);
            let is_at_hand = |digest: &&String| {
                self.encoder_files.contains_key(*digest)
                    || sha256_of_file(&path).is_ok_and(|found| found == **digest)
            };
            let Some(digest) = id.sha256.get(name).filter(is_at_hand) else {
                let lost = format!("{} is gone, or has changed since the training", path.display());
                self.warn(format!("The backup lacks the encoder of {detector}: {lost}"));
                return Ok(());
            };
            files.push((format!("{detector}/{}{ENCODER_FOLDER}/{name}", place.display()), digest, path));
        }
        for (name, digest, path) in files {
            if let Some(original) = self.encoder_files.get(digest) {
                self.archive.link(&name, original)?;
            } else {
                self.archive.add(&name, File::open(&path)?)?;
                ensure!(
                    self.archive.contents.sha256[&name] == *digest,
                    "{} changed meanwhile",
                    path.display()
                );
                self.encoder_files.insert(digest.clone(), name);
            }
        }
        Ok(())
    }

    /// A link is stored as the file that it leads to, which the new machine may lack.
    /// Wolfcheck's `own` folders are no part of a library that they lie in.
    fn add_library(&mut self, library: &Path, own: [&PathBuf; 2]) -> Result<()> {
        if !library.exists() {
            return Ok(());
        }
        let own = own.iter().filter_map(|folder| folder.canonicalize().ok()).collect_vec();
        let is_own = |path: &Path| path.canonicalize().is_ok_and(|path| own.contains(&path));
        if is_own(library) {
            self.warn("The backup lacks the study library, which needs a folder of its own".to_owned());
        }
        let files = WalkDir::new(library).follow_links(true).sort_by_file_name().into_iter();
        for file in files.filter_entry(|file| !is_own(file.path())) {
            let opened = file.map_err(anyhow::Error::from).and_then(|file| {
                let path = file.path();
                let name = path.strip_prefix(library)?.to_str();
                let name = name.with_context(|| format!("The name of {} is not UTF-8", path.display()))?;
                let opened = file.file_type().is_file().then(|| File::open(path)).transpose();
                Ok((name.to_owned(), opened.with_context(|| format!("Could not read {}", path.display()))?))
            });
            match opened {
                Ok((name, Some(file))) => {
                    self.archive.add(&format!("library/{name}"), file)?;
                    self.archive.contents.library.push(name);
                }
                Ok((_, None)) => {}
                Err(error) => self.warn(format!("The backup lacks a part of the study library: {error}")),
            }
        }
        Ok(())
    }
}

/// The encoders that its parts read from a folder outside it, each with the part's place.
fn local_encoders(bundle: &Bundle) -> Vec<(PathBuf, &EncoderId)> {
    let without_own = bundle.parts().into_iter().filter(|(_, part)| part.encoder_files.is_none());
    let encoders = without_own.filter_map(|(place, part)| Some((place, part.card.components.encoder()?)));
    encoders.filter(|(_, id)| Path::new(&id.source).is_absolute()).collect()
}
