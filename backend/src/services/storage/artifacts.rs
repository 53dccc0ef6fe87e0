//! Folders in the shared store. Each is one tar file, so that it appears whole or not at all.

use std::{fs, path::Path};

use anyhow::{Context, Result};
use wolfcheck_experiments::{ArtifactStore, rename_unless_present};
use wolfcheck_store::Store;

use crate::runtime::block_on;

/// The part of the store under a prefix.
pub struct SharedArtifacts {
    pub store: Store,
    pub prefix: &'static str,
}

impl SharedArtifacts {
    pub fn key(&self, name: &str) -> String {
        format!("{}/{name}.tar", self.prefix)
    }
}

impl ArtifactStore for SharedArtifacts {
    fn upload(&self, name: &str, path: &Path) -> Result<()> {
        let mut archive = tar::Builder::new(tempfile::tempfile_in(path.parent().unwrap_or(path))?);
        if path.is_dir() {
            archive.append_dir_all(name, path)?;
        } else {
            archive.append_path_with_name(path, name)?;
        }
        block_on(self.store.upload(&self.key(name), archive.into_inner()?))
    }

    fn download(&self, name: &str, folder: &Path) -> Result<bool> {
        let copy = folder.join(name);
        if copy.exists() {
            return Ok(true);
        }
        fs::create_dir_all(folder)?;
        let Some(file) = block_on(self.store.download(&self.key(name), tempfile::tempfile_in(folder)?))?
        else {
            return Ok(false);
        };
        let draft = tempfile::tempdir_in(folder)?;
        tar::Archive::new(file)
            .unpack(&draft)
            .with_context(|| format!("Could not unpack {}", self.key(name)))?;
        rename_unless_present(&draft.path().join(name), &copy)?;
        Ok(true)
    }

    fn delete(&self, name: &str) -> Result<()> {
        block_on(self.store.delete_file(&self.key(name)))
    }
}
