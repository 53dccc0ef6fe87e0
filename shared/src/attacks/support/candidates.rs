//! The edits that an attack could make, and the seeded choice among them.

use std::ops::Range;

use rand::{Rng, SeedableRng, rngs::ChaCha8Rng};

use crate::attacks::AttackKind;

/// Draws only whole 32-bit words from ChaCha, which are the same on every platform and version.
pub struct SeededRng(ChaCha8Rng);

impl SeededRng {
    pub fn new(seed: u64, kind: AttackKind) -> Self {
        // The kind is part of the key, so that stacked attacks do not all choose the same places.
        let mut key = [0; 32];
        let material = seed.to_le_bytes().into_iter().chain(kind.name().bytes());
        key.iter_mut().zip(material).for_each(|(slot, byte)| *slot = byte);
        Self(ChaCha8Rng::from_seed(key))
    }

    pub fn below(&mut self, limit: usize) -> usize {
        ((u64::from(self.0.next_u32()) * limit as u64) >> 32) as usize
    }

    pub fn pick<'a, T>(&mut self, items: &'a [T]) -> Option<&'a T> {
        items.get(self.below(items.len()))
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Edit {
    pub bytes: Range<usize>,
    pub replacement: String,
}

/// In the order of the text, without overlap.
enum Edits {
    Any(Vec<Edit>),
    /// There is one for nearly every character, so only the chosen ones get a string.
    OfCharacters(Vec<(Range<usize>, char)>),
}

pub struct Candidates {
    edits: Edits,
    /// The number of things that the rate is a share of.
    population: usize,
}

impl Candidates {
    /// Where edits overlap, the earliest is kept.
    pub fn new(mut edits: Vec<Edit>) -> Self {
        edits.sort_by_key(|edit| edit.bytes.start);
        edits.dedup_by(|edit, previous| edit.bytes.start < previous.bytes.end);
        Self { population: edits.len(), edits: Edits::Any(edits) }
    }

    /// Each puts a character in the place of some bytes. They are in order, and do not overlap.
    pub fn of_characters(edits: Vec<(Range<usize>, char)>) -> Self {
        Self { population: edits.len(), edits: Edits::OfCharacters(edits) }
    }

    pub fn out_of(self, population: usize) -> Self {
        Self { population, ..self }
    }

    pub fn choose(self, rate: f64, rng: &mut SeededRng) -> Vec<Edit> {
        let wanted = ((rate * self.population as f64).round() as usize).max(usize::from(rate > 0.0));
        match self.edits {
            Edits::Any(edits) => sample(edits, wanted, rng),
            Edits::OfCharacters(edits) => (sample(edits, wanted, rng).into_iter())
                .map(|(bytes, character)| Edit { bytes, replacement: character.into() })
                .collect(),
        }
    }
}

/// Keeps the order of `items`.
fn sample<T>(mut items: Vec<T>, wanted: usize, rng: &mut SeededRng) -> Vec<T> {
    // The place breaks a tie.
    let ranks: Vec<u64> =
        (0..items.len() as u64).map(|place| u64::from(rng.0.next_u32()) << 32 | place).collect();
    if wanted < ranks.len() {
        let cutoff = *ranks.clone().select_nth_unstable(wanted).1;
        let mut ranks = ranks.into_iter();
        items.retain(|_| ranks.next().is_some_and(|rank| rank < cutoff));
    }
    items
}
