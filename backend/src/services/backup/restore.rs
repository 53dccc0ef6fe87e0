//! Fills an empty store from a backup, wholly or not at all.

use std::{
    collections::HashSet,
    fs::{self, File},
    io::BufReader,
    path::{Path, PathBuf, absolute},
};

use anyhow::{Context, Result, ensure};
use itertools::Itertools;
use wolfcheck_detectors::bundle::Bundle;
use wolfcheck_experiments::ArtifactStore;
use wolfcheck_hub::digest::{sha256, sha256_of_file};
use wolfcheck_store::{Restoration, SharedDetector, Snapshot};

use super::{
    Contents, FILE_FOLDERS, ROWS, archive,
    journal::{Journal, Workspace},
    verify::verify,
};
use crate::{
    App,
    runtime::block_on,
    services::{
        library,
        storage::{SharedArtifacts, StudyFiles, disk},
    },
};

/// What goes where. Each step starts with a path in the unpacked backup.
#[derive(Default)]
struct Plan<'a> {
    files: Vec<(PathBuf, &'a str)>,
    moves: Vec<(PathBuf, PathBuf)>,
    uploads: Vec<(PathBuf, &'a SharedArtifacts, String)>,
    shared_detectors: Vec<SharedDetector>,
}

pub fn restore(app: &App, path: &Path, member: &str) -> Result<Contents> {
    let file = File::open(path)?;
    ensure!(!file.metadata()?.is_dir(), "It is a folder. Give the tar file that `backup` wrote");
    // A new data folder gets no database before the backup is known to be whole.
    if app.config.location().is_in_use() {
        ensure_empty(app)?;
    }
    let is_folder_new = !app.config.data_dir.exists();
    let workspace = Workspace::create(app)?;
    let restored = archive::unpack(file, &workspace.unpacked()).and_then(|digests| {
        let contents = verify(&workspace.unpacked(), digests)?;
        install(app, &workspace, &contents, disk::name_of(path), member)?;
        Ok(contents)
    });
    if let Err(error) = workspace.close(app) {
        tracing::warn!("The next command will tidy up after this restore: {error:#}");
    }
    if is_folder_new && restored.is_err() {
        // This removes only an empty folder.
        let _ = fs::remove_dir(&app.config.data_dir);
    }
    restored
}

fn ensure_empty(app: &App) -> Result<()> {
    ensure!(
        block_on(Snapshot(app.store()?).is_empty())?,
        "This store is in use. Restore into a new data folder, or a new database"
    );
    Ok(())
}

fn install(
    app: &App,
    workspace: &Workspace,
    contents: &Contents,
    file_name: &str,
    member: &str,
) -> Result<()> {
    ensure_empty(app)?;
    let (store, unpacked, studies) = (app.store()?, workspace.unpacked(), StudyFiles::of(app)?);
    let mut plan = Plan::default();
    plan.files.extend(contents.files.iter().map(|key| (unpacked.join("files").join(key), key.as_str())));
    plan.add_detectors(app, &unpacked, &contents.detectors)?;
    plan.add_studies(&studies, &unpacked, &contents.studies);
    plan.add_library(&library::path(app)?, &unpacked, &contents.library)?;
    let journal = plan.journal(app)?;
    workspace.note(&journal)?;

    for (file, key) in &plan.files {
        block_on(store.upload(key, File::open(file)?))?;
    }
    for (folder, bucket, name) in &plan.uploads {
        bucket.upload(name, folder)?;
    }
    for (from, to) in &plan.moves {
        // The library may be on another disk.
        let moved = fs::create_dir_all(to.parent().unwrap_or(to))
            .and_then(|()| fs::rename(from, to).or_else(|_| copy_all(from, to)));
        moved.with_context(|| format!("Could not write {}", to.display()))?;
    }
    let restoration = Restoration { id: &journal.id, detectors: &plan.shared_detectors, member, file_name };
    block_on(Snapshot(store).load(BufReader::new(File::open(unpacked.join(ROWS))?), restoration))
}

fn copy_all(from: &Path, to: &Path) -> std::io::Result<()> {
    if !from.is_dir() {
        return fs::copy(from, to).and_then(|_| File::open(to)?.sync_all());
    }
    fs::create_dir(to)?;
    disk::children(from).try_for_each(|child| copy_all(&child, &to.join(disk::name_of(&child))))
}

impl<'a> Plan<'a> {
    fn add_detectors(&mut self, app: &'a App, unpacked: &Path, ids: &[String]) -> Result<()> {
        let store = app.detector_store()?;
        let known = store.ids()?;
        for id in ids {
            let folder = unpacked.join("detectors").join(id);
            let card = Bundle::read(&folder)?.card;
            if known.contains(id) {
                ensure!(
                    store.card(id)?.components == card.components,
                    "Another detector called {id} is here. Restore into a new data folder, or a new database"
                );
            } else if let Some(bucket) = store.bucket() {
                let row = SharedDetector::new(id.clone(), card.to_json()?)?;
                self.uploads.push((folder, bucket, row.edition.clone()));
                self.shared_detectors.push(row);
            } else {
                self.moves.push((folder, store.folder().join(id)));
            }
        }
        Ok(())
    }

    /// Their names are digests of what they were made from, so one that is here already is the same.
    fn add_studies(&mut self, studies: &'a StudyFiles, unpacked: &Path, names: &[String]) {
        for name in names {
            let (from, to) = (unpacked.join("studies").join(name), studies.folder.join(name));
            match &studies.shared {
                Some(bucket) => self.uploads.push((from, bucket, name.clone())),
                None if to.exists() => {}
                None => self.moves.push((from, to)),
            }
        }
    }

    fn add_library(&mut self, library: &Path, unpacked: &Path, names: &[String]) -> Result<()> {
        for name in names {
            let (from, to) = (unpacked.join("library").join(name), library.join(name));
            if to.symlink_metadata().is_err() {
                self.moves.push((from, to));
            } else {
                ensure!(
                    sha256_of_file(&to).ok() == Some(sha256_of_file(&from)?),
                    "{} differs from the backup's. Move it away, or give another --study-library",
                    to.display()
                );
            }
        }
        Ok(())
    }

    fn journal(&self, app: &App) -> Result<Journal> {
        let mut present = HashSet::new();
        for folder in
            FILE_FOLDERS.into_iter().chain(self.uploads.iter().map(|(_, bucket, _)| bucket.prefix)).unique()
        {
            present.extend(block_on(app.store()?.file_keys(folder))?);
        }
        let uploads = self.uploads.iter().map(|(_, bucket, name)| bucket.key(name));
        let keys = self.files.iter().map(|(_, key)| (*key).to_owned()).chain(uploads);
        let paths: Vec<PathBuf> = self.moves.iter().map(|(_, to)| absolute(to)).try_collect()?;
        let folders =
            paths.iter().flat_map(|path| path.ancestors().skip(1)).filter(|folder| !folder.exists());
        Ok(Journal {
            id: sha256(format!("{} {}", jiff::Timestamp::now(), std::process::id())),
            is_shared: app.config.location().is_shared(),
            folders: folders.sorted().rev().dedup().map(Path::to_owned).collect(),
            paths,
            keys: keys.filter(|key| !present.contains(key)).collect(),
        })
    }
}
