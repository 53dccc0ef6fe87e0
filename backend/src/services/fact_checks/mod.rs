//! The archive of fact-checks. The database holds it, and each machine derives an index from that.

pub mod feed;
pub mod import;
mod reader;

use std::{collections::VecDeque, iter};

use anyhow::{Context, Result};
use itertools::Itertools;
use once_cell::sync::OnceCell;
use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;
use wolfcheck_evidence::{
    index::Index,
    matching::{Models, find_matches},
};
use wolfcheck_shared::{
    evidence::{ArchiveStatus, Claims, FactCheck, FactCheckSource, Loading, Match, Matches},
    limits::Limits,
};
use wolfcheck_store::{Refusal, Store};

pub use self::reader::serve_parent;
use crate::{App, runtime::block_on};

const LONGEST_QUERY: usize = 500;

/// This process's view of the archive.
#[derive(Default)]
pub struct Archive {
    index: OnceCell<Index>,
    models: OnceCell<Models>,
    /// Held while the index is compared with the database and rebuilt.
    indexing: Mutex<()>,
    /// The feed and the vectors load side by side, so each has its own.
    feed: Activity,
    vectors: Activity,
    credits: Mutex<Vec<String>>,
}

#[derive(Default)]
struct Activity {
    loading: Mutex<Option<Loading>>,
    problem: Mutex<Option<String>>,
}

/// Hears a stage, how much of it is done, and of how much.
pub type OnProgress<'a> = &'a dyn Fn(&str, u64, Option<u64>);

impl Activity {
    /// Shows the work's progress while it runs, and `problem` after it has failed.
    fn track(&self, problem: &str, work: impl FnOnce(OnProgress) -> Result<()>) -> Result<()> {
        let outcome = work(&|stage, done, total| {
            *self.loading.lock() = Some(Loading { stage: stage.to_owned(), done, total });
        });
        *self.loading.lock() = None;
        // Visitors see this, so the cause goes to the log alone.
        *self.problem.lock() = outcome.is_err().then(|| problem.to_owned());
        outcome
    }
}

fn index(app: &App) -> Result<&Index> {
    app.archive.index.get_or_try_init(|| Index::open(&app.config.data_dir.join("fact-check-index")))
}

fn models(app: &App) -> Result<&Models> {
    app.archive.models.get_or_try_init(|| {
        Models::open(app.encoders()?, &app.config.fact_check_encoder, &app.config.fact_check_reranker)
    })
}

/// Brings the index up to date with the database, so that every row can be matched by its words.
pub fn update_index(app: &App) -> Result<()> {
    let (store, index, _one_at_a_time) = (app.store()?, index(app)?, app.archive.indexing.lock());
    let revision = block_on(store.archive_revision())?;
    if index.revision()?.as_ref() != Some(&revision) {
        index.replace(&revision, all_rows(store)).context("Could not index the fact-checks")?;
    }
    let sources = block_on(store.fact_check_sources())?;
    *app.archive.credits.lock() = sources.iter().filter_map(feed::credit).dedup().collect();
    Ok(())
}

fn all_rows(store: &Store) -> impl Iterator<Item = Result<FactCheck>> {
    let (mut page, mut last_id) = (VecDeque::new(), String::new());
    iter::from_fn(move || {
        if page.is_empty() {
            match block_on(store.fact_checks_after(&last_id)) {
                Ok(rows) => page = rows.into(),
                Err(error) => return Some(Err(error)),
            }
        }
        page.pop_front().inspect(|row: &FactCheck| last_id.clone_from(&row.id)).map(Ok)
    })
}

/// Embeds the rows that have no vector yet, so that they can be matched by meaning too.
pub fn embed_missing(app: &App, progress: OnProgress, cancel: &CancellationToken) -> Result<()> {
    let index = index(app)?;
    if index.status()?.fact_checks == 0 {
        return Ok(());
    }
    if app.archive.models.get().is_none() {
        progress("Loading the models that match by meaning", 0, None);
    }
    index.embed_missing(
        models(app)?,
        |done, total| progress("Embedding fact-checks", done, Some(total)),
        cancel,
    )
}

pub fn status(app: &App) -> Result<ArchiveStatus> {
    let Archive { feed, vectors, credits, .. } = &app.archive;
    // A command that only reads leaves no data folder behind.
    let indexed =
        if app.config.location().is_in_use() { index(app)?.status()? } else { ArchiveStatus::default() };
    Ok(ArchiveStatus {
        credits: credits.lock().clone(),
        loading: [feed, vectors].into_iter().find_map(|activity| activity.loading.lock().clone()),
        problem: [feed, vectors].into_iter().find_map(|activity| activity.problem.lock().clone()),
        google_host: app.google()?.map(|google| google.host()),
        ..indexed
    })
}

/// For a command, which has no background in which to prepare the archive.
pub fn prepare(app: &App) -> Result<()> {
    if app.config.location().is_in_use() {
        update_index(app)?;
    }
    if status(app)?.fact_checks > 0
        && let Err(error) = app.archive.vectors.track(feed::NO_MODELS, |_| models(app).map(drop))
    {
        tracing::warn!("Matching by words alone: {error:#}");
    }
    Ok(())
}

/// The best first.
pub fn matches_of(app: &App, text: &str, cancel: &CancellationToken) -> Result<Vec<Match>> {
    app.config.limits().admit(text)?;
    let status = status(app)?;
    if status.fact_checks == 0 {
        return Ok(Vec::new());
    }
    // Vectors show that the models are on the disk, so waiting for them takes only a moment.
    let should_wait = status.with_vectors > 0 && app.archive.vectors.problem.lock().is_none();
    let models = if should_wait { models(app).ok() } else { app.archive.models.get() };
    find_matches(index(app)?, models, text, cancel)
}

pub fn find(app: &App, text: &str, cancel: &CancellationToken) -> Result<Matches> {
    Ok(Matches { matches: matches_of(app, text, cancel)?, searched: status(app)? })
}

/// What in a text is worth verifying.
pub fn claims(app: &App, text: &str, cancel: &CancellationToken) -> Result<Claims> {
    app.config.limits().admit(text)?;
    app.claim_finder()?.find(text, cancel)
}

/// Sends the query to Google. Call it only when the user has asked for that.
pub async fn ask_google(app: &App, query: &str) -> Result<Vec<FactCheck>> {
    Limits { max_chars: LONGEST_QUERY, ..app.config.limits() }.admit(query)?;
    let no_key =
        || Refusal::Invalid("Google's Fact Check Tools need a key. Give it with --google-key.".to_owned());
    Ok(app.google()?.ok_or_else(no_key)?.search(query).await?)
}

/// Adds a fact-check, or corrects the one that has its id.
pub fn save(app: &App, fact_check: FactCheck, member: Option<&str>) -> Result<FactCheck> {
    let fact_check = wolfcheck_evidence::import::validate(fact_check).map_err(Refusal::Invalid)?;
    block_on(app.store()?.save_fact_check(&fact_check, member))?;
    update_index(app).map(|()| fact_check)
}

pub fn withdraw(app: &App, id: &str, actor: &str) -> Result<()> {
    block_on(app.store()?.withdraw_fact_check(id, actor))?;
    update_index(app)
}

pub fn remove_source(app: &App, id: &str, actor: &str) -> Result<FactCheckSource> {
    let source = block_on(app.store()?.remove_fact_check_source(id, actor))?;
    update_index(app).map(|()| source)
}
