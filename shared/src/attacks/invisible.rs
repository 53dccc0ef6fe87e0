//! Hides invisible characters inside words.

use super::{Candidates, Definition, Neighbours, SeededRng, Stage, words};

/// Each is a grapheme of its own, so a change holds nothing but the hidden character.
const INVISIBLES: [char; 6] = ['\u{200B}', '\u{2060}', '\u{2062}', '\u{2063}', '\u{2064}', '\u{FEFF}'];

pub struct Invisible;

impl Definition for Invisible {
    const TITLE: &str = "Invisible characters";
    const DESCRIPTION: &str = "Hidden inside words, as a share of all characters.";
    const STAGE: Stage = Stage::Characters;
    const STRESS_TRIALS: &[(&str, f64)] = &[("10% invisible characters", 0.1)];

    fn candidates(text: &str, _: &Neighbours, rng: &mut SeededRng) -> Candidates {
        let edits = words::lone_characters(text).filter_map(|(at, c)| {
            let is_inside_word = c.is_alphanumeric() && text[..at].ends_with(char::is_alphanumeric);
            let hidden = rng.pick(&INVISIBLES).filter(|_| is_inside_word)?;
            Some((at..at, *hidden))
        });
        Candidates::of_characters(edits.collect()).out_of(text.chars().count())
    }
}
