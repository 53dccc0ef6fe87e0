//! Plain training, in which rewrites count as further rows.

use anyhow::Result;
use itertools::Itertools;
use serde_json::json;
use wolfcheck_lab::{
    adstyle::{Observer, Student},
    vanilla,
};
use wolfcheck_shared::{
    recipe::{Depth, HeadKind},
    training::Event,
};

use crate::{
    Method, Run, Trained, Watcher,
    heads::LogisticRegression,
    measurement,
    student::{Network, features_of},
};

struct Stages<'a>(Watcher<'a>);

impl Observer for Stages<'_> {
    fn progress(&self, stage: &str, done: usize, total: usize) -> Result<()> {
        self.event(Event::Progress {
            stage: stage.to_owned(),
            done,
            total,
            seconds_left: None,
            tokens_spent: 0,
        })
    }

    fn event(&self, event: Event) -> Result<()> {
        self.0(event)
    }
}

pub fn vanilla(mut run: Run) -> Result<Trained> {
    run.data.corpus = run.data.corpus.without_attacks();
    let (recipe, corpus, stages) = (run.recipe, &run.data.corpus, Stages(run.watcher));
    let method = |settings| Method {
        name: "vanilla",
        settings,
        prompts: Vec::new(),
        seen: (0..corpus.examples.len()).collect(),
    };
    if (recipe.depth, recipe.head) != (Depth::Head, HeadKind::Linear) {
        let mut network = Network::new(&run, &stages)?;
        let loss = network.warm_start(
            &corpus.examples.iter().map(|example| (example.text.as_str(), example.class)).collect_vec(),
        )?;
        let settings = json!({
            "depth": recipe.depth, "epochs": recipe.warm_epochs, "learning_rate": recipe.learning_rate(), "batch_size": recipe.batch_size,
            "accumulation": recipe.accumulation, "train_windows": recipe.train_windows, "last_loss": loss,
        });
        return network.finish(method(settings), Vec::new());
    }

    // A linear head on frozen features has one best fit, which is found directly.
    let featurizer = run.featurizer()?;
    let texts = corpus.examples.iter().map(|example| example.text.as_str()).collect_vec();
    let features =
        features_of(&featurizer, &texts, |done| stages.progress("Reading the texts", done, texts.len()))?;
    stages.progress("Fitting the head", 0, 1)?;
    let trained = vanilla::train(&LogisticRegression, corpus, features.view(), recipe.seed)?;
    let settings =
        json!({"depth": recipe.depth, "penalty": trained.penalty, "train_windows": recipe.train_windows});
    let mut bundle = run.bundle(&featurizer, trained.head, method(settings))?;
    bundle.card.results = trained
        .held_out
        .iter()
        .map(|(name, scores)| measurement(format!("{name}, cross-validated"), scores))
        .collect();
    Ok(Trained { bundle, rounds: Vec::new(), _scratch: None })
}
