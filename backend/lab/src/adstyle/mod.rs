//! AdStyle: each round, an LLM looks for the styles that confuse the detector most, and the detector trains on them.

pub mod equations;
mod proposal;
pub mod selection;
mod split;
mod writer;

use std::collections::HashSet;

use anyhow::Result;
use itertools::Itertools;
use ndarray::{Array1, Array2};
use rand::{RngExt, SeedableRng, rngs::ChaCha8Rng};
use wolfcheck_shared::{
    chat::Llm,
    recipe::Recipe,
    styles::{OUTLETS, TONES},
    training::{Candidate, Event, Round, Sample},
};

pub use self::split::Split;
use self::writer::{Rewritten, Writer};
use crate::{
    corpus::Corpus,
    metrics::{Prediction, Scores},
    rewriting::change_of_facts,
};

const SAMPLE_CHARS: usize = 600;

/// A text and its class.
pub type Labelled<'a> = (&'a str, usize);

/// The detector that is being trained.
pub trait Student {
    /// Both give the mean loss of the last epoch.
    fn warm_start(&mut self, examples: &[Labelled]) -> Result<f64>;
    fn train_epoch(&mut self, stage: &str, examples: &[Labelled], seed: u64) -> Result<f64>;
    fn probabilities(&self, texts: &[&str]) -> Result<Vec<Vec<f64>>>;
    /// A row for each text, from the encoder as it was pretrained.
    fn embed(&self, texts: &[&str]) -> Result<Array2<f32>>;
}

/// Hears how a run goes. An error from it stops the run.
pub trait Observer: Sync {
    fn progress(&self, stage: &str, done: usize, total: usize) -> Result<()>;
    fn event(&self, event: Event) -> Result<()>;
}

pub struct AdStyle<'a> {
    recipe: &'a Recipe,
    corpus: &'a Corpus,
    split: &'a Split,
    llm: &'a dyn Llm,
    writer: Writer<'a>,
    observer: &'a dyn Observer,
}

impl<'a> AdStyle<'a> {
    pub fn new(
        recipe: &'a Recipe,
        corpus: &'a Corpus,
        split: &'a Split,
        llm: &'a dyn Llm,
        observer: &'a dyn Observer,
    ) -> Self {
        Self { recipe, corpus, split, llm, observer, writer: Writer::new(llm, corpus, observer) }
    }

    /// Round 0: the originals with SheepDog's four tones. A row that has rewrites of its own uses those.
    pub fn warm_start(&self, student: &mut dyn Student) -> Result<Round> {
        let own = self.split.own_rewrites(self.corpus).into_iter().map(|row| &self.corpus.examples[row]);
        let own = own
            .filter_map(|example| Some(Rewritten { row: example.original?, text: example.text.clone() }))
            .collect_vec();
        let covered: HashSet<usize> = own.iter().map(|rewrite| rewrite.row).collect();
        let lacking = self.split.rewritten.iter().copied().filter(|row| !covered.contains(row)).collect_vec();
        let (bought, dropped) = self.augment("Warm start", &TONES.map(|tone| tone.instruction), &lacking)?;

        let rewrites = [own, bought].concat();
        let loss = student.warm_start(&self.training_set(&rewrites))?;
        self.conclude(student, 0, Vec::new(), loss, (rewrites.len(), dropped))
    }

    /// The round after those of `history`, which starts with the warm start.
    pub fn round(&self, student: &mut dyn Student, history: &[Round]) -> Result<Round> {
        let number = history.len();
        let name = format!("Round {number}");
        let mut rng = ChaCha8Rng::seed_from_u64(self.recipe.seed);
        rng.set_stream(number as u64);

        // The known prompts are scored again, since the detector has changed.
        let mut tried =
            TONES.iter().map(|tone| tone.instruction.to_owned()).chain(chosen_prompts(history)).collect_vec();
        let mut trajectory = Vec::new();
        for prompt in &tried {
            let rewrites = self.writer.rewrite(
                &format!("{name}: scoring the known prompts"),
                prompt,
                &self.split.probe,
            )?;
            trajectory.extend(
                self.probe_auc(student, &rewrites)?.map(|auc| (prompt.clone(), equations::confusion(auc))),
            );
        }

        // One at a time, so that each proposal learns from the last.
        let (mut candidates, mut vectors) = (Vec::new(), Vec::new());
        for turn in 1..=self.recipe.candidates {
            let stage = format!("{name}: candidate {turn} of {}", self.recipe.candidates);
            self.observer.progress(&stage, 0, self.split.probe.len())?;
            let Some(prompt) = proposal::propose(self.llm, &trajectory, &tried, rng.random::<u16>().into())?
            else {
                continue;
            };
            let (candidate, vector) = self.assess(student, &stage, &prompt)?;
            self.observer.event(Event::Candidate {
                round: number,
                index: candidates.len(),
                candidate: candidate.clone(),
            })?;
            trajectory.extend(candidate.confusion.map(|confusion| (prompt.clone(), confusion)));
            vectors.extend(vector.map(|vector| (candidates.len(), vector)));
            tried.push(prompt);
            candidates.push(candidate);
        }
        self.select(number, &mut candidates, vectors, &mut rng)?;

        let chosen = candidates
            .iter()
            .filter(|candidate| candidate.selected)
            .map(|candidate| candidate.prompt.as_str())
            .collect_vec();
        let (rewrites, dropped) = self.augment(&name, &chosen, &self.split.rewritten)?;
        let loss =
            student.train_epoch(&format!("{name}: training"), &self.training_set(&rewrites), rng.random())?;
        self.conclude(student, number, candidates, loss, (rewrites.len(), dropped))
    }

    /// A candidate's scores, and its shift scaled by adversarialness and coherency.
    fn assess(
        &self,
        student: &dyn Student,
        stage: &str,
        prompt: &str,
    ) -> Result<(Candidate, Option<Array1<f32>>)> {
        let rewrites = self.writer.rewrite(stage, prompt, &self.split.probe)?;
        let auc = self.probe_auc(student, &rewrites)?;
        let same = auc
            .map(|_| self.writer.count_same_meaning(&format!("{stage}, judging meaning"), &rewrites))
            .transpose()?;
        let coherency = same.map(|same| equations::coherency(same, self.split.probe.len()));
        let adversarialness = auc.map(equations::adversarialness);

        let originals = rewrites.iter().map(|rewrite| self.text(rewrite.row)).collect_vec();
        let restyled = rewrites.iter().map(|rewrite| rewrite.text.as_str()).collect_vec();
        let shift =
            equations::embedding_shift(student.embed(&originals)?.view(), student.embed(&restyled)?.view());
        let scaled = shift.zip(adversarialness.zip(coherency)).map(|(shift, (a, c))| shift * (a * c) as f32);

        let opening = |text: &str| text.chars().take(SAMPLE_CHARS).collect();
        let candidate = Candidate {
            prompt: prompt.to_owned(),
            auc,
            confusion: auc.map(equations::confusion),
            adversarialness,
            coherency,
            unusable: self.split.probe.len() - rewrites.len(),
            sample: rewrites.first().map(|first| Sample {
                original: opening(self.text(first.row)),
                rewrite: opening(&first.text),
            }),
            selected: false,
            reason: None,
        };
        Ok((candidate, scaled))
    }

    fn select(
        &self,
        round: usize,
        candidates: &mut [Candidate],
        vectors: Vec<(usize, Array1<f32>)>,
        rng: &mut ChaCha8Rng,
    ) -> Result<()> {
        let (places, vectors): (Vec<usize>, Vec<_>) = vectors.into_iter().unzip();
        let picks = selection::k_means_plus_plus(&vectors, self.recipe.select, rng);
        for (index, candidate) in candidates.iter_mut().enumerate() {
            let pick = picks.iter().enumerate().find(|(_, pick)| places[pick.index] == index);
            candidate.selected = pick.is_some();
            candidate.reason =
                Some(match pick.map(|(turn, pick)| (turn + 1, (pick.chance * 100.0).round())) {
                    Some((1, chance)) => {
                        format!("Drawn first, with a chance of {chance}%, by the size of its scaled shift.")
                    }
                    Some((turn, chance)) => format!(
                        "Draw {turn}, with a chance of {chance}%, by its distance from those already chosen."
                    ),
                    None if candidate.auc.is_some() => "Not drawn.".to_owned(),
                    None => "Too few of its rewrites were usable to score it.".to_owned(),
                });
            self.observer.event(Event::Candidate { round, index, candidate: candidate.clone() })?;
        }
        Ok(())
    }

    /// The rewrites that are fit to train on, and how many were not.
    fn augment(&self, name: &str, prompts: &[&str], rows: &[usize]) -> Result<(Vec<Rewritten>, usize)> {
        let mut rewrites = Vec::new();
        for (prompt, turn) in prompts.iter().zip(1..) {
            rewrites.extend(self.writer.rewrite(
                &format!("{name}: rewriting in style {turn} of {}", prompts.len()),
                prompt,
                rows,
            )?);
        }
        rewrites.retain(|rewrite| change_of_facts(self.text(rewrite.row), &rewrite.text).is_none());
        let dropped = prompts.len() * rows.len() - rewrites.len();
        Ok((rewrites, dropped))
    }

    fn conclude(
        &self,
        student: &dyn Student,
        number: usize,
        candidates: Vec<Candidate>,
        loss: f64,
        (rewrites_used, rewrites_dropped): (usize, usize),
    ) -> Result<Round> {
        // Half of the rows go to a sober outlet and half to a tabloid, whatever their label.
        let (sober, tabloid) = self.split.attacked.split_at(self.split.attacked.len() / 2);
        let attacked = [
            self.writer.rewrite("Validating in a sober outlet's style", OUTLETS[0].instruction, sober)?,
            self.writer.rewrite("Validating in a tabloid's style", OUTLETS[2].instruction, tabloid)?,
        ];
        let clean_auc = auc(student, &self.originals(&self.split.validation).collect_vec())?;
        let attacked_auc = auc(student, &self.labelled(&attacked.concat()).collect_vec())?;
        Ok(Round { number, candidates, loss, clean_auc, attacked_auc, rewrites_used, rewrites_dropped })
    }

    /// Undefined when most rewrites were unusable. Read as 0.5, that would make a broken prompt look best.
    fn probe_auc(&self, student: &dyn Student, rewrites: &[Rewritten]) -> Result<Option<f64>> {
        if rewrites.len() * 2 < self.split.probe.len() {
            Ok(None)
        } else {
            auc(student, &self.labelled(rewrites).collect_vec())
        }
    }

    fn training_set<'b>(&'b self, rewrites: &'b [Rewritten]) -> Vec<Labelled<'b>> {
        self.originals(&self.split.train).chain(self.labelled(rewrites)).collect()
    }

    fn originals<'b>(&'b self, rows: &'b [usize]) -> impl Iterator<Item = Labelled<'b>> {
        rows.iter().map(|&row| (self.text(row), self.corpus.examples[row].class))
    }

    fn labelled<'b>(&'b self, rewrites: &'b [Rewritten]) -> impl Iterator<Item = Labelled<'b>> {
        rewrites.iter().map(|rewrite| (rewrite.text.as_str(), self.corpus.examples[rewrite.row].class))
    }

    fn text(&self, row: usize) -> &str {
        &self.corpus.examples[row].text
    }
}

fn auc(student: &dyn Student, examples: &[Labelled]) -> Result<Option<f64>> {
    let probabilities = student.probabilities(&examples.iter().map(|&(text, _)| text).collect_vec())?;
    let predictions = examples
        .iter()
        .zip(probabilities)
        .map(|(&(_, class), probabilities)| Prediction { class, probabilities });
    Ok(Scores::of(&predictions.collect_vec()).auc)
}

pub fn chosen_prompts(rounds: &[Round]) -> impl Iterator<Item = String> {
    rounds
        .iter()
        .flat_map(|round| &round.candidates)
        .filter(|candidate| candidate.selected)
        .map(|candidate| candidate.prompt.clone())
}

/// The round with the highest sum of clean and attacked validation AUC. A tie goes to the later, which has met more styles.
pub fn best_round(rounds: &[Round]) -> usize {
    let merit = |round: &Round| round.clean_auc.unwrap_or(0.0) + round.attacked_auc.unwrap_or(0.0);
    rounds.iter().position_max_by(|a, b| merit(a).total_cmp(&merit(b))).unwrap_or(0)
}
