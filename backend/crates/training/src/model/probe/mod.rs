//! One linear layer on frozen features: a new head, or the change to a start's.

mod problem;

use std::{cell::RefCell, collections::HashMap, rc::Rc};

use anyhow::{Context, Result, ensure};
use itertools::Itertools;
use ndarray::{Array1, Array2, Axis, concatenate};
use safetensors::SafeTensors;
use wolfcheck_detectors::kinds::head::{Dense, FeatureStatistics, HeadWeights};
use wolfcheck_metrics::softmax;
use wolfcheck_models::tensors;

pub use self::problem::FoldLayers;
use self::problem::{FOLDS, Point, Problem};
use super::{
    classifier::{Classifier, Reading},
    entity_texts, head, matrix,
};
use crate::{
    Run, abstention,
    engine::Parameters,
    linear::{DEFAULT_PENALTY, LogisticRegression, statistics},
    progress::Progress,
    rounds::TrainingExample,
    start::kind::Kind,
};

/// Rows that a start gets right less often than this share of chance were picked for being wrong.
const LEAST_SHARE_OF_CHANCE: f64 = 0.8;
/// The penalty for picked rows, for each row and feature. However many they are, they only nudge the texts like them.
const PENALTY_FOR_PICKED: f64 = 1.0 / 3.0;
/// The least penalty on a change to every text, for each feature, times the rows. Few rows change little.
const PENALTY_FOR_EVERY_TEXT: f64 = 130.0;
/// Of the mean spread. A feature that hardly varied among a few texts may well vary among others.
const LEAST_SPREAD: f32 = 0.1;
/// ENDEF's (1 - α) / α: what the entity branch's logits count beside the text's.
const ENTITY_SHARE: f32 = 0.25;

pub struct LinearProbe<'a> {
    run: &'a Run<'a>,
    progress: &'a Progress<'a>,
    pub start: Classifier,
    readings: RefCell<HashMap<String, Rc<Reading>>>,
    /// Whether the rows can stand for their kind of text. Otherwise they are too few, or picked for being wrong.
    pub is_sample: bool,
    /// The only texts that `layer` applies to, if the rows are unlike the start's.
    pub kind: Option<Kind>,
    /// The same before the last fit's rewrites widened it.
    plain_kind: Option<Kind>,
    pub penalty: f64,
    /// That of the last fit.
    problem: Problem,
    /// Added to the start's logits.
    pub layer: Dense,
}

impl<'a> LinearProbe<'a> {
    /// The plain rows choose the penalty, so that every method gets the same.
    pub fn new(run: &'a Run, start: Classifier, rows: &[usize], progress: &'a Progress) -> Result<Self> {
        let (recipe, corpus) = (run.recipe, &run.data.corpus);
        let (labels, width) = (corpus.labels.len(), start.weights.output.weight.ncols());
        let mut probe = Self {
            run,
            progress,
            start,
            readings: RefCell::default(),
            is_sample: false,
            kind: None,
            plain_kind: None,
            penalty: DEFAULT_PENALTY,
            problem: Problem {
                agreement: recipe.agreement,
                seed: recipe.rows_seed.unwrap_or(recipe.seed),
                ..Problem::default()
            },
            layer: Dense::zeros(labels, width),
        };
        let plain =
            |&row: &usize| TrainingExample::new(row, &corpus.examples[row].text, corpus.examples[row].class);
        probe.problem.points = probe.points("Reading the texts", &rows.iter().map(plain).collect_vec())?;
        let sizes = probe.problem.points.iter().unique_by(|point| point.group).counts_by(|point| point.class);
        probe.is_sample = sizes.len() == labels && sizes.values().all(|&size| size >= FOLDS);

        let mut least = 0.0;
        if run.start.is_some() {
            least = probe.weigh_against_start(rows)?;
            probe.penalty = PENALTY_FOR_PICKED * (rows.len() * width) as f64;
        }
        if probe.is_sample {
            progress.report("Choosing penalties by cross-validation", 0, 1)?;
            probe.penalty = probe.problem.best_penalty(least)?;
        }
        Ok(probe)
    }

    /// Decides which texts the rows may change. Gives the least penalty that keeps what the start knew.
    fn weigh_against_start(&mut self, rows: &[usize]) -> Result<f64> {
        let texts = self.run.data.texts(rows);
        let by_class = self.problem.points.iter().into_group_map_by(|point| point.class);
        let recall = |points: &Vec<&Point>| {
            points.iter().filter(|point| point.prediction(&self.layer).is_right()).count() as f64
                / points.len() as f64
        };
        // By chance, the labels' recalls add up to 1.
        self.is_sample &= by_class.values().map(recall).sum::<f64>() >= LEAST_SHARE_OF_CHANCE;

        let vectors = self.embed(&texts)?;
        let token_counts: Vec<usize> =
            texts.iter().map(|text| anyhow::Ok(self.read(text)?.tokens.len())).try_collect()?;
        self.kind = self
            .start
            .weights
            .typical
            .as_ref()
            .and_then(|typical| Kind::of(typical, vectors.view(), &token_counts));
        self.plain_kind.clone_from(&self.kind);
        self.problem.units = Some(self.units(&texts)?);
        let for_every_text = PENALTY_FOR_EVERY_TEXT * self.layer.weight.ncols() as f64 / rows.len() as f64;
        Ok(if self.kind.is_some() { 0.0 } else { for_every_text })
    }

    /// The statistics of the start's texts. Where it has none, the built-in texts stand in for them.
    fn units(&self, texts: &[&str]) -> Result<FeatureStatistics> {
        let weights = &self.start.weights;
        if let (Some(typical), None) = (&weights.typical, &weights.hidden) {
            return Ok(typical.clone());
        }
        let inputs = |texts: &[&str]| {
            let vectors = self.embed(texts)?;
            matrix(self.layer.weight.ncols(), vectors.rows().into_iter().map(|row| weights.last_input(row)))
        };
        let built_in = inputs(&abstention::built_in().iter().map(|each| each.text.as_str()).collect_vec())?;
        let spread =
            statistics(concatenate(Axis(0), &[built_in.view(), inputs(texts)?.view()])?.view())?.spread;
        let least = LEAST_SPREAD * spread.mean().unwrap_or(1.0);
        Ok(FeatureStatistics {
            spread: spread.mapv(|spread| spread.max(least)),
            ..statistics(built_in.view())?
        })
    }

    /// Gives the mean loss.
    pub fn fit(&mut self, stage: &str, examples: &[TrainingExample]) -> Result<f64> {
        self.problem.points = self.points(stage, examples)?;
        self.kind.clone_from(&self.plain_kind);
        let corpus = &self.run.data.corpus;
        let rewritten = examples.iter().filter(|example| example.text != corpus.examples[example.row].text);
        let views = examples.iter().flat_map(|example| &example.views).map(|view| &view.text);
        for text in views.chain(rewritten.map(|example| &example.text)) {
            let reading = self.read(text)?;
            self.kind.iter_mut().for_each(|kind| kind.widen(reading.vector.view(), reading.tokens.len()));
        }
        self.layer = self.problem.fit(self.penalty)?;
        Ok(self.problem.loss(&self.layer))
    }

    /// For the last fit. `None` unless its rows are a sample.
    pub fn cross_validate(&self) -> Result<Option<FoldLayers>> {
        self.is_sample.then(|| self.problem.cross_validate(self.penalty)).transpose()
    }

    pub fn probabilities(&self, text: &str) -> Result<Vec<f64>> {
        Ok(softmax(self.logits(&self.layer, text)?.view()))
    }

    pub fn logits(&self, layer: &Dense, text: &str) -> Result<Array1<f32>> {
        let reading = self.read(text)?;
        let (vector, mut logits) = (reading.vector.view(), self.start.logits(&reading));
        if self.kind.as_ref().is_none_or(|kind| kind.holds(vector, reading.tokens.len())) {
            logits += &layer.apply(self.start.weights.last_input(vector).view());
        }
        Ok(logits)
    }

    pub fn embed(&self, texts: &[&str]) -> Result<Array2<f32>> {
        self.read_ahead(texts.iter().copied())?;
        let vectors: Vec<_> =
            texts.iter().map(|text| anyhow::Ok(self.read(text)?.vector.clone())).try_collect()?;
        matrix(self.start.featurizer.encoder().width(), vectors)
    }

    /// In a network's form, so that a run that trained this head in epochs can be resumed too.
    pub fn checkpoint(&self) -> Result<Vec<u8>> {
        let parameters =
            head::of_weights(&HeadWeights::linear(self.layer.clone()), self.layer.weight.ncols());
        let named = parameters
            .into_iter()
            .map(|(name, values)| (name, values.shape().to_vec(), values.flatten().to_vec()));
        tensors::serialize(&named.collect_vec(), &[])
    }

    pub fn restore(&mut self, checkpoint: &[u8]) -> Result<()> {
        let mut parameters = Parameters::new();
        for (name, values) in tensors::arrays(&SafeTensors::deserialize(checkpoint)?, "")? {
            parameters.insert(name, values.into_dimensionality()?);
        }
        let layer = head::take(&mut parameters).context("The checkpoint has no head")?.output;
        ensure!(layer.weight.dim() == self.layer.weight.dim(), "The checkpoint is that of another detector");
        self.layer = layer;
        Ok(())
    }

    /// Rounds read the same texts many times.
    fn read(&self, text: &str) -> Result<Rc<Reading>> {
        if let Some(known) = self.readings.borrow().get(text) {
            return Ok(known.clone());
        }
        let reading = Rc::new(self.start.read(self.run, text)?);
        self.readings.borrow_mut().insert(text.to_owned(), reading.clone());
        Ok(reading)
    }

    /// Reads these texts together, so that [`Self::read`] finds them.
    pub fn read_ahead<'t>(&self, texts: impl IntoIterator<Item = &'t str>) -> Result<()> {
        let is_new = |text: &&str| !self.readings.borrow().contains_key(*text);
        let texts = texts.into_iter().filter(is_new).unique().collect_vec();
        let readings = self.start.read_each(self.run, &texts)?.into_iter().map(Rc::new);
        self.readings.borrow_mut().extend(texts.into_iter().map(str::to_owned).zip(readings));
        Ok(())
    }

    /// Each example, followed by its views.
    fn points(&self, stage: &str, examples: &[TrainingExample]) -> Result<Vec<Point>> {
        let (mut points, mut of_entities) = (Vec::new(), self.entity_logits(examples)?.into_iter());
        let at_once = self.start.featurizer.encoder().texts_at_once();
        for (done, example) in examples.iter().enumerate() {
            self.progress.report(stage, done, examples.len())?;
            if done.is_multiple_of(at_once) {
                let next = examples[done..].iter().take(at_once);
                let views = next.clone().flat_map(|each| &each.views).map(|view| view.text.as_str());
                self.read_ahead(next.map(|each| each.text.as_str()).chain(views))?;
            }
            let (place, of_entities) = (points.len(), of_entities.next());
            let point = |text: &str, shift: Option<&Array1<f32>>| {
                let read = self.read(text)?;
                let vector = shift.into_iter().fold(read.vector.clone(), |vector, shift| vector + shift);
                let own = self.start.weights.logits(vector.view(), &read.tokens);
                anyhow::Ok(Point {
                    input: self.start.weights.last_input(vector.view()),
                    offset: read.prior.iter().chain(&of_entities).fold(own, |sum, part| sum + part),
                    class: example.class,
                    weight: example.weight,
                    group: self.run.data.corpus.examples[example.row].group,
                    partner: None,
                    is_copy: shift.is_some(),
                })
            };
            points.push(point(&example.text, example.shift.as_ref())?);
            for view in &example.views {
                points.push(Point { weight: 0.0, partner: Some(place), ..point(&view.text, None)? });
            }
        }
        Ok(points)
    }

    /// What the entities alone predict. The head need not learn that, and so leans on them less.
    fn entity_logits(&self, examples: &[TrainingExample]) -> Result<Vec<Array1<f32>>> {
        let (names, classes) = (entity_texts(examples), examples.iter().map(|each| each.class).collect_vec());
        if names.len() < examples.len() || classes.iter().unique().count() < self.layer.bias.len() {
            return Ok(Vec::new());
        }
        let features = self.embed(&names)?;
        let branch = LogisticRegression::new(classes, self.layer.bias.len()).fit_dense(features.view())?;
        Ok(features.rows().into_iter().map(|row| branch.apply(row) * ENTITY_SHARE).collect())
    }
}
