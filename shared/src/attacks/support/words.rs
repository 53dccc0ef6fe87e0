//! Splits a text into words and sentences, and marks those that attacks must leave alone.

use std::ops::Range;

use unicode_segmentation::UnicodeSegmentation;

use super::Edit;

pub struct Word<'a> {
    pub text: &'a str,
    pub start: usize,
    /// Part of an address, a tag, a handle or a figure.
    pub is_code: bool,
    pub is_quoted: bool,
}

impl Word<'_> {
    pub fn bytes(&self) -> Range<usize> {
        self.start..self.end()
    }

    pub fn end(&self) -> usize {
        self.start + self.text.len()
    }

    pub fn is_plain(&self) -> bool {
        !self.is_code && self.text.bytes().all(|byte| byte.is_ascii_alphabetic())
    }
}

pub fn split(text: &str) -> Vec<Word<'_>> {
    let mut words = Vec::new();
    let (mut offset, mut is_quoted) = (0, false);
    for chunk in text.split_inclusive(char::is_whitespace) {
        let is_code = chunk.contains(|c: char| c.is_numeric() || "/@#=_<>".contains(c))
            || chunk.trim_end_matches(|c: char| !c.is_alphabetic()).contains('.');
        for (at, piece) in chunk.split_word_bound_indices() {
            match piece {
                "\"" => is_quoted = !is_quoted,
                "“" => is_quoted = true,
                "”" | "\n" => is_quoted = false,
                _ if piece.starts_with(char::is_alphanumeric) => {
                    words.push(Word { text: piece, start: offset + at, is_code, is_quoted });
                }
                _ => {}
            }
        }
        offset += chunk.len();
    }
    words
}

/// The graphemes that are a single character, with their byte offsets.
pub fn lone_characters(text: &str) -> impl Iterator<Item = (usize, char)> {
    let (mut characters, mut at) = (Vec::with_capacity(text.len()), 0);
    // Two ASCII characters are two graphemes, unless they end a line together. That spares most of the slow search.
    for run in text.as_bytes().chunk_by(|&a, &b| !(a | b).is_ascii() || (a, b) == (b'\r', b'\n')) {
        if let &[byte] = run {
            characters.push((at, char::from(byte)));
        } else {
            let graphemes = text[at..at + run.len()].grapheme_indices(true);
            characters.extend(
                graphemes
                    .filter_map(|(offset, grapheme)| Some((at + offset, grapheme.parse::<char>().ok()?))),
            );
        }
        at += run.len();
    }
    characters.into_iter()
}

/// Whether `word` is in `list`, whose entries are separated by white space.
pub fn is_listed(list: &str, word: &str) -> bool {
    list.split_ascii_whitespace().any(|entry| entry.eq_ignore_ascii_case(word))
}

pub fn is_negation(word: &str) -> bool {
    is_listed(include_str!("../../../data/negations.txt"), word)
}

pub fn capitalised(text: &str) -> String {
    let mut letters = text.chars();
    letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect()
}

/// Replaces `words[span]`, keeping a capital first letter and correcting an "a" or "an" before it.
pub fn replace(text: &str, words: &[Word], span: Range<usize>, replacement: &str) -> Edit {
    let (first, end) = (&words[span.start], words[span.end - 1].end());
    let replacement = if first.text.starts_with(char::is_uppercase) {
        capitalised(replacement)
    } else {
        replacement.into()
    };
    let article = span.start.checked_sub(1).map(|i| &words[i]).filter(|before| {
        matches!(before.text, "a" | "an" | "A" | "An") && &text[before.end()..first.start] == " "
    });
    let needs_n = replacement.starts_with(|c| "aeiouAEIOU".contains(c));
    match article {
        Some(article) if needs_n != (article.text.len() == 2) => Edit {
            bytes: article.start..end,
            replacement: format!("{}{} {replacement}", &article.text[..1], if needs_n { "n" } else { "" }),
        },
        _ => Edit { bytes: first.start..end, replacement },
    }
}

pub fn sentences<'a>(text: &'a str, words: &'a [Word<'a>]) -> impl Iterator<Item = &'a [Word<'a>]> {
    words.chunk_by(|word, next| {
        let between = &text[word.end()..next.start];
        let is_abbreviation = word.text.len() == 1
            || (word.text.contains('.') && !word.text.contains(char::is_numeric))
            || is_listed(include_str!("../../../data/abbreviations.txt"), word.text);
        let has_stop = between.contains(['!', '?']) || (between.contains('.') && !is_abbreviation);
        let starts_sentence =
            between.contains(char::is_whitespace) && !next.text.starts_with(char::is_lowercase);
        !(between.matches('\n').count() > 1 || (has_stop && starts_sentence))
    })
}

#[test]
fn lone_characters_leave_out_what_joins_its_neighbours() {
    let found: String =
        lone_characters("ab\r\nce\u{301}d\né 1\u{fe0f}\u{20e3}\u{600}xy\r").map(|(_, c)| c).collect();
    assert_eq!(found, "abcd\né y\r");
}
