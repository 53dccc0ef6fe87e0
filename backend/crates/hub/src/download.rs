//! Fetches one file into the hub's cache, with retries, from where an earlier attempt stopped.

use std::{
    fmt,
    fs::{self, File},
    io::{self, Read, Write},
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::{Context, Error, Result, bail, ensure};
use backon::{BlockingRetryable, ExponentialBuilder};
use hf_hub::{CacheRepo, Repo, RepoType};
use indicatif::DecimalBytes;
use reqwest::{
    Method, StatusCode, Url,
    blocking::{Client, Response},
    header::{LOCATION, RANGE},
    redirect::Policy,
};

use crate::{
    DEFAULT_BRANCH, Hub, digest, folder::replace_link, is_name, is_repository_name, progress::Progress,
};

const USER_AGENT: &str = concat!("wolfcheck/", env!("CARGO_PKG_VERSION"));
const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);
const READ_TIMEOUT: Duration = Duration::from_secs(300);
const MAX_REDIRECTS: usize = 10;
const BACKOFF: ExponentialBuilder =
    ExponentialBuilder::new().with_min_delay(Duration::from_millis(250)).with_max_times(4).with_jitter();
const GIT_BLOB_ID_LENGTH: usize = 40;

/// The hub does not say whether a file is missing or private.
#[derive(Debug)]
pub(crate) struct NotPublic(String, StatusCode);

impl fmt::Display for NotPublic {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let Self(name, status) = self;
        write!(
            formatter,
            "The hub has no public {name} under that name ({status}). A private or gated model needs HF_TOKEN"
        )
    }
}

impl Hub {
    /// Asks the hub what the file holds now, since a branch moves. Gives its place in the cache and its commit,
    /// or `None` if the hub shows no such file. One of more than `largest` bytes is not transferred.
    pub fn fetch(
        &self,
        repository: &str,
        revision: Option<&str>,
        name: &str,
        largest: u64,
    ) -> Result<Option<(PathBuf, String)>> {
        let revision = revision.unwrap_or(DEFAULT_BRANCH);
        ensure!(is_repository_name(repository), "A model's name on the hub has the form OWNER/NAME");
        ensure!(is_name(revision), "A revision is the name of a branch, a tag or a commit, with no slash");
        match self.download(repository, revision, name, None, largest) {
            Err(error) if error.is::<NotPublic>() => Ok(None),
            outcome => outcome.map(Some),
        }
    }

    fn cache_of(&self, repository: &str, revision: &str) -> CacheRepo {
        self.cache.repo(Repo::with_revision(repository.into(), RepoType::Model, revision.into()))
    }

    /// Where the cache would hold the file, and the commit that `revision` stands for.
    pub(crate) fn cached(&self, repository: &str, revision: &str, name: &str) -> Option<(PathBuf, String)> {
        let cache = is_name(revision).then(|| self.cache_of(repository, revision))?;
        let file = cache.get(name).unwrap_or_else(|| cache.pointer_path(revision).join(name));
        let commit = file.ancestors().nth(name.split('/').count())?.file_name()?.to_str()?.to_owned();
        Some((file, commit))
    }

    /// Gives the checked file and its commit.
    pub(crate) fn download(
        &self,
        repository: &str,
        revision: &str,
        name: &str,
        sha256: Option<&str>,
        largest: u64,
    ) -> Result<(PathBuf, String)> {
        let (commit, expected) = match sha256 {
            Some(sha256) => (revision.to_owned(), sha256.to_owned()),
            None => with_retries(|| self.commit_and_digest(repository, revision, name))?,
        };
        // Both become file names, and come from a server or from an imported card.
        ensure!(is_name(&commit) && is_name(&expected), "The revision or the digest of {name} is not valid");
        let cache = self.cache_of(repository, revision);
        let snapshot = cache.pointer_path(&commit);
        let blobs = snapshot.ancestors().nth(2).context("The cache has no folder")?.join("blobs");
        fs::create_dir_all(&blobs).with_context(|| format!("Could not create {}", blobs.display()))?;
        let blob = blobs.join(&expected);
        let lock = File::create(blob.with_extension("lock"))?;
        lock.lock()?;

        let digest_of =
            if expected.len() == GIT_BLOB_ID_LENGTH { digest::git_blob_id } else { digest::sha256_of_file };
        // Only the hub can say that a blob belongs under this name in a shared cache.
        if sha256.is_some() || !digest_of(&blob).is_ok_and(|found| found == expected) {
            let partial = blob.with_extension("part");
            with_retries(|| self.transfer(repository, &commit, name, &partial, largest))?;
            let found = digest_of(&partial)?;
            if found != expected {
                fs::remove_file(&partial)?;
                bail!("{name} arrived damaged: its digest is {found}, not {expected}");
            }
            fs::rename(partial, &blob)?;
        }
        // A snapshot is named after a commit, and some mirrors give none.
        if commit != DEFAULT_BRANCH {
            let up = "../".repeat(name.split('/').count() + 1);
            replace_link(&Path::new(&up).join("blobs").join(&expected), &snapshot.join(name))?;
        }
        if commit != revision {
            cache.create_ref(&commit)?;
        }
        Ok((blob, commit))
    }

    /// The digest is a SHA-256, or a git blob id for a small file.
    fn commit_and_digest(&self, repository: &str, revision: &str, name: &str) -> Result<(String, String)> {
        let response = self.send(Method::HEAD, &self.url_of(repository, revision, name), 0)?;
        let response = check_status(response, name)?;
        let header = |name: &str| response.headers().get(name)?.to_str().ok();
        let tag = header("x-linked-etag").or(header("etag")).context("The hub gave no digest")?;
        let commit = header("x-repo-commit").unwrap_or(revision);
        Ok((commit.to_owned(), tag.trim_start_matches("W/").trim_matches('"').to_owned()))
    }

    /// Appends the rest of the file to `partial`.
    fn transfer(
        &self,
        repository: &str,
        commit: &str,
        name: &str,
        partial: &Path,
        largest: u64,
    ) -> Result<()> {
        let mut file = File::options().create(true).append(true).open(partial)?;
        let url = self.url_of(repository, commit, name);
        loop {
            let offset = file.metadata()?.len();
            let response = self.send(Method::GET, &url, offset)?;
            if offset > 0 && response.status() == StatusCode::RANGE_NOT_SATISFIABLE {
                return Ok(());
            }
            let response = check_status(response, name)?;
            // A server that does not support ranges sends the whole file.
            let start = if response.status() == StatusCode::PARTIAL_CONTENT { offset } else { 0 };
            file.set_len(start)?;
            let size = start + response.content_length().unwrap_or(0);
            ensure!(size <= largest, "{name} is larger than the limit of {}", DecimalBytes(largest));
            let mut progress =
                Progress::start(format!("Downloading {name} of {repository} ({})", DecimalBytes(size)), size);
            progress.set(start);
            match copy(response.take(largest - start), &mut file, &mut progress) {
                // An attempt that made progress does not count against the retries.
                Err(error) if is_transient(&error) && file.metadata()?.len() > offset => {}
                outcome => return outcome,
            }
        }
    }

    /// Follows redirects itself, since reqwest sends the token again on a second redirect within another host.
    fn send(&self, method: Method, url: &str, offset: u64) -> Result<Response> {
        let client = Client::builder().user_agent(USER_AGENT).redirect(Policy::none());
        let client = client.connect_timeout(CONNECT_TIMEOUT).timeout(READ_TIMEOUT).build()?;
        let mut url = Url::parse(url).context("The hub's address is not valid")?;
        let hub = url.origin();
        for _ in 0..=MAX_REDIRECTS {
            let mut request = client.request(method.clone(), url.clone());
            if let Some(token) = self.token.as_ref().filter(|_| url.origin() == hub) {
                request = request.bearer_auth(token);
            }
            if offset > 0 {
                request = request.header(RANGE, format!("bytes={offset}-"));
            }
            let response = request.send()?;
            let location = response.headers().get(LOCATION).filter(|_| response.status().is_redirection());
            match location.and_then(|location| url.join(location.to_str().ok()?).ok()) {
                // HEAD asks for the digest, which is in the hub's own response and not in its storage's.
                Some(next) if method != Method::HEAD || next.origin() == hub => url = next,
                _ => return Ok(response),
            }
        }
        bail!("The hub redirected more than {MAX_REDIRECTS} times")
    }
}

fn copy(mut response: impl Read, file: &mut File, progress: &mut Progress) -> Result<()> {
    let mut buffer = vec![0; 1 << 16];
    while let count @ 1.. = response.read(&mut buffer)? {
        file.write_all(&buffer[..count])?;
        progress.advance(count as u64);
    }
    Ok(())
}

fn check_status(response: Response, name: &str) -> Result<Response> {
    match response.status() {
        status @ (StatusCode::NOT_FOUND | StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN) => {
            Err(Error::msg(NotPublic(name.to_owned(), status)))
        }
        _ => Ok(response.error_for_status()?),
    }
}

fn with_retries<T>(attempt: impl FnMut() -> Result<T>) -> Result<T> {
    let warn = |error: &Error, delay| tracing::warn!("{}. Trying again in {delay:.1?}", error.root_cause());
    attempt.retry(BACKOFF).when(is_transient).notify(warn).call()
}

/// Whether the network or a busy server caused it. A read wraps reqwest's error in an `io::Error`.
fn is_transient(error: &Error) -> bool {
    let wrapped = || error.downcast_ref::<io::Error>()?.get_ref()?.downcast_ref();
    error.downcast_ref::<reqwest::Error>().or_else(wrapped).is_some_and(|error| match error.status() {
        Some(status) => matches!(status.as_u16(), 408 | 429 | 500..),
        None => !error.is_builder(),
    })
}
