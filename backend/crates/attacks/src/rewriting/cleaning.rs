//! Strips an LLM's reasoning, introduction, code fences and closing remarks from its rewrite.

use wolfcheck_shared::chat::opens_with_refusal;

use super::{fences::unfenced, notes::without_notes, without_reasoning};

const GREETINGS: &[&str] = &["of course", "sure", "certainly", "absolutely", "okay", "here is", "here's"];
/// Words with which a model speaks of its task.
const TASK_WORDS: &[&str] =
    &["version", "rewrit", "restyl", "revised", "style", " tone", " text", "would report"];
const SIGN_OFFS: &[&str] = &["i hope this", "hope this helps", "let me know", "feel free", "would you like"];
/// These open a closing remark if the line also mentions the task.
const REMARKS: &[&str] = &[
    "note",
    "this ",
    "rewrit",
    "the rewrit",
    "the revis",
    "in this ",
    "i've ",
    "i have ",
    "i kept",
    "i used",
];
/// With these a model announces its answer, after a copy of the text or after its reasoning.
const ANNOUNCEMENTS: &[&str] = &["rewritten", "here is my response", "final answer"];

#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
pub enum Unusable {
    #[error("The LLM wrote nothing.")]
    Empty,
    #[error("The LLM refused.")]
    Refused,
    #[error("The LLM's reply is not a rewrite of the text.")]
    Unrelated,
    #[error("The LLM left the text as it was.")]
    Unchanged,
    #[error("The LLM read or wrote only a part of the text.")]
    Fragment,
}

fn normalised(text: &str) -> String {
    text.trim_start_matches(['*', '(', '#', '_', ' ']).to_lowercase().replace('’', "'")
}

pub fn clean(reply: &str, original: &str) -> Result<String, Unusable> {
    let source = normalised(original);
    // What the article says itself is not a remark by the model.
    let opens_with = |line: &str, openings: &[&str]| {
        openings.iter().any(|opening| normalised(line).starts_with(opening) && !source.contains(opening))
    };
    let mentions_task =
        |line: &str| TASK_WORDS.iter().any(|word| normalised(line).contains(word) && !source.contains(word));
    let is_remark = |line: &str| {
        mentions_task(line) && REMARKS.iter().any(|opening| normalised(line).starts_with(opening))
    };
    let is_separator = |line: &str| line.trim().chars().all(|c| "-*`".contains(c));

    let answer = without_reasoning(reply);
    let is_refusal = opens_with_refusal(answer, original);
    let answer = unfenced(answer, original);
    let answer = answer.trim();
    let announced = answer.rmatch_indices('\n').find_map(|(at, _)| {
        let (lead, rest) = answer[at + 1..].split_once(':')?;
        (opens_with(lead, ANNOUNCEMENTS) && !lead.contains('\n')).then_some(rest)
    });
    let answer = without_notes(announced.unwrap_or(answer), original);
    // The model's introduction ends in a colon, on a line of its own or before the article.
    let answer = match answer.split_once(':') {
        Some((lead, rest)) if lead.len() < 160 && lead.lines().count() <= 3 && mentions_task(lead) => {
            rest.trim_start_matches('*')
        }
        Some((lead, rest)) if lead.len() < 80 && opens_with(lead, GREETINGS) && rest.starts_with('\n') => {
            rest
        }
        _ => answer,
    };
    let mut lines: Vec<&str> = answer.lines().skip_while(|line| is_separator(line)).collect();
    while let [_, .., last] = lines[..]
        && (is_separator(last) || opens_with(last, SIGN_OFFS) || is_remark(last))
    {
        lines.pop();
    }

    let text = lines.join("\n");
    let text = text.trim();
    let unwrapped = text
        .strip_prefix('"')
        .and_then(|inner| inner.strip_suffix('"'))
        .filter(|inner| !inner.contains('"') && !original.starts_with('"'));
    match unwrapped.unwrap_or(text) {
        _ if is_refusal => Err(Unusable::Refused),
        text if !text.contains(char::is_alphanumeric) => Err(Unusable::Empty),
        text => Ok(text.to_owned()),
    }
}
