//! What a study of robustness compares, the same for the Evaluate page and for a TOML file.

mod names;
mod subjects;

use std::collections::BTreeSet;

pub use self::{
    names::{Defence, StudyAttack, TestSet, variant},
    subjects::{Classifier, EmbeddingKind, EncoderMethod, NetworkMethod, Subject},
};
use crate::stress::{LARGEST_BUDGET, USUAL_BUDGET};

const MOST_SUBJECTS: usize = 12;
const MOST_RUNS: usize = 10;
const LONGEST_NAME: usize = 80;

wire_types! {
    #[serde(default, deny_unknown_fields)]
    pub struct Study {
        pub name: String,
        /// A file, or on a server the id of a dataset. Only methods need it.
        pub train: Option<String>,
        pub test: String,
        /// Use a stratified sample of this many rows.
        pub train_rows: Option<usize>,
        pub test_rows: Option<usize>,
        /// The labels that mean deceptive, where their names do not say.
        pub deceptive: Vec<String>,
        /// The binary sub-task: these labels against the rest.
        pub binary: Vec<String>,
        /// Lower the case, and remove punctuation, mentions, hashtags and links, before anything else.
        pub clean: bool,
        pub attacks: Vec<StudyAttack>,
        /// The share that an attack or a defence changes. A style always changes all that it can.
        pub rate: f64,
        /// The most queries that a search may spend on one text.
        pub search_budget: usize,
        /// Each method is trained with each of these.
        pub defences: Vec<Defence>,
        pub seed: u64,
        /// How many times everything is trained and attacked, each time with the next seed.
        pub runs: usize,
        /// The ids of stored detectors.
        pub detectors: Vec<String>,
        #[serde(rename = "classifier")]
        pub classifiers: Vec<Classifier>,
        #[serde(rename = "encoder")]
        pub encoders: Vec<EncoderMethod>,
        #[serde(rename = "network")]
        pub networks: Vec<NetworkMethod>,
    }

    /// Asks that one of a study's detectors be stored, so that it can be served and promoted.
    pub struct KeepRequest {
        pub subject: String,
        pub defence: Defence,
        /// The new detector's id.
        pub name: String,
    }
}

impl Default for Study {
    fn default() -> Self {
        Self {
            name: "Study".to_owned(),
            train: None,
            test: String::new(),
            train_rows: None,
            test_rows: None,
            deceptive: Vec::new(),
            binary: Vec::new(),
            clean: false,
            attacks: vec![StudyAttack::Homograph, StudyAttack::NearestWord],
            rate: 0.25,
            search_budget: USUAL_BUDGET,
            defences: vec![Defence::Tr],
            seed: 0,
            runs: 1,
            detectors: Vec::new(),
            classifiers: Vec::new(),
            encoders: Vec::new(),
            networks: Vec::new(),
        }
    }
}

impl Study {
    pub fn subjects(&self) -> Vec<Subject<'_>> {
        (self.detectors.iter().map(|id| Subject::Detector(id)))
            .chain(self.classifiers.iter().map(Subject::Classifier))
            .chain(self.encoders.iter().map(Subject::Encoder))
            .chain(self.networks.iter().map(Subject::Network))
            .collect()
    }

    /// What is not trained here is studied as it is, with no defence.
    pub fn defences_of(&self, subject: Subject) -> Vec<Option<Defence>> {
        if subject.is_method() { self.defences.iter().copied().map(Some).collect() } else { vec![None] }
    }

    /// The clean set and the attacked ones, each of which is scored.
    pub fn scored_sets(&self) -> Vec<TestSet> {
        [TestSet::Clean].into_iter().chain(self.attacks.iter().copied().map(TestSet::Attacked)).collect()
    }

    pub fn seeds(&self) -> impl Iterator<Item = u64> + use<> {
        let first = self.seed;
        (0..self.runs as u64).map(move |run| first.wrapping_add(run))
    }

    /// The first thing that is wrong with it.
    pub fn validate(&self) -> Result<(), String> {
        let subjects = self.subjects();
        let names: Vec<&str> = subjects.iter().map(|subject| subject.name()).collect();
        let is_unfit = |name: &&str| name.trim().is_empty() || name.chars().count() > LONGEST_NAME;
        let has_methods = subjects.iter().any(|subject| subject.is_method());
        let faults = [
            (self.test.trim().is_empty(), "Name the rows to test on."),
            (subjects.is_empty(), "Choose a detector, a classifier or a method to study."),
            (has_methods && self.train.is_none(), "A method needs rows to train on."),
            (has_methods && self.defences.is_empty(), "Choose a defence. The one called tr adds nothing."),
            (self.train.as_ref() == Some(&self.test), "The rows to train on are the rows to test on."),
            (has_repeats(&names), "Two of the things to study have the same name."),
            (has_repeats(&self.attacks), "An attack is listed twice."),
            (has_repeats(&self.defences), "A defence is listed twice."),
            (!(0.0..=1.0).contains(&self.rate), "The rate is a share from 0 to 1, such as 0.25 for 25%."),
        ];
        if let Some((_, fault)) = faults.into_iter().find(|(is_so, _)| *is_so) {
            return Err(fault.to_owned());
        }
        if names.iter().chain([&self.name.as_str()]).any(is_unfit) {
            return Err(format!("A name has from 1 to {LONGEST_NAME} characters."));
        }
        crate::limits::within(&[
            ("The number of things to study", subjects.len(), 1, MOST_SUBJECTS),
            ("Runs", self.runs, 1, MOST_RUNS),
            ("The search budget", self.search_budget, 1, LARGEST_BUDGET),
            ("The training rows", self.train_rows.unwrap_or(4), 4, 10_000_000),
            ("The test rows", self.test_rows.unwrap_or(2), 2, 10_000_000),
        ])?;
        let check =
            |subject: &Subject| subject.validate().map_err(|fault| format!("{}: {fault}", subject.name()));
        subjects.iter().try_for_each(check)
    }
}

fn has_repeats<T: Ord>(items: &[T]) -> bool {
    items.iter().collect::<BTreeSet<_>>().len() < items.len()
}
