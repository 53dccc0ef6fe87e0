//! Puts a reply together from a server's whole answer, or from the chunks of its stream.

use serde_json::Value;
use wolfcheck_shared::chat::{Ending, Reply};

#[derive(Default)]
pub struct Answer {
    pub reply: Reply,
    /// The server has said why the reply ends.
    pub has_ended: bool,
    is_at_cap: bool,
    shows_reasoning: bool,
}

impl From<Reply> for Answer {
    fn from(reply: Reply) -> Self {
        Self { reply, ..Self::default() }
    }
}

impl Answer {
    /// `part` is `message` or `delta`. Reasoning comes in fields of its own, and is left out.
    pub fn append(&mut self, document: &Value, part: &str) {
        let (choice, usage, reply) = (&document["choices"][0], &document["usage"], &mut self.reply);
        let (part, has_text) =
            (&choice[part], |value: &Value| value.as_str().is_some_and(|text| !text.trim().is_empty()));
        reply.text.push_str(part["content"].as_str().unwrap_or_default());
        // Mistral's reasoning models give a list of pieces.
        for piece in part["content"].as_array().into_iter().flatten() {
            reply.text.push_str(piece["text"].as_str().unwrap_or_default());
            self.shows_reasoning |= piece["type"] == "thinking";
        }

        reply.prompt_tokens = usage["prompt_tokens"].as_u64().or(reply.prompt_tokens);
        let written = usage["completion_tokens"].as_u64();
        // Gemini's reasoning shows only in the total.
        let paid = usage["total_tokens"].as_u64().zip(reply.prompt_tokens);
        let paid = paid.map(|(total, prompt)| total.saturating_sub(prompt));
        reply.reply_tokens = written.max(paid).or(reply.reply_tokens);
        self.shows_reasoning |= has_text(&part["reasoning"])
            || has_text(&part["reasoning_content"])
            || usage["completion_tokens_details"]["reasoning_tokens"].as_u64() > Some(0)
            || paid.zip(written).is_some_and(|(paid, written)| paid > written);

        let finish = choice["finish_reason"].as_str().unwrap_or_default().to_lowercase();
        self.has_ended |= !finish.is_empty();
        self.is_at_cap |= finish == "length";
        reply.ending = match finish.as_str() {
            _ if has_text(&part["refusal"]) || finish.starts_with("content_filter") => Ending::Refused,
            "" | "stop" | "eos" | "eos_token" | "end_turn" => reply.ending,
            "refusal" | "tool_calls" | "function_call" => Ending::Refused,
            _ => Ending::CutOff,
        };
    }

    /// A model that reaches the cap with nothing to show has spent it on something.
    pub fn has_reasoned(&self) -> bool {
        let text = self.reply.text.trim();
        let inline = text.rsplit_once("</think>").map_or(text.starts_with("<think>"), |(reasoning, _)| {
            !reasoning.trim_start_matches("<think>").trim().is_empty()
        });
        self.shows_reasoning || inline || (self.is_at_cap && text.is_empty())
    }

    pub fn is_at_cap(&self) -> bool {
        self.is_at_cap
    }
}
