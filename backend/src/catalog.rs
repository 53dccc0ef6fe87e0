//! The detectors that are open, and the word space that attacks draw on.

use std::{collections::HashMap, sync::Arc};

use anyhow::{Context, Result};
use parking_lot::Mutex;
use wolfcheck_detect::{Detector, Provider, WordSpace, encoder::Encoders};
use wolfcheck_shared::attack::{Attack, AttackKind, Attacked, Neighbours, swappable_words};

use crate::store::{DEFAULT_DETECTOR, Store};

pub struct Catalog {
    store: Store,
    encoders: Encoders,
    max_tokens: usize,
    open: Mutex<HashMap<String, Arc<Detector>>>,
    word_space: Mutex<Option<Arc<WordSpace>>>,
}

impl Catalog {
    pub fn new(store: Store, encoders: Encoders, max_tokens: usize) -> Self {
        Self { store, encoders, max_tokens, open: Mutex::default(), word_space: Mutex::default() }
    }

    pub fn store(&self) -> &Store {
        &self.store
    }

    pub fn provider(&self) -> Provider {
        self.encoders.runtime().provider()
    }

    /// Opens the detector on first use, so one that was trained since the start is found too.
    pub fn detector(&self, id: Option<&str>) -> Result<Arc<Detector>> {
        let id = id.unwrap_or(DEFAULT_DETECTOR);
        if let Some(detector) = self.open.lock().get(id) {
            return Ok(detector.clone());
        }
        let detector = Detector::open(self.store.load(id)?, &self.encoders, self.max_tokens)
            .with_context(|| format!("The detector {id} cannot be used"))?;
        Ok(self.open.lock().entry(id.to_owned()).or_insert(Arc::new(detector)).clone())
    }

    /// In the starters' encoder, so that a seed gives the same swaps on every server.
    pub fn neighbours(&self, words: &[String], is_wanted: &dyn Fn() -> bool) -> Result<Neighbours> {
        let space = match &mut *self.word_space.lock() {
            Some(space) => space.clone(),
            empty => empty.insert(Arc::new(WordSpace::of(self.detector(None)?.encoder())?)).clone(),
        };
        space.neighbours(words, is_wanted)
    }

    pub fn attack(&self, attack: Attack, text: &str, is_wanted: &dyn Fn() -> bool) -> Result<Attacked> {
        let neighbours = match attack.kind() {
            AttackKind::WordSwap => self.neighbours(&swappable_words(text), is_wanted)?,
            _ => Neighbours::new(),
        };
        Ok(attack.apply(text, &neighbours))
    }
}
