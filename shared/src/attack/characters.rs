//! Attacks on letters: look-alikes, invisible characters and typos.

use unicode_segmentation::UnicodeSegmentation;

use super::{
    edits::{Dice, Edit, Options},
    words::{self, is_negation},
};
use crate::repair::swaps_for;

/// Each is a grapheme of its own, so a change holds nothing but the hidden character.
const INVISIBLES: [char; 6] = ['\u{200B}', '\u{2060}', '\u{2062}', '\u{2063}', '\u{2064}', '\u{FEFF}'];
const KEYBOARD_ROWS: [&[u8]; 3] = [b"qwertyuiop", b"asdfghjkl", b"zxcvbnm"];
const SHORTEST_WORD_FOR_TYPO: usize = 4;

/// The graphemes that are a single character, with their byte offsets.
fn lone_characters(text: &str) -> impl Iterator<Item = (usize, char)> {
    text.grapheme_indices(true).filter_map(|(at, grapheme)| Some((at, grapheme.parse().ok()?)))
}

pub fn homographs(text: &str, dice: &mut Dice) -> Options {
    let edits = lone_characters(text).filter_map(|(at, c)| {
        // The script is drawn first, so that one with many look-alikes does not crowd out the rest.
        let script = dice.pick(swaps_for(c))?;
        Some(Edit { bytes: at..at + 1, replacement: dice.pick(script)?.to_string() })
    });
    Options::new(edits.collect()).out_of(text.chars().count())
}

pub fn invisibles(text: &str, dice: &mut Dice) -> Options {
    let edits = lone_characters(text).filter_map(|(at, c)| {
        let is_inside_word = c.is_alphanumeric() && text[..at].ends_with(char::is_alphanumeric);
        let hidden = dice.pick(&INVISIBLES).filter(|_| is_inside_word)?;
        Some(Edit { bytes: at..at, replacement: hidden.to_string() })
    });
    Options::new(edits.collect()).out_of(text.chars().count())
}

pub fn typos(text: &str, dice: &mut Dice) -> Options {
    let words = words::split(text);
    let edits = words
        .iter()
        .filter(|word| word.is_plain() && word.text.len() >= SHORTEST_WORD_FOR_TYPO)
        .filter(|word| !is_negation(word.text))
        .map(|word| Edit { bytes: word.bytes(), replacement: mistype(word.text, dice) });
    Options::new(edits.collect()).out_of(words.len())
}

/// Leaves the first and last letters, which is why the word stays readable.
fn mistype(word: &str, dice: &mut Dice) -> String {
    let mut letters = word.as_bytes().to_vec();
    let at = 1 + dice.below(letters.len() - 2);
    match dice.below(4) {
        0 if at + 2 < letters.len() && letters[at] != letters[at + 1] => letters.swap(at, at + 1),
        1 => drop(letters.remove(at)),
        2 => letters[at] = neighbouring_key(letters[at], dice),
        _ => letters.insert(at, letters[at]),
    }
    letters.into_iter().map(char::from).collect()
}

fn neighbouring_key(letter: u8, dice: &mut Dice) -> u8 {
    let pairs = KEYBOARD_ROWS.iter().flat_map(|row| row.windows(2));
    let small = letter.to_ascii_lowercase();
    let beside: Vec<u8> =
        pairs.filter(|pair| pair.contains(&small)).flatten().copied().filter(|&key| key != small).collect();
    let key = dice.pick(&beside).copied().unwrap_or(small);
    if letter.is_ascii_uppercase() { key.to_ascii_uppercase() } else { key }
}
