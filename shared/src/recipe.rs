//! The settings of a training run, the same for the form and the command line.

use serde_json::{Map, Value, json};

use crate::method::{Selection, Trajectory};

wire_types! {
    #[derive(Copy)]
    #[serde(rename_all = "snake_case")]
    pub enum Depth {
        /// Only the head trains.
        Head,
        /// The head and the last two layers.
        Top,
        Full,
    }

    #[derive(Copy)]
    #[serde(rename_all = "snake_case")]
    pub enum HeadKind {
        /// A linear layer on the average of the tokens.
        Linear,
        /// The AdStyle authors': the first token, a linear layer, ReLU, dropout and a linear layer.
        FirstToken,
    }

    #[serde(default, deny_unknown_fields)]
    pub struct Recipe {
        pub encoder: String,
        /// Three quarters of them when absent.
        pub layers: Option<usize>,
        pub depth: Depth,
        pub head: HeadKind,
        pub window_tokens: usize,
        pub train_windows: usize,
        pub later_share: f32,
        pub repair: bool,

        pub rounds: usize,
        /// S: the prompts proposed in a round.
        pub candidates: usize,
        /// M: the texts on which a prompt is scored.
        pub probe: usize,
        /// k: the prompts chosen in a round.
        pub select: usize,
        /// Score in full only this many of them: those that confuse most on a fifth of the probe set.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub shortlist: Option<usize>,
        pub selection: Selection,
        pub trajectory: Trajectory,
        /// The probe set is not trained on.
        pub unseen_probe: bool,
        /// A round also trains on the rewrites of all earlier ones.
        pub recall: bool,
        /// RADAR's T5.
        pub paraphraser: String,
        /// ENDEF's tagger of named entities.
        pub tagger: String,

        /// Train on a stratified sample of this many rows.
        pub sample: Option<usize>,
        /// Train on this share of the rows, or of the sample.
        pub share: f64,
        /// Chooses the rows in place of `seed`, so that runs with other seeds can share their rewrites.
        pub rows_seed: Option<u64>,
        /// Rewrite only this many training rows, and as many validation rows.
        pub rewrite_rows: Option<usize>,
        /// Rewrite only rows of at most this many words, as far as there are enough.
        pub rewrite_words: Option<usize>,

        /// Epochs before the first round.
        pub warm_epochs: usize,
        /// A rate that suits the depth when absent.
        pub learning_rate: Option<f64>,
        pub batch_size: usize,
        /// How many batches make one optimiser step.
        pub accumulation: usize,
        pub seed: u64,
    }

    #[derive(Copy, Default)]
    pub struct Estimate {
        pub llm_calls: u64,
        pub llm_tokens: u64,
        pub seconds: u64,
    }
}

impl Default for Recipe {
    fn default() -> Self {
        Self {
            encoder: "FacebookAI/roberta-base".to_owned(),
            layers: None,
            depth: Depth::Head,
            head: HeadKind::Linear,
            window_tokens: 192,
            train_windows: 2,
            later_share: 0.5,
            repair: true,
            rounds: 3,
            candidates: 10,
            probe: 30,
            select: 3,
            shortlist: None,
            selection: Selection::Full,
            trajectory: Trajectory::Scores,
            unseen_probe: false,
            recall: false,
            paraphraser: "google-t5/t5-small".to_owned(),
            tagger: "dslim/bert-base-NER".to_owned(),
            sample: None,
            share: 1.0,
            rows_seed: None,
            rewrite_rows: None,
            rewrite_words: None,
            warm_epochs: 2,
            learning_rate: None,
            batch_size: 8,
            accumulation: 1,
            seed: 0,
        }
    }
}

/// Each preset's name, and what it is for.
pub const PRESETS: [(&str, &str); 3] = [
    ("quick", "a small sample, for two cores"),
    ("standard", "all rows, for a hosted LLM"),
    ("paper", "as published, for a GPU"),
];

impl Recipe {
    pub fn preset(name: &str) -> Option<Self> {
        let standard = Self::default();
        match name {
            "standard" => Some(standard),
            "quick" => Some(Self {
                rounds: 2,
                candidates: 3,
                probe: 8,
                select: 2,
                sample: Some(300),
                rewrite_rows: Some(20),
                rewrite_words: Some(25),
                ..standard
            }),
            "paper" => Some(Self {
                encoder: "google-bert/bert-base-uncased".to_owned(),
                layers: Some(12),
                depth: Depth::Full,
                head: HeadKind::FirstToken,
                window_tokens: 512,
                train_windows: 1,
                later_share: 0.0,
                repair: false,
                rounds: 10,
                candidates: 30,
                learning_rate: Some(1e-5),
                paraphraser: "google-t5/t5-large".to_owned(),
                ..standard
            }),
            _ => None,
        }
    }

    /// With each of `fields` that is not null.
    pub fn with(self, fields: Map<String, Value>) -> serde_json::Result<Self> {
        let mut all = json!(self);
        fields.into_iter().filter(|(_, value)| !value.is_null()).for_each(|(name, value)| all[name] = value);
        serde_json::from_value(all)
    }

    /// The most tokens that are read of a training text.
    pub fn train_tokens(&self) -> usize {
        self.train_windows * self.window_tokens
    }

    /// How many of `probe_rows` every proposal is tried on.
    pub fn screened_rows(&self, probe_rows: usize) -> usize {
        self.shortlist.map_or(probe_rows, |_| probe_rows.div_ceil(5).max(4).min(probe_rows))
    }

    pub fn learning_rate(&self) -> f64 {
        self.learning_rate.unwrap_or(if self.depth == Depth::Head { 1e-4 } else { 2e-5 })
    }

    /// The first thing that is wrong with these settings.
    pub fn validate(&self) -> Result<(), String> {
        let ranges = [
            ("Rounds", self.rounds, 0, 100),
            ("Candidates", self.candidates, 1, 200),
            ("The probe set", self.probe, 2, 1_000),
            ("The number to select", self.select, 1, self.candidates),
            ("The shortlist", self.shortlist.unwrap_or(self.select), self.select, self.candidates),
            ("The sample", self.sample.unwrap_or(4), 4, 10_000_000),
            ("The rows to rewrite", self.rewrite_rows.unwrap_or(2), 2, 10_000_000),
            ("Warm-up epochs", self.warm_epochs, 1, 100),
            ("The batch size", self.batch_size, 1, 1_024),
            ("Accumulation", self.accumulation, 1, 1_024),
            ("A window's tokens", self.window_tokens, 8, 8_192),
            ("Training windows", self.train_windows, 1, 1_000),
        ];
        crate::limits::within(&ranges)?;
        if !(0.0..=1.0).contains(&self.later_share) {
            Err("The later share must be from 0 to 1.".to_owned())
        } else if !(0.001..=1.0).contains(&self.share) {
            Err("The share of the rows must be above 0 and at most 1, such as 0.25 for 25%.".to_owned())
        } else if !(1e-8..=1.0).contains(&self.learning_rate()) {
            Err("The learning rate must be above 0 and at most 1, such as 0.00002.".to_owned())
        } else if self.encoder.trim().is_empty() {
            Err("Name an encoder, such as FacebookAI/roberta-base.".to_owned())
        } else {
            Ok(())
        }
    }
}

impl std::iter::Sum for Estimate {
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        parts.fold(Self::default(), |sum, part| Self {
            llm_calls: sum.llm_calls + part.llm_calls,
            llm_tokens: sum.llm_tokens + part.llm_tokens,
            seconds: sum.seconds + part.seconds,
        })
    }
}
