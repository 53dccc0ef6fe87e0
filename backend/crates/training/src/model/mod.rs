//! The detector in training. It is fed through the same text preparation that serves it.

pub mod classifier;
pub mod epoch;
mod finish;
pub mod head;
mod network;
mod probe;

use anyhow::Result;
use ndarray::{Array1, Array2};
use wolfcheck_detectors::Featurizer;
use wolfcheck_metrics::{Prediction, Scores};

pub use self::network::{PARITY_TEXTS, ensure_parity, read_encoder};
use self::{classifier::Classifier, network::Network, probe::LinearProbe};
use crate::{
    Run,
    progress::Progress,
    rounds::{Rewrite, TrainingExample},
};

pub struct TrainableModel<'a> {
    run: &'a Run<'a>,
    progress: &'a Progress<'a>,
    learner: Learner<'a>,
}

enum Learner<'a> {
    /// One linear layer on frozen features, which has one best fit and needs no epochs.
    Probe(Box<LinearProbe<'a>>),
    Network(Box<Network<'a>>),
}

impl<'a> TrainableModel<'a> {
    /// `rows` are the corpus's originals that it will train on.
    pub fn new(run: &'a Run, featurizer: Featurizer, rows: &[usize], progress: &'a Progress) -> Result<Self> {
        let start = Classifier::starting(run, featurizer)?;
        let learner = if run.recipe.is_linear_probe() {
            Learner::Probe(Box::new(LinearProbe::new(run, start, rows, progress)?))
        } else {
            Learner::Network(Box::new(Network::new(run, start, rows, progress)?))
        };
        Ok(Self { run, progress, learner })
    }

    /// Gives the mean loss, as the next two do.
    pub fn warm_start(&mut self, examples: &[TrainingExample]) -> Result<f64> {
        match &mut self.learner {
            Learner::Probe(probe) => probe.fit("Fitting the head", examples),
            Learner::Network(network) => network.warm_start(examples),
        }
    }

    /// A linear probe is fitted anew, to these examples alone.
    pub fn train_epoch(&mut self, stage: &str, examples: &[TrainingExample], seed: u64) -> Result<f64> {
        match &mut self.learner {
            Learner::Probe(probe) => probe.fit(stage, examples),
            Learner::Network(network) => network.train_epoch(stage, examples, seed),
        }
    }

    /// A linear probe's last fit, which cross-validation then calibrates.
    pub fn refit(&mut self, examples: &[TrainingExample]) -> Result<f64> {
        self.train_epoch("Fitting the head to all rows", examples, self.run.recipe.seed)
    }

    pub fn checkpoint(&self) -> Result<Vec<u8>> {
        match &self.learner {
            Learner::Probe(probe) => probe.checkpoint(),
            Learner::Network(network) => network.trainer.checkpoint(),
        }
    }

    pub fn restore(&mut self, checkpoint: &[u8]) -> Result<()> {
        match &mut self.learner {
            Learner::Probe(probe) => probe.restore(checkpoint),
            Learner::Network(network) => network.trainer.restore(checkpoint),
        }
    }

    pub fn probabilities(&self, text: &str) -> Result<Vec<f64>> {
        match &self.learner {
            Learner::Probe(probe) => probe.probabilities(text),
            Learner::Network(network) => network.probabilities(text),
        }
    }

    pub fn predictions(&self, texts: &[Rewrite]) -> Result<Vec<Prediction>> {
        if let Learner::Probe(probe) = &self.learner {
            probe.read_ahead(texts.iter().map(|each| each.text.as_str()))?;
        }
        let examples = &self.run.data.corpus.examples;
        let predict = |each: &Rewrite| {
            Ok(Prediction { class: examples[each.row].class, probabilities: self.probabilities(&each.text)? })
        };
        texts.iter().map(predict).collect()
    }

    pub fn auc(&self, texts: &[Rewrite]) -> Result<Option<f64>> {
        Ok(Scores::of(&self.predictions(texts)?).auc)
    }

    /// A row for each text, from the encoder as it was before training.
    pub fn embed(&self, texts: &[&str]) -> Result<Array2<f32>> {
        match &self.learner {
            Learner::Probe(probe) => probe.embed(texts),
            Learner::Network(network) => features_of(&network.start.featurizer, texts, None),
        }
    }
}

/// Each of `rows` has `width` values.
pub fn matrix(width: usize, rows: impl IntoIterator<Item = Array1<f32>>) -> Result<Array2<f32>> {
    let values: Vec<f32> = rows.into_iter().flatten().collect();
    Ok(Array2::from_shape_vec((values.len() / width, width), values)?)
}

/// What ENDEF's second branch reads, if the examples have entities.
fn entity_texts(examples: &[TrainingExample]) -> Vec<&str> {
    let names = examples.iter().filter_map(|example| example.entities.as_deref());
    names.map(|names| if names.is_empty() { "-" } else { names }).collect()
}

/// A row for each text.
pub fn features_of(
    featurizer: &Featurizer,
    texts: &[&str],
    progress: Option<&Progress>,
) -> Result<Array2<f32>> {
    Ok(features_and_tokens_of(featurizer, texts, progress)?.0)
}

pub fn features_and_tokens_of(
    featurizer: &Featurizer,
    texts: &[&str],
    progress: Option<&Progress>,
) -> Result<(Array2<f32>, Vec<Vec<u32>>)> {
    let (mut vectors, mut tokens) = (Array2::zeros((texts.len(), featurizer.encoder().width())), Vec::new());
    let report =
        |done| progress.map_or(Ok(()), |progress| progress.report("Reading the texts", done, texts.len()));
    featurizer.features_of_each(texts, report, |features| {
        vectors.row_mut(tokens.len()).assign(&features.vector);
        tokens.push(features.prepared.tokens);
    })?;
    Ok((vectors, tokens))
}
