//! What a study of robustness compares, the same for the Evaluate page and for a TOML file.

mod names;
mod subjects;

use std::collections::{BTreeMap, BTreeSet};

pub use self::{
    names::{Defence, StudyAttack, TestSet, variant},
    subjects::{Classifier, EmbeddingKind, EncoderMethod, LlmJudge, NetworkMethod, Subject},
};
use crate::{
    method::Method,
    stress::{LARGEST_BUDGET, USUAL_BUDGET},
};

const MOST_SUBJECTS: usize = 24;
const MOST_RUNS: usize = 10;
const LONGEST_NAME: usize = 80;
const LONGEST_EXAMPLE: usize = 2_000;

wire_types! {
    #[serde(default, deny_unknown_fields)]
    pub struct Study {
        pub name: String,
        /// A file, or on a server the id of a dataset. Only methods need it.
        pub train: Option<String>,
        pub test: String,
        /// Rewrites of the training rows, named as `train` is.
        pub rewrites: Vec<String>,
        /// Rewrites of the test rows that stand in for an attack's own.
        pub supplied: BTreeMap<StudyAttack, String>,
        /// Leave out the rows that have more words.
        pub most_words: Option<usize>,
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
        /// The text whose style the in-context attack imitates.
        pub style_example: Option<String>,
        /// Attack with the installation's second LLM, and not with the one that methods train with.
        pub other_attacker: bool,
        /// The study pauses once it has bought this many LLM tokens.
        pub token_budget: Option<u64>,
        /// Each method is trained with each of these.
        pub defences: Vec<Defence>,
        pub seed: u64,
        /// How many times everything is trained and attacked, each time with the next seed.
        pub runs: usize,
        /// The ids of stored detectors.
        pub detectors: Vec<String>,
        #[serde(rename = "classifier")]
        pub classifiers: Vec<Classifier>,
        #[serde(rename = "llm")]
        pub llms: Vec<LlmJudge>,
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
            rewrites: Vec::new(),
            supplied: BTreeMap::new(),
            most_words: None,
            train_rows: None,
            test_rows: None,
            deceptive: Vec::new(),
            binary: Vec::new(),
            clean: false,
            attacks: vec![StudyAttack::Homograph, StudyAttack::NearestWord],
            rate: 0.25,
            search_budget: USUAL_BUDGET,
            style_example: None,
            other_attacker: false,
            token_budget: None,
            defences: vec![Defence::Tr],
            seed: 0,
            runs: 1,
            detectors: Vec::new(),
            classifiers: Vec::new(),
            llms: Vec::new(),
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
            .chain(self.llms.iter().map(Subject::Llm))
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

    /// The attacks that an LLM has to write.
    pub fn llm_attacks(&self) -> impl Iterator<Item = StudyAttack> {
        let is_bought = |attack: &StudyAttack| {
            attack.rewrites() && *attack != StudyAttack::Paraphraser && !self.supplied.contains_key(attack)
        };
        self.attacks.iter().copied().filter(is_bought)
    }

    pub fn uses_llm(&self) -> bool {
        !self.llms.is_empty()
            || self.llm_attacks().next().is_some()
            || self.encoders.iter().any(|each| each.method().uses_llm())
    }

    pub fn needs_training_rows(&self) -> bool {
        self.subjects().iter().any(|subject| subject.is_method())
            || self.llms.iter().any(|judge| judge.examples > 0)
            || self.attacks.contains(&StudyAttack::Paraphraser)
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
        let has_rewrites = !self.rewrites.is_empty()
            || self.attacks.iter().any(|attack| attack.rewrites())
            || self.encoders.iter().any(|each| !matches!(each.method(), Method::Vanilla | Method::Endef));
        let is_used = |attack: &StudyAttack| attack.rewrites() && self.attacks.contains(attack);
        let faults = [
            (self.test.trim().is_empty(), "Name the rows to test on."),
            (subjects.is_empty(), "Choose a detector, a classifier or a method to study."),
            (
                self.needs_training_rows() && self.train.is_none(),
                "A method, an LLM's examples and the paraphraser need rows to train on.",
            ),
            (
                self.clean && has_rewrites,
                "Cleaning takes away much of a style, so it cannot go with rewrites.",
            ),
            (
                !self.supplied.keys().all(is_used),
                "Rewrites can be supplied only for a listed attack that a model would write.",
            ),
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
            ("The most words", self.most_words.unwrap_or(1), 1, 1_000_000),
            (
                "The characters of the style's example",
                self.style_example.as_ref().map_or(1, |text| text.chars().count()),
                1,
                LONGEST_EXAMPLE,
            ),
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
