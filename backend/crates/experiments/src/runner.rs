//! Runs a study: trains each method with each defence, and has every subject answer every test set.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    path::Path,
    sync::Arc,
};

use anyhow::{Context, Result, ensure};
use itertools::Itertools;
use wolfcheck_datasets::{Content, Dataset, fingerprint, labels::normalise};
use wolfcheck_detectors::Detector;
use wolfcheck_llm::CachedLlm;
use wolfcheck_models::encoder::Encoders;
use wolfcheck_shared::{
    attacks::Neighbours,
    chat::Llm,
    limits::thousands,
    study::{Defence, EncoderMethod, RewriteAttack, Study, variant_title},
    training::Event,
};
use wolfcheck_training::{Accelerator, Engine, Pace, Start, Watcher, ensure_an_honest_label};

use crate::{
    AnswerSet, ArtifactCache, CellScheduler, ClassifierClient, OpenDataset, Report, Split, StudyFolder,
    TrainedDetector,
    analysis::{RunLog, Spending},
    attacks::AttackInputs,
    scoring::CellScorer,
    split::ScoredRows,
    stored_detectors,
    victim::{Victim, VictimKind},
};

/// With fewer independent groups of test rows, the report warns that its intervals are wide.
const FEW_GROUPS: usize = 100;

pub trait DetectorSource: Sync {
    fn detector(&self, id: &str) -> Result<Arc<Detector>>;
    fn neighbours(&self, words: &[String]) -> Result<Neighbours>;
}

/// Gives the stored detector that a recipe starts from.
pub type OpenStart<'a> = &'a (dyn Fn(&str) -> Result<Start> + Sync);

/// What a study needs from the installation.
pub struct Environment<'a> {
    /// An outside classifier may change, so its answers are cached only for this job, until it has finished.
    pub job_id: &'a str,
    pub folder: StudyFolder,
    pub detectors: &'a dyn DetectorSource,
    pub open_start: OpenStart<'a>,
    pub classifier_client: &'a ClassifierClient,
    /// Methods train with it, and it judges meaning.
    pub llm: &'a CachedLlm<'a>,
    /// Writes the attacks in place of `llm`, on the same budget.
    pub attacker: Option<&'a dyn Llm>,
    pub pace: Pace,
    pub artifacts: &'a ArtifactCache,
    pub encoders: &'a Encoders,
    pub engine: &'a dyn Engine,
    pub accelerator: Accelerator,
    pub cache_dir: &'a Path,
    pub max_tokens: usize,
    pub watcher: Watcher<'a>,
}

pub struct ExperimentRunner<'a> {
    pub(crate) study: Study,
    pub(crate) train: Option<Split>,
    pub(crate) test: Split,
    pub(crate) scored: ScoredRows,
    pub(crate) supplied: BTreeMap<RewriteAttack, Dataset>,
    pub(crate) env: Environment<'a>,
}

pub struct StudyOutcome {
    pub report: Report,
    /// Those of the first run.
    pub trained: Vec<TrainedDetector>,
}

/// What the cells have given so far.
#[derive(Default)]
struct Results {
    sets: Vec<AnswerSet>,
    trained: Vec<TrainedDetector>,
    run_logs: Vec<RunLog>,
    /// Of outside classifiers' answers.
    temporary_keys: Vec<String>,
}

impl<'a> ExperimentRunner<'a> {
    /// Opens the study's rows.
    pub fn new(study: &Study, open: OpenDataset, env: Environment<'a>) -> Result<Self> {
        let mut seen = HashSet::new();
        for id in stored_detectors(study) {
            seen.extend(
                env.detectors.detector(id).with_context(|| format!("Could not study {id}"))?.seen_texts(),
            );
        }
        let (train, test) = Split::open_both(study, open, seen)?;
        let scored = ScoredRows::open(study, &test, open)?;
        let supplied =
            study.supplied.iter().map(|(&attack, name)| Ok((attack, open(name, Content::Rewrites)?.0)));
        let supplied = supplied.collect::<Result<_>>()?;
        let normalised = |labels: &[String]| labels.iter().map(|label| normalise(label)).collect();
        let study = Study {
            // On a server the study has the datasets' ids, which mean nothing to a reader.
            train: train.as_ref().map(|train| train.name.clone()),
            test: test.name.clone(),
            binary: normalised(&study.binary),
            deceptive: normalised(&study.deceptive),
            ..study.clone()
        };
        let is_known = study.binary.iter().all(|label| test.labels.contains(label));
        ensure!(is_known, "The sub-task names a label that is not among {}", test.labels.join(", "));
        ensure!(train.iter().all(|train| train.labels.len() >= 2), "Training needs two or more labels");
        train.iter().try_for_each(|train| ensure_an_honest_label(&train.labels, &study.deceptive))?;
        Ok(Self { study, train, test, scored, supplied, env })
    }

    /// An assistant gets no outcome.
    pub fn run(&self, scheduler: &dyn CellScheduler) -> Result<Option<StudyOutcome>> {
        let mut victims = Vec::new();
        for subject in self.study.subjects() {
            let name = subject.name();
            self.progress(format!("Opening {name}"), 0, 1)?;
            victims.push(self.open_victim(subject).with_context(|| format!("Could not study {name}"))?);
        }
        let inputs = AttackInputs::prepare(self, &victims[0])?;

        let by_name: HashMap<_, _> = victims.iter().map(|victim| (victim.subject.name(), victim)).collect();
        let cells = self.study.seeds().cartesian_product(self.study.variants().collect_vec());
        let (mut cells, mut results) = (cells.enumerate().collect_vec(), Results::default());
        if scheduler.is_assistant() {
            cells.reverse();
        }
        for (cell, (seed, (subject, defence))) in cells {
            let victim = by_name[subject.name()];
            scheduler.run_cell(cell, &mut || self.run_cell(victim, defence, seed, &inputs, &mut results))?;
        }
        if scheduler.is_assistant() {
            return Ok(None);
        }

        self.progress("Resampling", 0, 1)?;
        let report = Report {
            train_rows: self.train.as_ref().map_or(0, |train| train.rows.len()),
            max_tokens: self.env.max_tokens,
            warnings: self.warnings(&results.sets),
            spending: Spending::of_each(&results.run_logs),
            run_logs: results.run_logs,
            ..Report::new(self.study.clone(), self.scored.all.clone(), &results.sets)
        };
        results.temporary_keys.iter().try_for_each(|key| self.env.artifacts.remove_json(key))?;
        Ok(Some(StudyOutcome { report, trained: results.trained }))
    }

    /// One run of one subject with one defence, on every test set.
    fn run_cell(
        &self,
        victim: &Victim,
        defence: Option<Defence>,
        seed: u64,
        inputs: &AttackInputs,
        results: &mut Results,
    ) -> Result<()> {
        let (subject, title) = (victim.subject.name(), variant_title(victim.subject.name(), defence));
        let trained = defence.map(|defence| self.train(victim, defence, seed)).transpose();
        let trained = trained.with_context(|| format!("Could not train {title}"))?;
        let (scorer, mut clean) = (CellScorer::new(self, victim, trained.as_ref(), seed), None);
        for test_set in self.study.scored_sets() {
            let (key, answers) = scorer.answers(test_set, inputs, clean.as_deref().unwrap_or_default())?;
            clean.get_or_insert_with(|| answers.clone());
            results.temporary_keys.extend(matches!(victim.kind, VictimKind::Classifier(_)).then_some(key));
            let labels = victim.labels.clone();
            let set =
                results.add(AnswerSet { subject: subject.to_owned(), defence, test_set, labels, answers });
            let (runs, usable) = (set.passes(), set.usable().count());
            let wrong = set.usable().filter(|answer| answer.is_wrong()).count();
            (self.env.watcher)(Event::Cell {
                subject: subject.to_owned(),
                defence,
                test_set,
                runs,
                error: (usable > 0).then(|| wrong as f64 / usable as f64),
                rows: (usable < set.answers.len()).then_some(usable / runs),
            })?;
        }
        let log = match (&victim.kind, trained.as_ref().map(|trained| &trained.keys[..])) {
            (VictimKind::Llm(_), _) => Some((scorer.llm.tokens_used(), Vec::new())),
            (_, Some([key])) => self.env.artifacts.json(key)?,
            _ => None,
        };
        if let Some((llm_tokens, rounds)) = log {
            results.run_logs.push(RunLog { subject: subject.to_owned(), defence, seed, llm_tokens, rounds });
        }
        results.trained.extend(trained.clone().filter(|_| seed == self.study.seed));
        Ok(())
    }

    fn warnings(&self, sets: &[AnswerSet]) -> Vec<String> {
        let refused = sets.iter().filter(|set| set.usable().next().is_none()).map(|set| set.test_set.title());
        let refused = refused.unique().map(|attack| {
            format!("The attack {attack} was not measured, as none of its rewrites was usable.")
        });
        let (test, mut warnings) = (&self.scored.all, refused.collect_vec());
        let mut count =
            |what: &str, count: usize| warnings.extend((count > 0).then(|| format!("{what}: {count}.")));
        count("Test rows that were left out, as a subject was trained on their text", test.seen);
        for Split { name, emptied, .. } in self.train.iter().chain([test]) {
            count(&format!("Rows of {name} that were left out, as cleaning left nothing of them"), *emptied);
        }
        if let Some(train) = &self.train {
            let texts: HashSet<_> = train.texts().into_iter().map(fingerprint).collect();
            let seen = test.rows.iter().filter(|row| texts.contains(&fingerprint(&row.text)));
            count("Test rows whose text is also a training row's, which flatters the methods", seen.count());
            let pictures: HashSet<_> = train.picture_names().into_iter().collect();
            let seen = test.rows.iter().filter_map(|row| pictures.get(row.picture.as_deref()?));
            count("Test rows whose picture is also a training row's", seen.count());
        }
        let train_rows = self.train.as_ref().map_or(0, |train| train.rows.len());
        // A preset can bring a sample that the study's file does not show.
        warnings.extend(self.study.encoders.iter().filter_map(|EncoderMethod { name, recipe, .. }| {
            let sample = recipe.sample.filter(|&sample| sample < train_rows)?;
            let [sample, all] = [sample, train_rows].map(thousands);
            Some(format!(
                "{name} was limited to {sample} of the {all} training rows by its recipe's `sample`."
            ))
        }));
        let groups = test.group_count();
        warnings.extend((groups < FEW_GROUPS).then(|| {
            format!("The test rows come from only {groups} distinct articles or pictures, so only large differences can show.")
        }));
        warnings
    }

    pub(crate) fn training_rows(&self) -> Result<&Split> {
        self.train.as_ref().context("A method needs rows to train on")
    }

    pub(crate) fn progress(&self, stage: impl Into<String>, done: usize, total: usize) -> Result<()> {
        let (stage, tokens_spent) = (stage.into(), self.env.llm.tokens_spent());
        (self.env.watcher)(Event::Progress { stage, done, total, seconds_left: None, tokens_spent })
    }
}

impl Results {
    /// Appends a run's answers to those of the earlier runs.
    fn add(&mut self, run: AnswerSet) -> &AnswerSet {
        match self.sets.iter().position(|set| set.is_same_variant(&run) && set.test_set == run.test_set) {
            Some(index) => {
                self.sets[index].append(&run.answers);
                &self.sets[index]
            }
            None => self.sets.push_mut(run),
        }
    }
}
