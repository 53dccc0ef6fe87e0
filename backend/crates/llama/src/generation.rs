//! One reply while it is being generated.

use anyhow::{Result, ensure};
use llama_cpp_2::{model::LlamaModel, sampling::LlamaSampler, token::LlamaToken};
use wolfcheck_llm::embedded::FromChild;
use wolfcheck_shared::chat::{Ending, Reply, Request};

use crate::template::Markup;

const TOP_K: i32 = 40;

pub struct Generation {
    pub id: u64,
    /// The prompt, and the reply so far.
    pub tokens: Vec<LlamaToken>,
    pub sampler: LlamaSampler,
    prompt_tokens: usize,
    max_tokens: usize,
    enough_bytes: Option<usize>,
    bytes: Vec<u8>,
    text: String,
}

impl Generation {
    pub fn new(model: &LlamaModel, id: u64, request: &Request) -> Result<Self> {
        let tokens = prompt(model, request)?;
        Ok(Self {
            id,
            prompt_tokens: tokens.len(),
            tokens,
            max_tokens: request.max_tokens as usize,
            enough_bytes: request.enough_bytes,
            sampler: sampler(model, request)?,
            bytes: request.started_answer.clone().into_bytes(),
            text: String::new(),
        })
    }

    /// The most tokens that it can take up in the context.
    pub fn context_tokens(&self) -> usize {
        self.prompt_tokens + self.max_tokens
    }

    /// All but the last token, which must be decoded anew to give the next one.
    pub fn settled_tokens(&self) -> &[LlamaToken] {
        &self.tokens[..self.tokens.len() - 1]
    }

    /// Says whether the reply has ended.
    pub fn append(&mut self, model: &LlamaModel, token: LlamaToken, messages: &mut Vec<FromChild>) -> bool {
        let vocabulary = model.vocab();
        let piece = vocabulary.token_to_piece(token, false, None);
        let has_enough = self.enough_bytes.is_some_and(|enough| self.bytes.len() >= enough);
        let is_finished = vocabulary.is_eog(token) || (has_enough && piece.starts_with(b"\n"));
        if !is_finished {
            self.tokens.push(token);
            self.bytes.extend(piece);
            // A character may be split over tokens, so the end waits until it is whole.
            let text = String::from_utf8_lossy(&self.bytes);
            let text = text.trim_end_matches(char::REPLACEMENT_CHARACTER);
            messages.push(FromChild::Text(self.id, text[self.text.len()..].to_owned()));
            text.clone_into(&mut self.text);
        }
        let has_ended = is_finished || self.tokens.len() >= self.context_tokens();
        if has_ended {
            let reply = Reply {
                text: self.text.clone(),
                ending: if is_finished { Ending::Finished } else { Ending::CutOff },
                prompt_tokens: Some(self.prompt_tokens as u64),
                reply_tokens: Some((self.tokens.len() - self.prompt_tokens) as u64),
                ..Reply::default()
            };
            messages.push(FromChild::Done(self.id, reply));
        }
        has_ended
    }
}

/// Only the template's own text may hold special tokens.
fn prompt(model: &LlamaModel, request: &Request) -> Result<Vec<LlamaToken>> {
    let Markup { before, between, after } = Markup::of(model)?;
    let vocabulary = model.vocab();
    let markup = |text: &str| vocabulary.tokenize(text.as_bytes(), false, true);
    let words = |text: &str| vocabulary.tokenize(text.as_bytes(), false, false);
    let mut opening = vocabulary.tokenize(before.as_bytes(), true, true);
    // The template and the tokenizer may each add the first token.
    if vocabulary.should_add_bos() && opening.starts_with(&[vocabulary.bos(); 2]) {
        opening.remove(0);
    }
    let system = [opening, words(&request.system), markup(&between)];
    let rest = [words(&request.user), markup(&after), words(&request.started_answer)];
    let tokens = [system, rest].concat().concat();
    ensure!(!tokens.is_empty(), "The prompt is empty");
    Ok(tokens)
}

fn sampler(model: &LlamaModel, request: &Request) -> Result<LlamaSampler> {
    let grammar = request.grammar.as_deref().map(|grammar| LlamaSampler::grammar(model, grammar, "root"));
    let choice = if request.temperature > 0.0 {
        let Request { temperature, seed, .. } = *request;
        vec![LlamaSampler::top_k(TOP_K), LlamaSampler::temp(temperature), LlamaSampler::dist(seed)]
    } else {
        vec![LlamaSampler::greedy()]
    };
    Ok(LlamaSampler::chain_simple(grammar.transpose()?.into_iter().chain(choice)))
}
