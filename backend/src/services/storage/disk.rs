//! Measures and removes files and folders. Links are never followed, and what vanishes meanwhile is passed over.

use std::{
    fs,
    io::ErrorKind,
    path::{Path, PathBuf},
    time::{Duration, SystemTime},
};

use anyhow::{Context, Result};
use walkdir::WalkDir;

/// How the tempfile crate starts a name.
const SCRATCH_PREFIX: &str = ".tmp";

pub struct Entry {
    pub path: PathBuf,
    pub bytes: u64,
    /// When anything in it was last read or changed.
    last_used: SystemTime,
}

impl Entry {
    pub fn of(path: PathBuf) -> Self {
        let (mut bytes, mut last_used) = (0, SystemTime::UNIX_EPOCH);
        let parts = WalkDir::new(&path).follow_root_links(false).into_iter().flatten();
        for part in parts.filter_map(|part| part.metadata().ok()) {
            // This very walk reads each folder.
            let read = part.accessed().ok().filter(|_| part.is_file());
            last_used = read.into_iter().chain(part.modified().ok()).fold(last_used, Ord::max);
            bytes += if part.is_file() { part.len() } else { 0 };
        }
        Self { path, bytes, last_used }
    }

    pub fn name(&self) -> &str {
        name_of(&self.path)
    }

    pub fn is_unused_for(&self, span: Duration) -> bool {
        is_older(self.last_used, span)
    }

    /// Gives the bytes that it took.
    pub fn remove(self) -> Result<u64> {
        remove(&self.path).map(|()| self.bytes)
    }
}

pub fn name_of(path: &Path) -> &str {
    path.file_name().and_then(|name| name.to_str()).unwrap_or_default()
}

pub fn is_scratch(path: &Path) -> bool {
    name_of(path).starts_with(SCRATCH_PREFIX)
}

pub fn is_older(time: SystemTime, span: Duration) -> bool {
    time.elapsed().unwrap_or_default() >= span
}

pub fn children(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|child| child.path())
}

pub fn bytes_in(folder: &Path) -> u64 {
    children(folder).map(|child| Entry::of(child).bytes).sum()
}

/// A folder loses its name first, so that nobody finds half of it.
pub fn remove(path: &Path) -> Result<()> {
    let removal = fs::symlink_metadata(path).and_then(|found| {
        if !found.is_dir() {
            return fs::remove_file(path);
        }
        let renamed = path.with_file_name(format!("{SCRATCH_PREFIX}-removed-{}", name_of(path)));
        // A removal that was interrupted may have left this name taken.
        let _ = fs::remove_dir_all(&renamed);
        fs::rename(path, &renamed).and_then(|()| fs::remove_dir_all(renamed))
    });
    match removal {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Ok(()),
        outcome => outcome.with_context(|| format!("Could not remove {}", path.display())),
    }
}
