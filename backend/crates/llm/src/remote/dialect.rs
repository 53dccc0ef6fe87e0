//! Writes a request's body, and learns from a server's answers which parameters it takes.

use std::collections::HashSet;

use parking_lot::Mutex;
use serde_json::{Value, json};
use wolfcheck_shared::chat::Request;

/// Parameters that a request can do without. `max_tokens` gives way to `max_completion_tokens`.
const OPTIONAL: [&str; 4] = ["max_tokens", "temperature", "seed", "stream_options"];
/// Ollama, OpenAI and Gemini turn reasoning off by the first, and llama.cpp and vLLM by the second.
const AGAINST_REASONING: [&str; 2] = ["reasoning_effort", "chat_template_kwargs"];

/// What is done about reasoning, which counts towards the cap on tokens and comes before any of the answer.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reasoning {
    /// Nothing, since many servers refuse the parameters against it.
    #[default]
    NotSeen,
    TurnedOff,
    GivenRoom,
    /// For one request at a time, since so much can exceed a context.
    GivenMuchRoom,
}

impl Reasoning {
    /// What to try when a model has reasoned in spite of this.
    pub fn next(self) -> Option<Self> {
        match self {
            Self::NotSeen => Some(Self::TurnedOff),
            Self::TurnedOff => Some(Self::GivenRoom),
            Self::GivenRoom => Some(Self::GivenMuchRoom),
            Self::GivenMuchRoom => None,
        }
    }

    fn tokens(self) -> u32 {
        match self {
            Self::NotSeen | Self::TurnedOff => 0,
            Self::GivenRoom => 2_048,
            Self::GivenMuchRoom => 8_192,
        }
    }
}

#[derive(Default)]
pub struct Dialect {
    refused: Mutex<HashSet<&'static str>>,
    reasoning: Mutex<Reasoning>,
}

impl Dialect {
    pub fn reasoning(&self) -> Reasoning {
        *self.reasoning.lock()
    }

    pub fn learn_reasoning(&self, needed: Reasoning) {
        let mut known = self.reasoning.lock();
        *known = (*known).max(needed.min(Reasoning::GivenRoom));
    }

    pub fn body(&self, model: &str, request: &Request, reasoning: Reasoning, is_streamed: bool) -> Value {
        let refused = self.refused.lock();
        let messages =
            json!([{"role": "system", "content": request.system}, {"role": "user", "content": request.user}]);
        let mut body = json!({"model": model, "messages": messages});
        let mut set = |name: &str, value: Value| {
            if !refused.contains(name) {
                body[name] = value;
            }
        };
        set("seed", json!(request.seed));
        set("temperature", json!(request.temperature));
        if refused.contains("max_tokens") {
            // The models that want this name are those that reason.
            let room = reasoning.max(Reasoning::GivenRoom).tokens();
            set("max_completion_tokens", json!(request.max_tokens + room));
        } else {
            set("max_tokens", json!(request.max_tokens + reasoning.tokens()));
        }
        if reasoning > Reasoning::NotSeen {
            set("reasoning_effort", json!("none"));
            set("chat_template_kwargs", json!({"enable_thinking": false}));
        }
        if is_streamed {
            set("stream", json!(true));
            set("stream_options", json!({"include_usage": true}));
        }
        body
    }

    /// Leaves out of later requests what `complaint` names of `sent`. Says whether that is anything.
    pub fn learn_refusal(&self, sent: &Value, complaint: &str) -> bool {
        let was_sent = |name: &&str| sent.get(*name).is_some();
        // A complaint about the cap's size is not one about its name.
        let is_named =
            |name: &&str| complaint.contains(*name) && (*name != "max_tokens" || !is_about_size(complaint));
        let mut names: Vec<&'static str> =
            OPTIONAL.into_iter().chain(AGAINST_REASONING).filter(was_sent).filter(is_named).collect();
        if names.is_empty() && is_about_reasoning(complaint) {
            names.extend(AGAINST_REASONING.into_iter().filter(was_sent));
        }
        self.refused.lock().extend(names.iter().copied());
        !names.is_empty()
    }
}

fn is_about_size(complaint: &str) -> bool {
    ["too large", "at most", "less than", "range of"].iter().any(|sign| complaint.contains(sign))
}

/// A model that cannot stop reasoning is said to need it, in words that name no parameter.
fn is_about_reasoning(complaint: &str) -> bool {
    ["think", "reasoning"].iter().any(|sign| complaint.contains(sign))
}
