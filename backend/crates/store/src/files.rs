//! Files, each of which appears whole or not at all.

use std::{
    fs,
    io::{Cursor, Seek},
    sync::Arc,
    time::SystemTime,
};

use anyhow::Result;
use futures_util::{TryStreamExt, stream::FuturesUnordered};
use object_store::{
    Error, GetResult, MultipartUpload, ObjectMeta, ObjectStore, ObjectStoreExt, PutPayload,
    local::LocalFileSystem, path::Path,
};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};

use crate::Store;

/// The smallest part that S3 takes, so that a failed request costs little.
const PART_BYTES: usize = 5 << 20;
const PARTS_AT_ONCE: usize = 2;

type Source = Box<dyn AsyncRead + Send + Unpin>;

#[derive(Clone, PartialEq)]
pub struct StoredFile {
    pub key: String,
    pub bytes: u64,
    pub modified: SystemTime,
}

impl StoredFile {
    fn of(file: ObjectMeta) -> Self {
        Self { key: file.location.to_string(), bytes: file.size, modified: file.last_modified.into() }
    }

    /// What it belongs to: `ID` in `datasets/ID/file` and in `detectors/ID.tar`.
    pub fn owner(&self) -> &str {
        let name = self.key.split('/').nth(1).unwrap_or_default();
        name.strip_suffix(".tar").unwrap_or(name)
    }
}

pub fn open_folder(folder: &std::path::Path) -> Result<Arc<dyn ObjectStore>> {
    fs::create_dir_all(folder)?;
    Ok(Arc::new(LocalFileSystem::new_with_prefix(folder)?.with_automatic_cleanup(true).with_fsync(true)))
}

impl Store {
    pub async fn put_file(&self, key: &str, bytes: impl Into<PutPayload>) -> Result<()> {
        let mut source: Source = Box::new(tokio::io::empty());
        for chunk in bytes.into() {
            source = Box::new(source.chain(Cursor::new(chunk)));
        }
        self.write(&Path::from(key), source).await
    }

    pub async fn file(&self, key: &str) -> Result<Option<Vec<u8>>> {
        let Some(found) = self.find(key).await? else { return Ok(None) };
        Ok(Some(found.bytes().await?.into()))
    }

    /// For a file that may not fit in memory.
    pub async fn upload(&self, key: &str, mut file: fs::File) -> Result<()> {
        file.rewind()?;
        self.write(&Path::from(key), Box::new(tokio::fs::File::from_std(file))).await
    }

    async fn write(&self, path: &Path, mut source: Source) -> Result<()> {
        let first = next_part(&mut source).await?;
        if first.len() < PART_BYTES {
            return Ok(self.files.put(path, first.into()).await.map(drop)?);
        }
        let mut upload = self.files.put_multipart(path).await?;
        let outcome = send_parts(&mut upload, first, source).await;
        if outcome.is_err() {
            // A bucket keeps the parts of an unfinished upload, and lists them nowhere.
            let _ = upload.abort().await;
        }
        outcome
    }

    /// Gives `file` back, filled and rewound, or nothing if there is no such key.
    pub async fn download(&self, key: &str, file: fs::File) -> Result<Option<fs::File>> {
        let Some(found) = self.find(key).await? else { return Ok(None) };
        let (mut chunks, mut file) = (found.into_stream(), tokio::fs::File::from_std(file));
        while let Some(chunk) = chunks.try_next().await? {
            file.write_all(&chunk).await?;
        }
        file.flush().await?;
        let mut file = file.into_std().await;
        file.rewind()?;
        Ok(Some(file))
    }

    async fn find(&self, key: &str) -> Result<Option<GetResult>> {
        match self.files.get(&Path::from(key)).await {
            Err(Error::NotFound { .. }) => Ok(None),
            found => Ok(Some(found?)),
        }
    }

    /// The files at any depth under `folder`, in the order of their keys.
    pub async fn list_files(&self, folder: &str) -> Result<Vec<StoredFile>> {
        let listing = self.files.list(Some(&Path::from(folder)));
        let mut files: Vec<StoredFile> = listing.map_ok(StoredFile::of).try_collect().await?;
        files.sort_by(|a, b| a.key.cmp(&b.key));
        Ok(files)
    }

    pub async fn file_keys(&self, folder: &str) -> Result<Vec<String>> {
        Ok(self.list_files(folder).await?.into_iter().map(|file| file.key).collect())
    }

    pub async fn delete_file(&self, key: &str) -> Result<()> {
        match self.files.delete(&Path::from(key)).await {
            Err(Error::NotFound { .. }) => Ok(()),
            outcome => Ok(outcome?),
        }
    }

    /// Deletes the files in `folder` but those with a name in `kept`.
    pub async fn prune_files(&self, folder: &str, kept: &[String]) -> Result<()> {
        for key in self.file_keys(folder).await? {
            if !kept.iter().any(|name| key.rsplit('/').next() == Some(name)) {
                self.delete_file(&key).await?;
            }
        }
        Ok(())
    }
}

async fn next_part(source: &mut Source) -> Result<Vec<u8>> {
    let mut part = Vec::new();
    source.take(PART_BYTES as u64).read_to_end(&mut part).await?;
    Ok(part)
}

async fn send_parts(
    upload: &mut Box<dyn MultipartUpload>,
    mut part: Vec<u8>,
    mut source: Source,
) -> Result<()> {
    let mut under_way = FuturesUnordered::new();
    while !part.is_empty() {
        under_way.push(upload.put_part(part.into()));
        if under_way.len() == PARTS_AT_ONCE {
            under_way.try_next().await?;
        }
        part = next_part(&mut source).await?;
    }
    while under_way.try_next().await?.is_some() {}
    Ok(upload.complete().await.map(drop)?)
}
