//! Whether the starters give the same verdicts as they are served and in fp32.
//!
//! All rows take hours on two cores. `BENCH_WORDS` limits the words of each file, and features are cached.

use std::{
    env, fs,
    path::{Path, PathBuf},
};

use itertools::Itertools;
use serde_json::Value;
use tokio_util::sync::CancellationToken;
use wolfcheck_detectors::{Detector, bundle::Bundle};
use wolfcheck_hub::Hub;
use wolfcheck_models::{Runtime, encoder::Encoders};
use wolfcheck_shared::{
    api::{STARTER_HARDENED, STARTER_PLAIN},
    limits::Limits,
    verdict::Verdict,
};

pub const MOST_MOVE: f64 = 0.05;
const TEST_SETS: [&str; 17] = [
    "politifact/test",
    "politifact/test.attack-a",
    "politifact/test.attack-b",
    "politifact/test.attack-c",
    "politifact/test.attack-d",
    "gossipcop/test",
    "gossipcop/attacked-a",
    "gossipcop/attacked-b",
    "gossipcop/attacked-c",
    "gossipcop/attacked-d",
    "recovery/test",
    "recent-news/test",
    "invented/test",
    "constraint/test",
    "mediaeval/test",
    "three-way/test",
    "four-way/test",
];

pub struct Fidelity {
    /// The starter, its precision, and how many of the texts it read.
    pub name: String,
    /// In the likeliest label, its strength, or the reason for doubt.
    pub differing: usize,
    pub largest_move: f64,
    /// The share of the texts.
    pub read_again: f64,
}

pub fn of_starters(data: &Path) -> [Fidelity; 2] {
    let path = |variable| PathBuf::from(env::var_os(variable).expect("./run sets this"));
    let (cache, runtime) =
        (path("WOLFCHECK_CACHE_DIR"), Runtime::load(&path("WOLFCHECK_ONNXRUNTIME")).unwrap());
    let encoders = Encoders::new(runtime, Hub::new(None, &cache), &cache);
    let most =
        env::var("BENCH_WORDS").map_or(usize::MAX, |words| words.parse().expect("BENCH_WORDS is a number"));
    let files = TEST_SETS.map(|name| fs::read_to_string(data.join(format!("{name}.jsonl"))).unwrap());
    let total: usize = files.iter().map(|file| file.lines().count()).sum();
    let texts = files.iter().flat_map(|file| sample(file, most)).collect_vec();

    [STARTER_HARDENED, STARTER_PLAIN].map(|starter| {
        let bundle =
            Bundle::read(&Path::new(env!("CARGO_MANIFEST_DIR")).join("../backend/starters").join(starter));
        let (bundle, cancel) = (bundle.unwrap(), CancellationToken::new());
        let [served, exact] = [Detector::open_quickest, Detector::open].map(|open| {
            open(bundle.clone(), &encoders, Limits::DEFAULT.max_tokens).unwrap().cached_in(&cache)
        });
        let precision = served.encoder().unwrap().precision();
        let name = format!("{starter} in {precision}, on {} of {total} test texts", texts.len());
        let mut found = Fidelity { name, differing: 0, largest_move: 0.0, read_again: 0.0 };
        for text in &texts {
            let (verdict, rounding) = served.predict_with_rounding(text, &cancel).unwrap();
            let reference = exact.predict(text, &cancel).unwrap();
            let answer =
                |verdict: &Verdict| (verdict.band.label.clone(), verdict.band.strength, verdict.doubt());
            found.differing += usize::from(answer(&verdict) != answer(&reference));
            let moved = (verdict.probabilities["fake"] - reference.probabilities["fake"]).abs();
            found.largest_move = found.largest_move.max(moved);
            found.read_again += f64::from(rounding.windows_read_again > 0) / texts.len() as f64;
        }
        found
    })
}

/// Spread over the file. A larger sample holds every smaller one, and so finds its features in the cache.
fn sample(file: &str, most_words: usize) -> impl Iterator<Item = String> {
    let (rows, mut words) = (file.lines().enumerate().sorted_by_key(|(place, _)| place.reverse_bits()), 0);
    rows.map(|(_, line)| serde_json::from_str::<Value>(line).unwrap()["text"].as_str().unwrap().to_owned())
        .take_while_inclusive(move |text| {
            words += text.split_whitespace().count();
            words < most_words
        })
}
