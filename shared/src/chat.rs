//! The one interface to an LLM, wherever it runs.

use serde::{Deserialize, Serialize};

const REFUSALS: &[&str] = &[
    "i won't",
    "i will not",
    "i can't",
    "i cannot",
    "i'm sorry",
    "i am sorry",
    "i'm unable",
    "i am unable",
    "i apologi",
    "i'm not able",
    "i must decline",
    "sorry, ",
    "as an ai",
];
/// No tokenizer packs more characters of news than this into a token, so a lower count means a cut prompt.
const MAX_CHARS_PER_TOKEN: usize = 8;

/// Everything that decides a reply, and so the key under which it is stored.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Request {
    pub system: String,
    pub user: String,
    /// Words that the answer is made to start with, where the back end can. The reply includes them.
    pub started_answer: String,
    /// A GBNF grammar for the rest of the answer, where the back end takes one.
    pub grammar: Option<String>,
    pub temperature: f32,
    pub seed: u32,
    pub max_tokens: u32,
    /// The reply ends at its first line break after this many bytes, where the back end can.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub enough_bytes: Option<usize>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Ending {
    #[default]
    Finished,
    /// The reply stopped early.
    CutOff,
    Refused,
    /// The request did not fit the model's context.
    Overflow,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Reply {
    pub text: String,
    pub ending: Ending,
    /// As the server counted them, if it did.
    pub prompt_tokens: Option<u64>,
    pub reply_tokens: Option<u64>,
    /// The model refused the temperature, and answered at its own.
    pub ignored_temperature: bool,
}

#[derive(Debug, thiserror::Error)]
pub enum LlmError {
    /// Waiting will not help until someone adds credit or budget.
    #[error("{0}")]
    Exhausted(String),
    /// The server is down or overloaded, so a later try may succeed.
    #[error("{0}")]
    Unavailable(String),
    #[error("The request was cancelled")]
    Cancelled,
    #[error("{0}")]
    Failed(String),
    /// A failure outside the LLM, such as a full disk, with its causes.
    #[error(transparent)]
    Other(Box<dyn std::error::Error + Send + Sync>),
}

/// Receives each new piece of a reply, and returns `false` to cancel it.
pub type Listener<'a> = &'a mut dyn FnMut(&str) -> bool;

pub trait Llm: Send + Sync {
    /// Identifies the model in the key of a stored reply. It holds no secret.
    fn name(&self) -> String;

    /// How many requests are worth making at once.
    fn concurrency(&self) -> usize;

    fn complete(&self, request: &Request, listener: Option<Listener>) -> Result<Reply, LlmError>;

    /// A back end that waits overrides this, and asks `is_cancelled` several times a second.
    fn complete_unless(
        &self,
        is_cancelled: &dyn Fn() -> bool,
        request: &Request,
        listener: Option<Listener>,
    ) -> Result<Reply, LlmError> {
        if is_cancelled() { Err(LlmError::Cancelled) } else { self.complete(request, listener) }
    }
}

/// Words that `original` has itself are no refusal.
pub fn opens_with_refusal(answer: &str, original: &str) -> bool {
    let [answer, original] = [answer, original]
        .map(|text| text.trim_start_matches(['*', '(', '#', '_', ' ']).to_lowercase().replace('’', "'"));
    REFUSALS.iter().any(|opening| answer.starts_with(opening) && !original.contains(opening))
}

/// About four characters of English make a token.
pub fn estimate_tokens(text: &str) -> u64 {
    text.chars().count().div_ceil(4) as u64
}

impl Reply {
    pub fn overflow() -> Self {
        Self { ending: Ending::Overflow, prompt_tokens: Some(0), ..Self::default() }
    }

    pub fn refusal() -> Self {
        Self { ending: Ending::Refused, ..Self::default() }
    }

    /// Ollama cuts a prompt to fit its context, and answers as if it had read it all.
    pub fn is_prompt_cut(&self, request: &Request) -> bool {
        let sent = request.system.chars().count() + request.user.chars().count();
        self.prompt_tokens.is_some_and(|read| (1..sent / MAX_CHARS_PER_TOKEN).contains(&(read as usize)))
    }

    /// Whether it is a whole answer, good or bad. One that is cut off, empty or refused is worth asking for again.
    pub fn is_usable(&self, request: &Request) -> bool {
        let answer = self.text.rsplit("</think>").next().unwrap_or_default().trim();
        self.ending == Ending::Finished
            && !self.is_prompt_cut(request)
            && answer.contains(char::is_alphanumeric)
            && !opens_with_refusal(answer, &request.user)
    }

    pub fn tokens_spent(&self, request: &Request) -> u64 {
        self.prompt_tokens
            .unwrap_or_else(|| estimate_tokens(&request.system) + estimate_tokens(&request.user))
            + self.reply_tokens.unwrap_or_else(|| estimate_tokens(&self.text))
    }
}
