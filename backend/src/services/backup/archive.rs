//! Writes and unpacks the tar file, and takes each file's digest on the way.

use std::{
    collections::BTreeMap,
    fs::{self, File, Permissions},
    io::{self, BufRead, BufReader, BufWriter, Read, Seek},
    os::{fd::AsRawFd, unix::fs::PermissionsExt},
    path::{Component, Path, PathBuf},
};

use anyhow::{Context, Result, bail, ensure};
use rustix::fs::{AtFlags, CWD, linkat};
use sha2::{Digest, Sha256};
use tar::{EntryType, Header, HeaderMode};
use tempfile::NamedTempFile;

use super::{CONTENTS, Contents};

pub const NOT_WHOLE: &str = "It is not a whole Wolfcheck backup";
/// How gzip, zstd, xz, bzip2 and zip begin.
const COMPRESSED: [&[u8]; 5] = [b"\x1F\x8B", b"\x28\xB5\x2F\xFD", b"\xFD7zXZ", b"BZh", b"PK\x03\x04"];
const BUFFER_BYTES: usize = 1 << 20;

pub type Digests = BTreeMap<String, String>;

struct Hashing<R> {
    source: R,
    hasher: Sha256,
    bytes: u64,
}

impl<R: Read> Hashing<R> {
    fn new(source: R) -> Self {
        Self { source, hasher: Sha256::new(), bytes: 0 }
    }

    /// `None` unless exactly `bytes` were read.
    fn digest_of(self, bytes: u64) -> Option<String> {
        (self.bytes == bytes).then(|| hex::encode(self.hasher.finalize()))
    }
}

impl<R: Read> Read for Hashing<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.source.read(buffer)?;
        self.hasher.update(&buffer[..count]);
        self.bytes += count as u64;
        Ok(count)
    }
}

/// The file has no name until it is whole, so a process that is killed leaves nothing behind.
pub struct ArchiveWriter {
    tar: tar::Builder<BufWriter<File>>,
    path: PathBuf,
    pub contents: Contents,
}

fn folder_of(path: &Path) -> &Path {
    path.parent().unwrap_or(path)
}

impl ArchiveWriter {
    pub fn create(path: &Path) -> Result<Self> {
        let path = std::path::absolute(path)?;
        let file = tempfile::tempfile_in(folder_of(&path))
            .with_context(|| format!("Cannot write to {}", folder_of(&path).display()))?;
        // It holds password hashes. A stick's file system may have no permissions to set.
        let _ = file.set_permissions(Permissions::from_mode(0o600));
        let tar = tar::Builder::new(BufWriter::with_capacity(BUFFER_BYTES, file));
        Ok(Self { tar, path, contents: Contents::default() })
    }

    pub fn scratch(&self) -> io::Result<File> {
        tempfile::tempfile_in(folder_of(&self.path))
    }

    pub fn add(&mut self, name: &str, mut file: File) -> Result<()> {
        file.rewind()?;
        let (metadata, mut header) = (file.metadata()?, Header::new_gnu());
        header.set_metadata_in_mode(&metadata, HeaderMode::Complete);
        let mut source = Hashing::new(BufReader::with_capacity(BUFFER_BYTES, file).take(metadata.len()));
        self.tar.append_data(&mut header, name, &mut source)?;
        let digest = source.digest_of(metadata.len()).with_context(|| format!("{name} changed meanwhile"))?;
        self.contents.sha256.insert(name.to_owned(), digest);
        Ok(())
    }

    /// Gives a file that is in the archive a second name.
    pub fn link(&mut self, name: &str, original: &str) -> Result<()> {
        let mut header = Header::new_gnu();
        header.set_entry_type(EntryType::Link);
        header.set_size(0);
        header.set_mode(0o644);
        self.tar.append_link(&mut header, name, original)?;
        let digest = self.contents.sha256[original].clone();
        self.contents.sha256.insert(name.to_owned(), digest);
        Ok(())
    }

    pub fn finish(mut self) -> Result<Contents> {
        let (list, mut header) = (serde_json::to_vec(&self.contents)?, Header::new_gnu());
        header.set_size(list.len() as u64);
        header.set_mode(0o644);
        self.tar.append_data(&mut header, CONTENTS, list.as_slice())?;
        let mut file = self.tar.into_inner()?.into_inner().map_err(|error| error.into_error())?;
        file.sync_all()?;
        let nameless = format!("/proc/self/fd/{}", file.as_raw_fd());
        // Network file systems cannot name such a file, so there it is copied.
        if linkat(CWD, nameless.as_str(), CWD, self.path.as_path(), AtFlags::SYMLINK_FOLLOW).is_err() {
            let mut copy = NamedTempFile::new_in(folder_of(&self.path))?;
            file.rewind()?;
            io::copy(&mut file, copy.as_file_mut())?;
            copy.as_file().sync_all()?;
            copy.persist_noclobber(&self.path)?;
        }
        let _ = File::open(folder_of(&self.path)).and_then(|folder| folder.sync_all());
        Ok(self.contents)
    }
}

/// Only a name that stays inside the folder passes. `tar -c .` starts each with a dot.
fn plain_name(path: &Path) -> Result<String> {
    let parts = path.components().filter(|part| *part != Component::CurDir).map(|part| match part {
        Component::Normal(name) => name.to_str(),
        _ => None,
    });
    Ok(parts.collect::<Option<Vec<_>>>().context(NOT_WHOLE)?.join("/"))
}

/// Gives the digest of each file that it wrote.
pub fn unpack(archive: File, folder: &Path) -> Result<Digests> {
    let mut archive = BufReader::with_capacity(BUFFER_BYTES, archive);
    let start = archive.fill_buf()?;
    ensure!(
        !COMPRESSED.iter().any(|mark| start.starts_with(mark)),
        "It is compressed. Give the tar file that it holds"
    );
    let (mut archive, mut digests) = (tar::Archive::new(archive), Digests::new());
    for entry in archive.entries()? {
        // The library's words would quote the bytes that it took for a name.
        let mut entry = entry.ok().context(NOT_WHOLE)?;
        let (name, kind, bytes) = (plain_name(&entry.path()?)?, entry.header().entry_type(), entry.size());
        if kind.is_dir() || kind.is_pax_global_extensions() {
            continue;
        }
        ensure!(!name.is_empty() && !digests.contains_key(&name), NOT_WHOLE);
        let path = folder.join(&name);
        fs::create_dir_all(folder_of(&path))?;
        let digest = match kind {
            EntryType::Regular | EntryType::GNUSparse => {
                let (mut source, mut file) = (Hashing::new(&mut entry), File::create_new(&path)?);
                io::copy(&mut BufReader::with_capacity(BUFFER_BYTES, &mut source), &mut file)?;
                file.sync_all()?;
                source.digest_of(bytes).context(NOT_WHOLE)?
            }
            EntryType::Link => {
                let original = plain_name(&entry.link_name()?.context(NOT_WHOLE)?)?;
                let (digest, original) = (digests.get(&original).context(NOT_WHOLE)?, folder.join(&original));
                fs::hard_link(&original, &path).or_else(|_| fs::copy(&original, &path).map(drop))?;
                digest.clone()
            }
            _ => bail!(NOT_WHOLE),
        };
        digests.insert(name, digest);
    }
    Ok(digests)
}
