//! Changes the most important words until the goal is met, then takes back what it can.
//!
//! The order of the queries does not depend on the budget, which only cuts it short. So a search that has nothing left
//! to try would end in the same way with any larger budget.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    iter,
    ops::Range,
};

use anyhow::{Context, Result};
use itertools::Itertools;
use wolfcheck_shared::{
    api::Verdict,
    attacks::{Attacked, Edit},
    passages::{Grain, passages},
    span::byte_spans,
    stress::{Ending, SearchResult},
};

use super::{Victim, constraints, goal, transformations::Transformations};
use crate::swaps::Swapper;

/// The words that change together are at most this part of all that may change.
const FEWEST_GROUPS: usize = 4;

/// For each changed word, by its rank, which of its alternatives it has.
type Choices = BTreeMap<usize, usize>;

struct Search<'a> {
    victim: &'a dyn Victim,
    text: &'a str,
    before: Verdict,
    transformations: Transformations<'a>,
    /// The words that the search has not come to yet, the most important last.
    unseen: Vec<Range<usize>>,
    /// Of the words that it has come to and that have any, by rank.
    alternatives: Vec<Vec<Edit>>,
    max_words: usize,
    best: Choices,
    after: Verdict,
    /// The most that changing each word has brought the goal nearer.
    gains: BTreeMap<usize, f64>,
    /// One for each query so far.
    tried: HashSet<Choices>,
    /// Verdicts that were asked for early, to fill a batch. Each counts once the search comes to it.
    ahead: HashMap<Choices, Verdict>,
    budget: usize,
    progress: &'a dyn Fn(usize),
}

/// The first query of `budget` goes to the text as it is. `progress` receives the number of queries so far.
/// Without a `swapper`, only letters change.
pub fn smallest_flip(
    victim: &dyn Victim,
    text: &str,
    swapper: Option<Swapper>,
    budget: usize,
    progress: &dyn Fn(usize),
) -> Result<SearchResult> {
    let (before, importance) = victim.explained(text)?;
    // For a detector that cannot rank words, the opening comes first.
    let words = importance.unwrap_or_else(|| {
        byte_spans(text, passages(text, Grain::Words)).into_iter().map(|word| (word, 0.0)).collect()
    });
    let words = (words.into_iter().rev())
        .filter(|(word, _)| constraints::may_change(&text[word.clone()]))
        .sorted_by(|a, b| goal::obstruction(&before, a.1).total_cmp(&goal::obstruction(&before, b.1)));
    let mut search = Search {
        victim,
        text,
        transformations: Transformations::of(text, swapper, victim.repairs_text()),
        unseen: words.map(|(word, _)| word).collect(),
        alternatives: Vec::new(),
        max_words: constraints::max_changed_words(text),
        best: Choices::new(),
        after: before.clone(),
        before,
        gains: BTreeMap::new(),
        tried: HashSet::from([Choices::new()]),
        ahead: HashMap::new(),
        budget,
        progress,
    };
    let ending = search.grow()?;
    if ending == Ending::Flipped {
        search.shrink()?;
    }
    let (attacked, queries) = (search.apply(&search.best), search.tried.len());
    let Search { before, after, .. } = search;
    Ok(SearchResult { ending, queries, budget, attacked, before, after, could_swap: swapper.is_some() })
}

impl Search<'_> {
    /// Sweeps over the words, first in ever larger groups, so that a small budget goes far in a long text. Later sweeps
    /// have smaller groups, and those of single words repeat for as long as they find something new to try.
    fn grow(&mut self) -> Result<Ending> {
        let mut largest = self.max_words.div_ceil(FEWEST_GROUPS).max(1);
        loop {
            let (queries, mut start) = (self.tried.len(), 0);
            // Once the words that count least are reached, a sweep with smaller groups is the better use of queries.
            while largest == 1 || start < 2 * self.max_words {
                let group = self.ranks(start, (start / 2).clamp(1, largest))?;
                if group.is_empty() {
                    break;
                }
                start = group.end;
                if let Some(ending) = self.improve(group)? {
                    return Ok(ending);
                }
            }
            if largest == 1 && self.tried.len() == queries {
                return Ok(Ending::Exhausted);
            }
            largest = largest.div_ceil(2);
        }
    }

    /// Up to `count` ranks from `start`. Their words' alternatives are found only now, because that is slow.
    fn ranks(&mut self, start: usize, count: usize) -> Result<Range<usize>> {
        while self.alternatives.len() < start + count
            && let Some(word) = self.unseen.pop()
        {
            let edits = self.transformations.alternatives(&word)?;
            self.alternatives.extend((!edits.is_empty()).then_some(edits));
        }
        Ok(start..self.alternatives.len().min(start + count))
    }

    /// Tries each alternative on a group of words, and then the words as they were. Gives an ending if it meets one.
    fn improve(&mut self, group: Range<usize>) -> Result<Option<Ending>> {
        let mut others = self.best.clone();
        others.retain(|rank, _| !group.contains(rank));
        let undone = others.clone();
        let surplus = (others.len() + group.len()).saturating_sub(self.max_words);
        for rank in self.by_gain(&others).into_iter().take(surplus) {
            others.remove(&rank);
        }
        let counts = group.clone().map(|rank| (rank, self.alternatives[rank].len())).collect_vec();
        let most = counts.iter().map(|&(_, count)| count).max().unwrap_or(0);
        let changed = (0..most).map(|choice| {
            let own = counts.iter().map(|&(rank, count)| (rank, choice % count));
            others.clone().into_iter().chain(own).collect()
        });

        let start = goal::distance(&self.before, &self.after);
        let candidates: Vec<Choices> = changed.chain([undone]).collect();
        for (place, choices) in candidates.iter().enumerate() {
            if self.tried.contains(choices) {
                continue;
            }
            if self.is_spent() {
                return Ok(Some(Ending::BudgetSpent));
            }
            let verdict = self.query(choices, candidates[place + 1..].iter().cloned())?;
            let (is_met, distance) =
                (goal::is_met(&self.before, &verdict), goal::distance(&self.before, &verdict));
            if is_met || distance < goal::distance(&self.before, &self.after) {
                for rank in group.clone() {
                    let gain = self.gains.entry(rank).or_default();
                    *gain = gain.max((start - distance) / group.len() as f64);
                }
                (self.best, self.after) = (choices.clone(), verdict);
            }
            if is_met {
                return Ok(Some(Ending::Flipped));
            }
        }
        Ok(None)
    }

    /// Takes back ever smaller runs of changes, the least useful first.
    fn shrink(&mut self) -> Result<()> {
        let mut size = self.best.len().div_ceil(FEWEST_GROUPS);
        while size > 0 {
            let ranks = self.by_gain(&self.best);
            for (place, run) in ranks.chunks(size).enumerate() {
                let best = self.best.clone();
                let without = |run: &[usize]| -> Choices {
                    best.clone().into_iter().filter(|(rank, _)| !run.contains(rank)).collect()
                };
                let fewer = without(run);
                // If these were tried before, they did not meet the goal.
                if self.is_spent() || self.tried.contains(&fewer) {
                    continue;
                }
                let verdict = self.query(&fewer, ranks.chunks(size).skip(place + 1).map(without))?;
                if goal::is_met(&self.before, &verdict) {
                    (self.best, self.after) = (fewer, verdict);
                }
            }
            size /= 2;
        }
        Ok(())
    }

    /// The ranks of changed words, the least useful first.
    fn by_gain(&self, choices: &Choices) -> Vec<usize> {
        choices.keys().rev().copied().sorted_by(|a, b| self.gains[a].total_cmp(&self.gains[b])).collect()
    }

    fn is_spent(&self) -> bool {
        self.tried.len() >= self.budget
    }

    /// `next` are the queries that follow if this one changes nothing.
    fn query(&mut self, choices: &Choices, next: impl Iterator<Item = Choices>) -> Result<Verdict> {
        (self.progress)(self.tried.len());
        if !self.ahead.contains_key(choices) {
            let room = self.victim.texts_at_once().min(self.budget - self.tried.len());
            let next = next.filter(|next| !self.tried.contains(next));
            let batch = iter::once(choices.clone()).chain(next).unique().take(room).collect_vec();
            let texts = batch.iter().map(|choices| self.apply(choices).text).collect_vec();
            self.ahead = batch.into_iter().zip(self.victim.verdicts(&texts)?).collect();
        }
        self.tried.insert(choices.clone());
        self.ahead.remove(choices).context("The detector gave no verdict")
    }

    fn apply(&self, choices: &Choices) -> Attacked {
        let edits = choices.iter().map(|(&rank, &choice)| self.alternatives[rank][choice].clone());
        let mut edits = edits.sorted_by_key(|edit| edit.bytes.start).collect_vec();
        // A swap may take the "a" or "an" before it along.
        edits.dedup_by(|edit, previous| edit.bytes.start < previous.bytes.end);
        Attacked::from_edits(self.text, edits)
    }
}
