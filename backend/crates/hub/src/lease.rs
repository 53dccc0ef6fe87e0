//! Keeps a cached folder from being removed while a process uses it. The system ends a dead process's leases.

use std::{
    fs::{File, TryLockError},
    io::{self, ErrorKind},
    os::unix::fs::MetadataExt,
    path::Path,
    time::SystemTime,
};

pub struct Lease {
    _locked: File,
}

impl Lease {
    /// For using the folder, which then counts as used now. `None` if it is not there.
    pub fn shared(folder: &Path) -> io::Result<Option<Self>> {
        let Some(file) = open(folder)? else { return Ok(None) };
        // A cache that cannot be locked or changed is not cleared either, and can still be read.
        let _ = file.lock_shared().and_then(|()| file.set_modified(SystemTime::now()));
        Self::unless_removed(file, folder)
    }

    /// For removing it. `None` if it is in use, or not there.
    pub fn exclusive(folder: &Path) -> io::Result<Option<Self>> {
        let Some(file) = open(folder)? else { return Ok(None) };
        match file.try_lock() {
            Ok(()) => Self::unless_removed(file, folder),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(error),
        }
    }

    /// The lock's last holder may have removed it.
    fn unless_removed(file: File, folder: &Path) -> io::Result<Option<Self>> {
        let inode = file.metadata()?.ino();
        Ok(folder.metadata().is_ok_and(|found| found.ino() == inode).then_some(Self { _locked: file }))
    }
}

fn open(folder: &Path) -> io::Result<Option<File>> {
    match File::open(folder) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        file => file.map(Some),
    }
}
