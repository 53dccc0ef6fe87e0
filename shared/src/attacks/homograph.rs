//! Swaps characters for look-alikes from other scripts.

use super::{Candidates, Definition, Neighbours, SeededRng, Stage, words};
use crate::repair::swaps_for;

pub struct Homograph;

impl Definition for Homograph {
    const TITLE: &str = "Homographs";
    const DESCRIPTION: &str = "Share of all characters swapped for look-alikes from other scripts.";
    const STAGE: Stage = Stage::Characters;
    const STRESS_TRIALS: &[(&str, f64)] = &[("5% homographs", 0.05), ("25% homographs", 0.25)];

    fn candidates(text: &str, _: &Neighbours, rng: &mut SeededRng) -> Candidates {
        let edits = words::lone_characters(text).filter_map(|(at, c)| {
            // The script is drawn first, so that one with many look-alikes does not crowd out the rest.
            let script = rng.pick(swaps_for(c))?;
            Some((at..at + 1, *rng.pick(script)?))
        });
        Candidates::of_characters(edits.collect()).out_of(text.chars().count())
    }
}
