//! A model's folder in Wolfcheck's cache. It holds links into the hub's cache, and files that were put there.

use std::{
    fs::{self, File},
    io,
    os::unix::fs::symlink,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};

use crate::{DEFAULT_BRANCH, Hub, digest, download::NotPublic};

const REVISION_FILE: &str = "revision";

/// Locked while it lives, so a second process waits and then finds the files.
pub struct ModelFolder<'a> {
    pub path: PathBuf,
    /// The commit that files are taken from. The first download sets it, so that the others match.
    pub revision: Option<String>,
    hub: &'a Hub,
    repository: &'a str,
    _lock: File,
}

impl<'a> ModelFolder<'a> {
    pub fn lock(hub: &'a Hub, parent: &Path, repository: &'a str) -> Result<Self> {
        let path = parent.join(repository.replace('/', "--"));
        fs::create_dir_all(&path).with_context(|| format!("Could not create {}", path.display()))?;
        let lock = File::create(path.join(".lock"))?;
        lock.lock()?;
        let revision = fs::read_to_string(path.join(REVISION_FILE)).ok();
        Ok(Self { path, revision, hub, repository, _lock: lock })
    }

    /// Where the files are on the hub.
    pub fn url(&self) -> String {
        self.hub.url_of(self.repository, self.revision.as_deref().unwrap_or(DEFAULT_BRANCH), "")
    }

    /// For a file that a model need not have. Says whether it has.
    pub fn provide_if_present(&mut self, name: &str) -> Result<bool> {
        match self.provide(name, None) {
            Err(error) if error.is::<NotPublic>() => Ok(false),
            outcome => outcome.map(|()| true),
        }
    }

    /// Downloads the file, unless this folder or the hub's cache has it. A given `sha256` overrides the hub's digest.
    pub fn provide(&mut self, name: &str, sha256: Option<&str>) -> Result<()> {
        let is_inside = name.split('/').all(|part| !["", ".", ".."].contains(&part));
        ensure!(is_inside, "{name} is not the path of a file in a repository");
        let is_usable = |file: &Path| {
            file.exists()
                && sha256.is_none_or(|wanted| digest::sha256_of_file(file).is_ok_and(|found| found == wanted))
        };
        let path = self.path.join(name);
        if is_usable(&path) {
            return Ok(());
        }
        let revision = self.revision.as_deref().unwrap_or(DEFAULT_BRANCH);
        let (file, commit) = match self.hub.cached(self.repository, revision, name) {
            Some((file, commit)) if is_usable(&file) => (file, commit),
            _ => self.hub.download(self.repository, revision, name, sha256, u64::MAX)?,
        };
        replace_link(&fs::canonicalize(file)?, &path)?;
        Ok(fs::write(self.path.join(REVISION_FILE), self.revision.insert(commit))?)
    }
}

/// Renames the new link into place, so that a reader always finds a file.
pub(crate) fn replace_link(target: &Path, link: &Path) -> io::Result<()> {
    link.parent().map_or(Ok(()), fs::create_dir_all)?;
    let temporary = link.with_added_extension("link");
    let _ = fs::remove_file(&temporary);
    symlink(target, &temporary)?;
    fs::rename(temporary, link)
}
