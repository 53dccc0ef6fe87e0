//! A budgeted search for a small change that flips a verdict, in TextAttack's four parts: a goal,
//! transformations that propose edits, constraints that keep the meaning, and a greedy search.

mod constraints;
mod goal;
mod greedy;
mod transformations;

use std::ops::Range;

use anyhow::Result;
use wolfcheck_shared::api::Verdict;

pub use self::greedy::smallest_flip;

/// A word's bytes, and how much it speaks for the likeliest label.
pub type Importance = (Range<usize>, f64);

/// The detector under attack. Each verdict that the search uses is one query.
pub trait Victim {
    fn verdict(&self, text: &str) -> Result<Verdict>;

    /// The verdict, with each word's importance if the detector can tell.
    fn explained(&self, text: &str) -> Result<(Verdict, Option<Vec<Importance>>)>;

    fn repairs_text(&self) -> bool;

    /// How many texts [`Self::verdicts`] can judge in about the time of one.
    fn texts_at_once(&self) -> usize {
        1
    }

    fn verdicts(&self, texts: &[String]) -> Result<Vec<Verdict>> {
        texts.iter().map(|text| self.verdict(text)).collect()
    }
}
