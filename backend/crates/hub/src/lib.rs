//! Downloads from the Hugging Face hub into the cache that the hub's other clients use.

pub mod digest;
mod download;
mod folder;
pub mod lease;
pub mod progress;

use std::{
    env, fs, io,
    path::{Path, PathBuf},
};

use hf_hub::Cache;

pub use self::folder::ModelFolder;

const DEFAULT_URL: &str = "https://huggingface.co";
const DEFAULT_BRANCH: &str = "main";

pub struct Hub {
    url: String,
    token: Option<String>,
    cache: Cache,
}

impl Hub {
    /// `url` overrides `HF_ENDPOINT`. Downloads go under `cache_dir`, unless `HF_HUB_CACHE` or `HF_HOME` is set.
    pub fn new(url: Option<&str>, cache_dir: &Path) -> Self {
        Self::with_environment(url, cache_dir, |name| env::var(name).ok())
    }

    pub fn with_environment(
        url: Option<&str>,
        cache_dir: &Path,
        environment: impl Fn(&str) -> Option<String>,
    ) -> Self {
        let variable = |name| environment(name).filter(|value| !value.trim().is_empty());
        let path = |name| variable(name).map(PathBuf::from);
        // `hf auth login` stores its token here.
        let token_file = path("HF_TOKEN_PATH").or_else(|| {
            let home = path("HF_HOME").or_else(|| Some(dirs::cache_dir()?.join("huggingface")))?;
            Some(Cache::new(home.join("hub")).token_path())
        });
        let token = variable("HF_TOKEN").or_else(|| fs::read_to_string(token_file?).ok());
        let url = url.map(str::to_owned).or(variable("HF_ENDPOINT"));
        let cache = path("HF_HUB_CACHE").unwrap_or(path("HF_HOME").unwrap_or(cache_dir.into()).join("hub"));
        Self {
            url: url.as_deref().unwrap_or(DEFAULT_URL).trim_end_matches('/').to_owned(),
            token: token.map(|token| token.trim().to_owned()).filter(|token| !token.is_empty()),
            cache: Cache::new(cache),
        }
    }

    fn url_of(&self, repository: &str, revision: &str, name: &str) -> String {
        format!("{}/{repository}/resolve/{revision}/{name}", self.url)
    }
}

/// Moves a finished folder into a cache, unless another process has put the same one there meanwhile.
pub fn rename_unless_present(from: &Path, to: &Path) -> io::Result<()> {
    fs::rename(from, to).or_else(|error| if to.exists() { Ok(()) } else { Err(error) })
}

/// Whether this is `name` or `owner/name`, and so is safe in an address and as part of a path.
pub fn is_repository_name(repository: &str) -> bool {
    repository.split('/').count() <= 2 && repository.split('/').all(is_name)
}

fn is_name(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_alphanumeric())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
}
