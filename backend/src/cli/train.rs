//! `train`.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use clap::{Args, ValueEnum};
use itertools::Itertools;
use ndarray::{Array2, ArrayView1, ArrayView2};
use serde_json::json;
use wolfcheck_detect::{
    Detector, Featurizer, Reading,
    bundle::{Bundle, DataFile, Measurement, Provenance, Training, Weights},
    progress::Progress,
};
use wolfcheck_lab::{
    corpus::Corpus,
    dataset::{Content, Dataset, fingerprint},
    labels::{self, Classes},
    metrics::Scores,
    vanilla::{self, HeadLearner},
};
use wolfcheck_learn::{LinearHead, fit_linear_head};

use super::{Output, dataset::DatasetArgs, evaluate, lines, warn_of};
use crate::{
    settings::{Settings, positive},
    store,
};

#[derive(Clone, Copy, ValueEnum)]
enum Method {
    /// A linear head on frozen features; rewrites count as further rows
    Vanilla,
}

#[derive(Args)]
pub struct TrainArgs {
    #[arg(long, default_value = "vanilla")]
    method: Method,
    /// A file of labelled texts; may be repeated
    #[arg(long, value_name = "FILE", required = true)]
    train: Vec<PathBuf>,
    /// A file of rewrites, each with the id of its original; may be repeated
    #[arg(long, value_name = "FILE")]
    rewrites: Vec<PathBuf>,
    /// A file to measure the finished detector on, for its card; may be repeated
    #[arg(long, value_name = "FILE")]
    test: Vec<PathBuf>,
    /// The detector's id [default: the method and a digest]
    #[arg(long)]
    name: Option<String>,
    /// What the detector is for, and its limits, for its card
    #[arg(long)]
    description: Option<String>,
    /// A BERT, DistilBERT or RoBERTa encoder: its name on the hub, or a folder
    #[arg(long, default_value = "FacebookAI/roberta-base")]
    encoder: String,
    /// How many of the encoder's layers run [default: three quarters]
    #[arg(long)]
    layers: Option<usize>,
    /// The length of a window
    #[arg(long, default_value_t = 192)]
    window_tokens: usize,
    /// The most that the text after the opening window can weigh, from 0 to 1
    #[arg(long, default_value_t = 0.5)]
    later_share: f32,
    /// How many windows are read of each training text
    #[arg(long, default_value_t = 2, value_parser = positive())]
    train_windows: usize,
    /// Do not undo look-alikes and invisible characters, in training or afterwards
    #[arg(long)]
    no_repair: bool,
    /// Decides the folds of cross-validation
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// Write the detector's folder here, and not to the data folder
    #[arg(long, value_name = "DIR")]
    output_dir: Option<PathBuf>,
    #[command(flatten)]
    reading: DatasetArgs,
}

pub fn run(args: TrainArgs, settings: &Settings, output: Output) -> Result<()> {
    // Whatever can be refused is refused before the slow part.
    ensure!((0.0..=1.0).contains(&args.later_share), "--later-share is from 0 to 1");
    let open = |paths: &[PathBuf], content: Content| -> Result<Vec<Dataset>> {
        paths.iter().map(|path| args.reading.open(path, content, settings)).collect()
    };
    let (originals, rewrites) =
        (open(&args.train, Content::Labelled)?, open(&args.rewrites, Content::Rewrites)?);
    let tests = open(&args.test, Content::Labelled)?;
    let corpus = Corpus::join(&originals, &rewrites)?;
    warn_of(&corpus.warnings);
    let deceptive = labels::deceptive(&corpus.labels, &args.reading.deceptive)?;
    for test in &tests {
        evaluate::classes_of(test, &Classes { labels: &corpus.labels, deceptive: &deceptive }, &[])?;
    }
    args.prepare_destination(settings)?;

    let encoders = settings.encoders()?;
    let encoder = encoders.open_source(&args.encoder, args.layers)?;
    let reading =
        Reading { repair: !args.no_repair, window_tokens: args.window_tokens, later_share: args.later_share };
    let budget = (args.train_windows * args.window_tokens).min(settings.limits().max_tokens);
    let featurizer = Featurizer::new(encoder, reading, budget)?.cached_in(&settings.cache_dir);
    let features = features_of(
        &corpus,
        &featurizer,
        &format!("Reading the texts on {}", encoders.runtime().provider()),
    )?;

    tracing::info!("Fitting the head");
    let Method::Vanilla = args.method;
    let trained = vanilla::train(&LogisticRegression, &corpus, features.view(), args.seed)?;
    let seen = corpus.examples.iter().map(|example| fingerprint(&example.text)).sorted().dedup().collect();
    let mut results = trained
        .held_out
        .into_iter()
        .map(|(name, scores)| (format!("{name}, cross-validated"), scores))
        .collect_vec();
    let provenance = Provenance {
        id: args.name.clone(),
        description: args
            .description
            .clone()
            .unwrap_or_else(|| format!("Trained on {} texts.", corpus.examples.len())),
        labels: corpus.labels.clone(),
        deceptive,
        training: Training {
            method: "vanilla".to_owned(),
            date: jiff::Timestamp::now().to_string()[.."YYYY-MM-DD".len()].to_owned(),
            seed: args.seed,
            settings: json!({"depth": "head", "penalty": trained.penalty, "train_windows": args.train_windows}),
            data: data_files(&originals, "train").chain(data_files(&rewrites, "rewrites")).collect(),
        },
    };
    let mut bundle = Bundle::new(&featurizer, Weights { seen, ..trained.head }, provenance)?;

    let detector = Detector::open(bundle.clone(), &encoders, settings.limits().max_tokens)?
        .cached_in(&settings.cache_dir);
    for test in &tests {
        results.push((
            test.name.clone(),
            evaluate::measure(&detector, test, &[], |_, text| Ok(text.to_owned()))?.scores,
        ));
    }
    bundle.card.results = results.iter().map(|(name, scores)| measurement(name, scores)).collect();
    match &args.output_dir {
        Some(folder) => store::write_bundle(&bundle, folder)?,
        None => settings.store().save(&bundle)?,
    }

    let card = &bundle.card;
    let document = json!({"detector": card.id, "labels": card.labels, "results": card.results, "rounds": []});
    let report = results.iter().map(|(name, scores)| evaluate::describe(name, scores));
    output.print(&document, lines(report.chain([format!("Saved the detector {}", card.id)])))
}

impl TrainArgs {
    fn prepare_destination(&self, settings: &Settings) -> Result<()> {
        let Some(folder) = &self.output_dir else { return settings.store().prepare(self.name.as_deref()) };
        if let Some(name) = &self.name {
            store::ensure_valid_id(name)?;
            ensure!(!folder.join(name).exists(), "{} exists already", folder.join(name).display());
        }
        store::prepare_folder(folder)
    }
}

fn features_of(corpus: &Corpus, featurizer: &Featurizer, what: &str) -> Result<Array2<f32>> {
    let mut progress = Progress::start(what.to_owned(), corpus.examples.len() as u64);
    let mut features = Array2::zeros((corpus.examples.len(), featurizer.encoder().width()));
    for (example, mut row) in corpus.examples.iter().zip(features.rows_mut()) {
        let found = featurizer.features(&example.text, &|| true);
        row.assign(
            &found
                .with_context(|| format!("Could not read a text of {}", corpus.files[example.file]))?
                .vector,
        );
        progress.advance(1);
    }
    Ok(features)
}

fn data_files(datasets: &[Dataset], role: &str) -> impl Iterator<Item = DataFile> {
    datasets.iter().map(move |dataset| DataFile {
        file: dataset.name.clone(),
        role: role.to_owned(),
        sha256: dataset.sha256.clone(),
        rows: dataset.rows.len(),
        labels: dataset.label_counts().into_iter().filter(|(label, _)| !label.is_empty()).collect(),
    })
}

fn measurement(name: &str, scores: &Scores) -> Measurement {
    Measurement { data: name.to_owned(), rows: scores.rows, auc: scores.auc, macro_f1: scores.macro_f1 }
}

struct LogisticRegression;

impl HeadLearner for LogisticRegression {
    type Head = Weights;

    fn fit(
        &self,
        features: ArrayView2<f32>,
        classes: &[usize],
        class_count: usize,
        penalty: f64,
    ) -> Result<Weights> {
        let LinearHead { weight, bias } = fit_linear_head(features, classes, class_count, penalty)?;
        Ok(Weights { head: weight, bias, seen: Vec::new() })
    }

    fn probabilities(&self, head: &Weights, features: ArrayView1<f32>) -> Vec<f64> {
        head.probabilities(features)
    }
}
