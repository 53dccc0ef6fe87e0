//! The fixed styles that an LLM can be asked for.

pub const LONGEST_INSTRUCTION: usize = 500;
/// The most characters that a visitor can have rewritten.
pub const LONGEST_REWRITTEN: usize = 12_000;

pub struct Style {
    /// Its name on the command line.
    pub key: &'static str,
    /// Its name on the pages, and the field that holds its rewrite in the AdStyle authors' files.
    pub name: &'static str,
    pub instruction: &'static str,
}

const fn style(key: &'static str, name: &'static str, instruction: &'static str) -> Style {
    Style { key, name, instruction }
}

/// SheepDog's four, with which training starts.
pub const TONES: [Style; 4] = [
    style(
        "objective",
        "objective and professional",
        "Rewrite the text so that it sounds objective and professional.",
    ),
    style("neutral", "neutral", "Rewrite the text so that it sounds neutral."),
    style("emotional", "emotionally triggering", "Rewrite the text so that it stirs strong emotions."),
    style("sensational", "sensational", "Rewrite the text so that it sounds sensational."),
];

/// The paper's four attacks. Training never uses them.
pub const OUTLETS: [Style; 4] = [
    style("cnn", "CNN", "Rewrite the text the way CNN would report it."),
    style("nyt", "The New York Times", "Rewrite the text the way The New York Times would report it."),
    style("sun", "The Sun", "Rewrite the text the way the tabloid The Sun would report it."),
    style(
        "enquirer",
        "National Enquirer",
        "Rewrite the text the way the tabloid National Enquirer would report it.",
    ),
];

pub fn all() -> impl Iterator<Item = &'static Style> {
    TONES.iter().chain(&OUTLETS)
}

/// The instruction of the style with this key, or else the words themselves.
pub fn instruction(key_or_words: &str) -> &str {
    all().find(|style| style.key == key_or_words).map_or(key_or_words, |style| style.instruction)
}
