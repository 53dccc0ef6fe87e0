//! A training run, from its data to its detector.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use tempfile::TempDir;
use wolfcheck_datasets::{
    Dataset,
    corpus::Corpus,
    labels::{self, Classes},
};
use wolfcheck_detectors::{
    Cuts, Featurizer, ReadingOptions,
    bundle::{Bundle, DataFile},
    scope::{DomainLimits, Scope},
};
use wolfcheck_llm::CachedLlm;
use wolfcheck_models::{Pooling, encoder::Encoders};
use wolfcheck_shared::{
    recipe::{HeadKind, Preset, Recipe},
    training::Round,
    verdict::Calibration,
};

use crate::{
    Accelerator, CheckpointStore, Engine, HeadOptions, Pace, Start, Watcher,
    card::{self, describe},
    linear::LinearHeads,
    methods::{self, Method},
    model::{TrainableModel, classifier::Classifier},
    progress::Progress,
    rounds::Checkpoints,
};

/// Goes on from the last checkpoint. An unfinished round is run again, on its stored LLM replies.
pub fn train(method: &Method, run: Run) -> Result<Trained> {
    // The data.
    ensure!(run.recipe.from.is_none() || run.start.is_some(), "The detector to start from was not opened");
    let recipe = run.start.as_ref().map_or_else(|| run.recipe.clone(), |start| start.recipe(run.recipe));
    let recipe = &methods::complete(&recipe, Preset::default())?;
    let mut configured = method.configure(recipe)?;
    let run = configured.prepare(Run { recipe, ..run })?;

    // The starting point: a pretrained encoder or a detector, and any rounds that an earlier attempt finished.
    let history =
        run.services.map_or(Ok(Vec::new()), |services| Checkpoints(services.checkpoints).history())?;
    let progress = Progress::new(&run, &*configured, history.len())?;
    progress.report("Loading the encoder", 0, 1)?;
    let start = StartingPoint { featurizer: run.featurizer()?, history };

    // The method's rounds.
    let (model, mut record) = configured.fit(&run, start, &progress)?;

    // Calibration and screens, from rows that were held out or cross-validated.
    let servable = match model {
        FittedModel::LinearHeads(heads) => heads.calibrate()?,
        FittedModel::Network(network) => network.finish(&mut record)?,
    };

    let bundle = card::bundle(&method.info, &run, &servable, &record)?;
    Ok(Trained { bundle, rounds: record.rounds, _encoder_files: servable.encoder_files })
}

pub struct Run<'a> {
    pub recipe: &'a Recipe,
    pub head_options: HeadOptions,
    /// From [`Data::join_for`] with this start.
    pub data: Data,
    /// The detector that the recipe's `from` names.
    pub start: Option<Start>,
    pub name: Option<String>,
    pub description: Option<String>,
    pub encoders: &'a Encoders,
    pub cache_dir: &'a Path,
    pub engine: &'a dyn Engine,
    pub accelerator: Accelerator,
    pub watcher: Watcher<'a>,
    /// A method without rounds needs none.
    pub services: Option<RoundServices<'a>>,
}

#[derive(Clone, Copy)]
pub struct RoundServices<'a> {
    pub llm: &'a CachedLlm<'a>,
    pub pace: Pace,
    pub checkpoints: &'a dyn CheckpointStore,
}

pub struct Data {
    pub corpus: Corpus,
    pub deceptive: Vec<String>,
    pub files: Vec<DataFile>,
}

pub struct StartingPoint {
    pub featurizer: Featurizer,
    pub history: Vec<Round>,
}

pub enum FittedModel<'a> {
    LinearHeads(Box<LinearHeads<'a>>),
    Network(Box<TrainableModel<'a>>),
}

/// A fitted model in the form that ONNX Runtime serves.
pub struct ServableModel {
    pub classifier: Classifier,
    /// Of a fine-tuned encoder.
    pub encoder_files: Option<TempDir>,
    pub calibration: Option<Calibration>,
    pub scope: Scope,
    pub domains: Vec<DomainLimits>,
}

pub struct Trained {
    pub bundle: Bundle,
    /// From the warm start on. Empty for a method without rounds.
    pub rounds: Vec<Round>,
    /// Kept until the bundle is saved.
    _encoder_files: Option<TempDir>,
}

impl Run<'_> {
    fn featurizer(&self) -> Result<Featurizer> {
        let of_start = self.start.as_ref().map(|start| start.featurizer(self.encoders, self.recipe));
        if let Some(featurizer) = of_start.transpose()?.flatten() {
            return Ok(featurizer.cached_in(self.cache_dir));
        }
        let Recipe { repair, window_tokens, later_share, head, .. } = *self.recipe;
        let pooling = if head == HeadKind::FirstToken { Pooling::FirstToken } else { Pooling::Mean };
        let encoder = self.encoders.open_source(&self.recipe.encoder, self.recipe.layers)?;
        // A text that is cut off after one window should fill it.
        let cuts = if later_share > 0.0 { Cuts::Sentences } else { Cuts::Tokens };
        let reading = ReadingOptions {
            repair,
            window_tokens,
            later_share,
            pooling,
            cuts,
            neutralise: repair,
            verbatim: false,
        };
        Ok(Featurizer::new(encoder, reading, self.recipe.train_tokens())?.cached_in(self.cache_dir))
    }
}

impl Data {
    pub fn join(originals: &[Dataset], rewrites: &[Dataset], named_deceptive: &[String]) -> Result<Self> {
        Self::join_for(None, originals, rewrites, named_deceptive)
    }

    /// With a start, the rows take its labels, and need not have them all.
    pub fn join_for(
        start: Option<&Start>,
        originals: &[Dataset],
        rewrites: &[Dataset],
        named_deceptive: &[String],
    ) -> Result<Self> {
        let (corpus, deceptive) = match start {
            Some(start) => {
                let corpus = relabelled(Corpus::join_any(originals, rewrites)?, start, named_deceptive)?;
                (corpus, start.card().deceptive.clone())
            }
            None => {
                let corpus = Corpus::join(originals, rewrites)?;
                let deceptive = labels::deceptive(&corpus.labels, named_deceptive)?;
                ensure_an_honest_label(&corpus.labels, &deceptive)?;
                (corpus, deceptive)
            }
        };
        let originals = originals.iter().map(|file| describe(file, "train"));
        let files = originals.chain(rewrites.iter().map(|file| describe(file, "rewrites"))).collect();
        Ok(Self { deceptive, files, corpus })
    }

    pub(crate) fn texts(&self, rows: &[usize]) -> Vec<&str> {
        rows.iter().map(|&row| self.corpus.examples[row].text.as_str()).collect()
    }
}

/// A detector whose labels all mean deceptive would call every text so.
pub fn ensure_an_honest_label(labels: &[String], deceptive: &[String]) -> Result<()> {
    ensure!(
        labels.iter().any(|label| !deceptive.contains(label)),
        "Not every label can mean deceptive. Leave at least one for honest texts"
    );
    Ok(())
}

fn relabelled(mut corpus: Corpus, start: &Start, named_deceptive: &[String]) -> Result<Corpus> {
    let card = start.card();
    // Corrections may have no row of the label that is named.
    let is_known =
        named_deceptive == card.deceptive && corpus.labels.iter().all(|label| card.labels.contains(label));
    let classes = Classes { labels: &card.labels, deceptive: &card.deceptive }
        .matching(&corpus.labels, if is_known { &[] } else { named_deceptive })
        .with_context(|| format!("Could not start from {}", card.id))?;
    corpus.examples.iter_mut().for_each(|example| example.class = classes[example.class]);
    corpus.labels.clone_from(&card.labels);
    Ok(corpus)
}
