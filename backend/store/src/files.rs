//! Files, each of which appears whole or not at all.

use anyhow::Result;
use object_store::{Error, ObjectStoreExt, PutPayload, path::Path};

use crate::Store;

impl Store {
    pub async fn put_file(&self, key: &str, bytes: impl Into<PutPayload>) -> Result<()> {
        Ok(self.files.put(&Path::from(key), bytes.into()).await.map(drop)?)
    }

    pub async fn file(&self, key: &str) -> Result<Option<Vec<u8>>> {
        match self.files.get(&Path::from(key)).await {
            Err(Error::NotFound { .. }) => Ok(None),
            found => Ok(Some(found?.bytes().await?.into())),
        }
    }

    /// Deletes the files in `folder` but those with a name in `kept`.
    pub async fn prune_files(&self, folder: &str, kept: &[String]) -> Result<()> {
        for file in self.files.list_with_delimiter(Some(&Path::from(folder))).await?.objects {
            if !kept.iter().any(|name| file.location.filename() == Some(name)) {
                self.files.delete(&file.location).await?;
            }
        }
        Ok(())
    }
}
