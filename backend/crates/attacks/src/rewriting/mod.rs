//! Has an LLM restyle a text, and decides whether what came back is a rewrite.

mod cleaning;
mod fences;
mod meaning;
mod notes;
mod reasoning;
mod relevance;

use wolfcheck_datasets::fingerprint;
use wolfcheck_shared::chat::{Ending, Listener, Llm, LlmError, Request, estimate_tokens};

pub use self::{
    cleaning::{Unusable, clean},
    meaning::{change_of_facts, change_of_meaning, is_entailed, is_on_topic},
    reasoning::without_reasoning,
    relevance::is_rewrite_of,
};

const TASK: &str = "You restyle texts. Keep every fact, name and number, and add none. Answer with the rewritten text alone.";
const OWN_WORDS: &str = "Use your own words, and begin differently.";
/// With its rewrite, a passage fits a context of 2,048 tokens.
const LONGEST_PASSAGE: usize = 2_000;
/// A shorter passage that fails is not split again.
const SHORTEST_SPLIT: usize = 400;

pub type Rewrite = Result<String, Unusable>;

pub fn rewrite(
    llm: &dyn Llm,
    instruction: &str,
    text: &str,
    listener: Option<Listener>,
) -> Result<Rewrite, LlmError> {
    by_passage(text, listener, |passage, listener| ask(llm, instruction, passage, None, listener))
}

/// For the first sentences of an article. A small model would copy them, or go on to invent the rest.
pub fn rewrite_opening(llm: &dyn Llm, instruction: &str, opening: &str) -> Result<Rewrite, LlmError> {
    let instruction = format!("{instruction} {OWN_WORDS}");
    by_passage(opening, None, |passage, _| ask(llm, &instruction, passage, Some(passage.len() * 2 / 3), None))
}

/// The text as it comes back into English from `language`.
pub fn back_translate(llm: &dyn Llm, language: &str, text: &str) -> Result<Rewrite, LlmError> {
    let translate = |language: &str, text: &str| {
        ask(llm, &format!("Translate the text into {language}."), text, None, None)
    };
    by_passage(text, None, |passage, _| match translate(language, passage)? {
        Ok(translation) => translate("English", &translation),
        unusable => Ok(unusable),
    })
}

/// A long text is rewritten passage by passage, and is unusable if any passage is.
fn by_passage(
    text: &str,
    mut listener: Option<Listener>,
    write: impl Fn(&str, Option<Listener>) -> Result<Rewrite, LlmError>,
) -> Result<Rewrite, LlmError> {
    let mut pending = vec![text.trim()];
    let mut passages: Vec<String> = Vec::new();
    while let Some(passage) = pending.pop() {
        let outcome = if passage.len() > LONGEST_PASSAGE {
            Err(Unusable::Fragment)
        } else {
            write(passage, listener.as_mut().map(|send| &mut **send as Listener))?
        };
        match outcome {
            Ok(reply) if !is_rewrite_of(passage, &reply) => return Ok(Err(Unusable::Unrelated)),
            Ok(rewritten) => {
                passages.push(rewritten);
                if listener.as_mut().is_some_and(|send| !send("\n\n")) {
                    return Err(LlmError::Cancelled);
                }
            }
            Err(Unusable::Fragment) if passage.len() >= SHORTEST_SPLIT => {
                let (first, second) = halve(passage);
                pending.extend([second, first]);
            }
            Err(reason) => return Ok(Err(reason)),
        }
    }
    let whole = passages.join("\n\n");
    Ok(if fingerprint(&whole) == fingerprint(text) { Err(Unusable::Unchanged) } else { Ok(whole) })
}

fn ask(
    llm: &dyn Llm,
    instruction: &str,
    passage: &str,
    enough_bytes: Option<usize>,
    listener: Option<Listener>,
) -> Result<Rewrite, LlmError> {
    let request = Request {
        system: TASK.to_owned(),
        // A small model mostly copies the text unless the instruction is the last thing that it reads.
        user: format!("{passage}\n\n{instruction}"),
        max_tokens: 2 * estimate_tokens(passage) as u32 + 48,
        enough_bytes,
        ..Request::default()
    };
    let reply = llm.complete(&request, listener)?;
    Ok(match reply.ending {
        Ending::Refused => Err(Unusable::Refused),
        Ending::CutOff | Ending::Overflow => Err(Unusable::Fragment),
        Ending::Finished if reply.is_prompt_cut(&request) => Err(Unusable::Fragment),
        Ending::Finished => clean(&reply.text, passage),
    })
}

/// Cuts near the middle: at a paragraph's end if there is one, else a sentence's, else a word's.
fn halve(passage: &str) -> (&str, &str) {
    let middle = passage.len() / 2;
    let nearest = |separator: &str| {
        let ends = passage.match_indices(separator).map(|(at, _)| at + separator.len());
        ends.min_by_key(|end| end.abs_diff(middle)).filter(|end| end.abs_diff(middle) < middle * 3 / 4)
    };
    let cut = ["\n", ". ", " "].into_iter().find_map(nearest).unwrap_or(passage.floor_char_boundary(middle));
    (passage[..cut].trim(), passage[cut..].trim())
}
