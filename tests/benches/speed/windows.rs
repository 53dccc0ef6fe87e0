//! How many of a long article's windows an added word changes. The encoder's cache answers for the others.

use std::{env, fs, path::PathBuf};

use serde_json::{Value, json};
use wolfcheck_detectors::Featurizer;
use wolfcheck_hub::Hub;
use wolfcheck_models::{Runtime, encoder::Encoders};
use wolfcheck_shared::{
    api::{STARTER_HARDENED, STARTER_PLAIN},
    limits::Limits,
};

use crate::{
    articles::{USUAL_WORDS, article},
    table::{Table, Target::*},
};

const ARTICLES: usize = 5;
/// A word is added in front of every so-many-th.
const STRIDE: usize = 50;

pub fn added_word(table: &mut Table) {
    let [cache, library] =
        ["WOLFCHECK_CACHE_DIR", "WOLFCHECK_ONNXRUNTIME"].map(|name| PathBuf::from(env::var(name).unwrap()));
    let encoders = Encoders::new(Runtime::load(&library).unwrap(), Hub::new(None, &cache), &cache);
    // The plain starter learned from windows of a fixed length, which all shift.
    for (starter, target) in [(STARTER_HARDENED, AtMost(20.0)), (STARTER_PLAIN, Unset)] {
        let featurizer = featurizer_of(starter, &encoders);
        let (mut changed, mut all) = (0, 0);
        for text in (0..ARTICLES).map(|number| article(number, 4 * USUAL_WORDS)) {
            let before = windows_of(&featurizer, &text);
            for (at, _) in text.match_indices(' ').step_by(STRIDE) {
                let after = windows_of(&featurizer, &[&text[..at], " also", &text[at..]].concat());
                changed += after.iter().filter(|window| !before.contains(window)).count();
                all += after.len();
            }
        }
        let work = format!("Windows of 2,000 words that run again after a word is added, with {starter}");
        table.row(&work, 100.0 * changed as f64 / all as f64, "%", target);
    }
}

fn featurizer_of(starter: &str, encoders: &Encoders) -> Featurizer {
    let card = format!("{}/../backend/starters/{starter}/card.json", env!("CARGO_MANIFEST_DIR"));
    let mut card: Value = serde_json::from_slice(&fs::read(card).unwrap()).unwrap();
    // The plain starter's card names no pooling, which plays no part here.
    card["components"]["reading"]["pooling"] = json!("mean");
    let [encoder, reading] = ["encoder", "reading"].map(|part| card["components"][part].take());
    let encoder = encoders.open(&serde_json::from_value(encoder).unwrap(), None).unwrap();
    Featurizer::new(encoder, serde_json::from_value(reading).unwrap(), Limits::DEFAULT.max_tokens).unwrap()
}

fn windows_of(featurizer: &Featurizer, text: &str) -> Vec<Vec<u32>> {
    let prepared = featurizer.prepare(text).unwrap();
    prepared.windows.iter().map(|window| prepared.tokens[window.tokens.clone()].to_vec()).collect()
}
