//! A list of common English words, for telling a disguised word from an honest foreign one.

use std::{collections::HashSet, sync::LazyLock};

static WORDS: LazyLock<HashSet<&str>> =
    LazyLock::new(|| include_str!("../data/english-words.txt").lines().collect());

/// Whether this is a common English word or its possessive, in any case.
pub fn is_word(word: &str) -> bool {
    let word = word.to_ascii_lowercase().replace('’', "'");
    WORDS.contains(word.strip_suffix("'s").unwrap_or(&word))
}
