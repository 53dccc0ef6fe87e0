//! The features that a head trains on, against serving the same texts.

use serde_json::json;
use wolfcheck::{App, Program, cli::Cli};
use wolfcheck_detectors::Featurizer;
use wolfcheck_shared::api::STARTER_PLAIN;
use wolfcheck_tests::Sandbox;

use crate::{
    articles::{USUAL_WORDS, article},
    table::{Table, Target::*, median, seconds_of},
};

const TURNS: usize = 7;
/// Where windows run alone. Otherwise a turn is a whole request of 64.
const ARTICLES_A_TURN: usize = 6;

pub fn against_serving(table: &mut Table) {
    let config = Cli::from_arguments(["wolfcheck", "doctor"].map(Into::into)).unwrap().config;
    let (app, sandbox) = (App::new(config, Program { binary: None, engines: None }), Sandbox::default());
    let starter = app.detector_store().unwrap().load(STARTER_PLAIN).unwrap();
    let (id, reading, _) = starter.head().unwrap().unwrap();
    let encoder = app.encoders().unwrap().open(id, None).unwrap();
    let count = encoder.texts_at_once().clamp(ARTICLES_A_TURN, app.config.max_batch);
    // As in training, which writes each window's vector to its cache.
    let featurizer =
        Featurizer::new(encoder, reading, app.config.max_tokens).unwrap().cached_in(&sandbox.path(""));
    let servers =
        ["fp32", "auto"].map(|each| Sandbox::default().with("WOLFCHECK_PRECISION", each).spawn_server());

    let turn = |turn: usize| {
        let texts = Vec::from_iter((0..count).map(|place| article(turn * count + place, USUAL_WORDS)));
        let borrowed = Vec::from_iter(texts.iter().map(String::as_str));
        let training = seconds_of(|| featurizer.features_of_each(&borrowed, |_| Ok(()), drop).unwrap());
        let request = json!({"texts": texts, "detector": STARTER_PLAIN});
        let [exact, rounded] = servers
            .each_ref()
            .map(|server| seconds_of(|| server.post("/api/v1/check/batch", request.clone())));
        [count as f64 / training, exact / training, rounded / training]
    };
    let turns = Vec::from_iter((0..TURNS).map(turn));
    let [rate, exact, rounded] = [0, 1, 2].map(|column| median(turns.iter().map(|turn| turn[column])));
    table.row("Features for training a head: articles a second, in fp32", rate, "", Unset);
    table.row("Against serving the same texts in fp32", exact, "×", AtLeast(1.0));
    table.row("Against serving them in the default precision", rounded, "×", Unset);
}
