//! Backups, the bucket, readiness, and what takes the space.

mod backups;
mod bucket;
mod space;

use std::{
    fs::{self, File, FileTimes},
    path::Path,
    time::{Duration, SystemTime},
};

use wolfcheck_tests::Sandbox;

use crate::training::{TINY_ENCODER, dataset};

/// With a cache of its own, an `encoder`, and a detector called `mine` that was trained on it.
fn sandbox_with_a_detector(sandbox: Sandbox) -> Sandbox {
    let sandbox = sandbox.with("WOLFCHECK_CACHE_DIR", "cache");
    TINY_ENCODER.write(&sandbox.path("encoder")).unwrap();
    sandbox.write("train.csv", dataset(&["fake", "real"], 0..30));
    sandbox.json("train --method vanilla --train train.csv --encoder encoder --name mine");
    sandbox
}

fn put(sandbox: &Sandbox, name: &str, content: impl AsRef<[u8]>) {
    fs::create_dir_all(sandbox.path(name).parent().unwrap()).unwrap();
    sandbox.write(name, content);
}

/// Bytes that neither repeat soon nor hold a run of zeros.
fn noise(length: usize) -> Vec<u8> {
    (0..=250).cycle().take(length).collect()
}

/// As if nothing under `path` had been used for so many days.
pub fn age(path: &Path, days: u64) {
    for child in fs::read_dir(path).into_iter().flatten() {
        age(&child.unwrap().path(), days);
    }
    // Closing a database's file would drop the locks of a server in this process.
    if !path.file_name().unwrap().to_string_lossy().contains(".db") {
        let then = SystemTime::now() - Duration::from_secs(days * 24 * 3600);
        File::open(path).unwrap().set_times(FileTimes::new().set_accessed(then).set_modified(then)).unwrap();
    }
}

/// The archive, with up to 4 KB of zeros in the second half of one of its files.
pub fn with_zeros_in(backup: &[u8], name: &str) -> Vec<u8> {
    let mut archive = tar::Archive::new(backup);
    let mut entries = archive.entries().unwrap().map(Result::unwrap);
    let entry = entries.find(|entry| entry.path_bytes() == name.as_bytes()).unwrap();
    let (start, size) = (entry.raw_file_position() as usize, entry.size() as usize);
    let mut damaged = backup.to_vec();
    damaged[start + size / 2..start + size.min(size / 2 + 4096)].fill(0);
    damaged
}
