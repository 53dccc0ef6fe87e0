//! The detectors that are open, and the word space that attacks draw on.

use std::sync::Arc;

use anyhow::{Context, Result};
use once_cell::sync::OnceCell;
use parking_lot::Mutex;
use quick_cache::{DefaultHashBuilder, Lifecycle, UnitWeighter, sync::Cache};
use tokio_util::sync::CancellationToken;
use wolfcheck_detectors::{Detector, bundle::Bundle};
use wolfcheck_models::{WordSpace, encoder::Encoders};
use wolfcheck_shared::{api::STARTER_HARDENED, attacks::Neighbours};

use super::{DetectorStore, STARTERS, UnknownDetector};

/// A fine-tuned detector holds an encoder of its own in memory.
const MOST_OPEN: usize = 6;

/// Decides the precision. Its last argument is the most tokens to read.
pub type OpenDetector = fn(Bundle, &Encoders, usize) -> Result<Detector>;

pub struct DetectorCache {
    store: Arc<DetectorStore>,
    encoders: Arc<Encoders>,
    open: OpenDetector,
    max_tokens: usize,
    live: LiveId,
    opened: Cache<String, Arc<Detector>, UnitWeighter, DefaultHashBuilder, LiveId>,
    word_space: OnceCell<WordSpace>,
    /// Held while the live detector changes, to keep the database and this cache in step.
    /// It holds why the live detector cannot be opened, if it cannot.
    pub(super) switching: Mutex<Option<super::live::Fault>>,
}

#[derive(Clone)]
struct LiveId(Arc<Mutex<String>>);

impl Lifecycle<String, Arc<Detector>> for LiveId {
    type RequestState = ();

    fn is_pinned(&self, id: &String, _: &Arc<Detector>) -> bool {
        STARTERS.contains(&id.as_str()) || *self.0.lock() == *id
    }
}

impl DetectorCache {
    pub fn new(
        store: Arc<DetectorStore>,
        encoders: Arc<Encoders>,
        open: OpenDetector,
        max_tokens: usize,
        live: String,
    ) -> Self {
        let live = LiveId(Arc::new(Mutex::new(live)));
        let opened = Cache::with(MOST_OPEN, MOST_OPEN as u64, UnitWeighter, Default::default(), live.clone());
        let (word_space, switching) = Default::default();
        Self { store, encoders, open, max_tokens, live, opened, word_space, switching }
    }

    pub fn live(&self) -> String {
        self.live.0.lock().clone()
    }

    /// Opens the detector first, so that no request waits for it or finds it broken.
    pub(super) fn set_live(&self, id: &str) -> Result<()> {
        self.get(Some(id)).map(|_| *self.live.0.lock() = id.to_owned())
    }

    /// The live one when none is named. It is opened on first use, so one that was trained since the start is found.
    pub fn get(&self, id: Option<&str>) -> Result<Arc<Detector>> {
        let id = id.map_or_else(|| self.live(), str::to_owned);
        self.opened.get_or_insert_with(&id, || {
            let detector = (self.open)(self.store.load(&id)?, &self.encoders, self.max_tokens);
            detector.map(Arc::new).with_context(|| format!("The detector {id} cannot be used"))
        })
    }

    /// Closes the detectors that another process has deleted or replaced.
    pub fn close_changed(&self) {
        let trained: Vec<_> = self.opened.iter().filter(|(id, _)| !STARTERS.contains(&id.as_str())).collect();
        for (id, detector) in trained {
            let has_changed = match self.store.card(&id) {
                Ok(card) => card.components != detector.card().components,
                Err(error) => error.is::<UnknownDetector>(),
            };
            if has_changed {
                self.opened.remove(&id);
            }
        }
    }

    /// In the starters' encoder, so that a seed gives the same swaps on every server.
    pub fn neighbours(&self, words: &[String], cancel: &CancellationToken) -> Result<Neighbours> {
        let space = self.word_space.get_or_try_init(|| {
            WordSpace::of(
                &*self.get(Some(STARTER_HARDENED))?.encoder().context("The starter has no encoder")?,
            )
        });
        space?.neighbours(words, cancel)
    }
}
