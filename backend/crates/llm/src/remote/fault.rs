//! What a server's error means. No two servers say it alike, and a status alone does not tell.

use serde_json::Value;

/// How OpenAI, llama.cpp, vLLM and Anthropic each say that a prompt is too long.
const OVERFLOW: &[&str] = &[
    "context_length",
    "context length",
    "context size",
    "context window",
    "exceed_context",
    "prompt is too long",
];
/// Azure, OpenAI, OpenRouter, DeepSeek and Alibaba. Other words for it are found out by a second request.
const MODERATION: &[&str] = &[
    "content_filter",
    "content_policy",
    "invalid_prompt",
    "requires moderation",
    "content exists risk",
    "data_inspection_failed",
];
/// OpenAI sends these as a 429, and Anthropic as a 400.
const NO_CREDIT: &[&str] =
    &["insufficient_quota", "credit balance", "api usage limits", "insufficient balance"];
/// Gemini has the same message for a minute's quota and a day's, and tells them apart in the quota's id.
const DAILY: &[&str] = &["perday", "per day", "per_day", "per-day", "daily"];

#[derive(Clone, Copy, PartialEq)]
pub enum Fault {
    Overflow,
    Moderation,
    NoCredit,
    DailyQuota,
    RateLimit,
    Outage,
    WrongKey,
    /// The key, or else the text.
    Forbidden,
    /// A parameter, or else the text.
    BadRequest,
    Other,
}

impl Fault {
    /// `complaint` is the whole body, in lower case.
    pub fn of(status: u16, complaint: &str) -> Self {
        let says = |signs: &[&str]| signs.iter().any(|sign| complaint.contains(sign));
        match status {
            401 => Self::WrongKey,
            // First, since this one may quote the article.
            _ if says(MODERATION) => Self::Moderation,
            _ if status == 402 || says(NO_CREDIT) => Self::NoCredit,
            429 if says(DAILY) => Self::DailyQuota,
            429 => Self::RateLimit,
            413 => Self::Overflow,
            400 | 422 | 500 if says(OVERFLOW) => Self::Overflow,
            400 | 422 => Self::BadRequest,
            403 | 451 => Self::Forbidden,
            408 | 409 | 500.. => Self::Outage,
            _ => Self::Other,
        }
    }
}

/// Gemini wraps its errors in a list.
fn unwrapped(document: &Value) -> &Value {
    document.get(0).unwrap_or(document)
}

/// The status that an error stands for, if the body of a 200 or a chunk of a stream holds one.
pub fn status_within(document: &Value) -> Option<u16> {
    let document = unwrapped(document);
    let whole = (document["object"] == "error").then_some(document);
    let places = [&document["error"], &document["choices"][0]["error"]];
    let error = places.into_iter().find(|error| error.is_object() || error.is_string()).or(whole)?;
    let code = error["code"].as_u64().or_else(|| error["code"].as_str()?.parse().ok());
    Some(match (code, error["type"].as_str()) {
        (Some(status @ 400..600), _) => status as u16,
        (_, Some("invalid_request_error")) => 400,
        (_, Some("rate_limit_error")) => 429,
        _ => 500,
    })
}

/// The server's own words, or else all that it sent.
pub fn reason(body: &str) -> String {
    let document: Value = serde_json::from_str(body).unwrap_or_default();
    let document = unwrapped(&document);
    let places = [
        &document["error"]["message"],
        &document["choices"][0]["error"]["message"],
        &document["error"],
        &document["message"],
        &document["detail"],
    ];
    places.into_iter().find_map(Value::as_str).unwrap_or(body).to_owned()
}
