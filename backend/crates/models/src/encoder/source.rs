//! Finds an encoder's files in a folder, in the cache or on the hub.

use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
    sync::atomic::Ordering::Relaxed,
};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use wolfcheck_hub::{ModelFolder, digest};

use super::{Encoders, FILES, TOKENIZER, architecture::Architecture, word_pieces};

/// Says exactly which encoder a detector was trained on.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct EncoderId {
    /// A repository on the hub, or the absolute path of a folder. For a fine-tuned encoder, what it started from.
    pub source: String,
    /// The repository's commit, where it is known.
    pub revision: Option<String>,
    /// The SHA-256 of each file.
    pub sha256: BTreeMap<String, String>,
    /// How many layers run.
    pub layers: usize,
}

impl Encoders {
    /// From now on, a name that could be on the hub is never a folder. For a process that opens what others name.
    pub fn ignore_working_folder(&self) {
        self.ignores_working_folder.store(true, Relaxed);
    }

    pub fn is_folder(&self, source: &str) -> bool {
        let is_on_hub =
            self.ignores_working_folder.load(Relaxed) && wolfcheck_hub::is_repository_name(source);
        !is_on_hub && Path::new(source).is_dir()
    }

    /// Identifies an encoder that is used for the first time. By default three quarters of its layers run:
    /// the last ones have specialised in the task of pretraining.
    pub fn identify(&self, source: &str, layers: Option<usize>) -> Result<EncoderId> {
        let (source, folder, revision) = if self.is_folder(source) {
            let folder = fs::canonicalize(source)?;
            (folder.to_string_lossy().into_owned(), folder, None)
        } else {
            let folder = self.download(source, &FILES, None)?;
            (source.to_owned(), folder.path, folder.revision)
        };
        let digests = FILES.into_iter().map(|name| Ok((name.to_owned(), digest_in(&folder, name)?)));
        let sha256 = digests.collect::<Result<_>>()?;
        let available = Architecture::read(&folder)?.layers;
        let layers = layers.unwrap_or((available * 3).div_ceil(4));
        ensure!((1..=available).contains(&layers), "{source} has layers 1 to {available}, not {layers}");
        Ok(EncoderId { source, revision, sha256, layers })
    }

    /// A folder that holds exactly the files of `id`. A detector that brings its `own` needs no other.
    pub fn files_of(&self, id: &EncoderId, own: Option<&Path>) -> Result<PathBuf> {
        let Some(folder) = own.or(Some(Path::new(&id.source)).filter(|path| path.is_absolute())) else {
            return Ok(self.download(&id.source, &FILES, Some(id))?.path);
        };
        for name in FILES {
            let is_same = id.sha256.get(name) == Some(&digest_in(folder, name)?);
            ensure!(is_same, "{name} in {} has changed since the detector was trained", folder.display());
        }
        Ok(folder.to_owned())
    }

    /// The folder itself, or the one into which these files of a repository on the hub are downloaded.
    pub(crate) fn folder_of(&self, source: &str, files: &[&str]) -> Result<PathBuf> {
        Ok(if self.is_folder(source) { source.into() } else { self.download(source, files, None)?.path })
    }

    fn download<'a>(
        &'a self,
        repository: &'a str,
        names: &[&str],
        pinned: Option<&EncoderId>,
    ) -> Result<ModelFolder<'a>> {
        ensure!(
            wolfcheck_hub::is_repository_name(repository),
            "{repository} is neither a folder nor a name on the hub, such as FacebookAI/roberta-base"
        );
        let mut folder = ModelFolder::lock(&self.hub, &self.cache_dir.join("encoders"), repository)?;
        if let Some(id) = pinned {
            folder.revision.clone_from(&id.revision);
        }
        for &name in names {
            let sha256 =
                pinned.map(|id| id.sha256.get(name).context("The card lacks a digest")).transpose()?;
            let provided = folder.provide(name, sha256.map(String::as_str)).or_else(|error| match name {
                TOKENIZER => word_pieces::provide_tokenizer(&mut folder, sha256).or(Err(error)),
                _ => Err(error),
            });
            provided.with_context(|| {
                let (names, url, path) = (names.join(", "), folder.url(), folder.path.display());
                format!(
                    "Could not download {name} of {repository}. Without a network, get {names} from {url} on another \
                     machine and put them in {path}"
                )
            })?;
        }
        Ok(folder)
    }
}

fn digest_in(folder: &Path, name: &str) -> Result<String> {
    digest::sha256_of_file(&folder.join(name)).with_context(|| {
        let (folder, files) = (folder.display(), FILES.join(", "));
        format!("Could not read {name} in {folder}. An encoder's folder holds {files}")
    })
}
