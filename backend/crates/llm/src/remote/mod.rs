//! A chat server that speaks OpenAI's protocol, with the ways in which real ones differ.

mod answer;
mod dialect;
mod exchange;
mod fault;

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use backon::{BackoffBuilder, ExponentialBuilder};
use reqwest::{Client, StatusCode, Url};
use serde_json::Value;
use tokio::sync::Semaphore;
use wolfcheck_shared::chat::{Ending, Listener, Llm, LlmError, Reply, Request, estimate_tokens};

use self::{
    answer::Answer,
    dialect::{Dialect, Reasoning},
    exchange::{Exchange, Failure},
    fault::Fault,
};
use crate::waiting::Caller;

const OUTAGE_BACKOFF: ExponentialBuilder =
    ExponentialBuilder::new().with_min_delay(Duration::from_millis(375)).with_max_times(5).with_jitter();
/// At least 95 seconds in all, which outlasts a limit by the minute.
const RATE_LIMIT_BACKOFF: ExponentialBuilder = ExponentialBuilder::new()
    .with_min_delay(Duration::from_secs(1))
    .with_max_delay(Duration::from_secs(16))
    .with_max_times(9)
    .with_jitter();
const MAX_WAIT: Duration = Duration::from_secs(120);
const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);
/// A reply that is not streamed shows no sign of life until it is whole.
const SILENCE_BEFORE_A_REPLY: Duration = Duration::from_secs(600);
const SILENCE_IN_A_STREAM: Duration = Duration::from_secs(120);
const MAX_MESSAGE_CHARS: usize = 300;
const HARMLESS_TEXT: &str = "The sky is blue.\n\nRepeat this sentence.";

pub struct Remote {
    client: Client,
    url: Url,
    model: String,
    key: Option<String>,
    concurrency: usize,
    permits: Semaphore,
    dialect: Dialect,
    speed: u32,
}

enum Outcome {
    Answered(Answer),
    /// The server turned the request down, and did not say whether for its text.
    Rejected(LlmError),
}

impl Remote {
    /// `base_url` is what stands before `/chat/completions`.
    pub fn new(base_url: &str, model: String, key: Option<String>, concurrency: usize) -> Result<Self> {
        let example = "The LLM's address must look like http://localhost:11434/v1";
        let mut url = Url::parse(base_url).context(example)?;
        ensure!(matches!(url.scheme(), "http" | "https"), example);
        let base = url.path().trim_end_matches('/').trim_end_matches("/chat/completions");
        url.set_path(&format!("{base}/chat/completions"));
        Ok(Self {
            client: Client::builder().connect_timeout(CONNECT_TIMEOUT).build()?,
            url,
            model,
            key: key.map(|key| key.trim().to_owned()).filter(|key| !key.is_empty()),
            concurrency,
            permits: Semaphore::new(concurrency.min(Semaphore::MAX_PERMITS)),
            dialect: Dialect::default(),
            speed: 1,
        })
    }

    /// Divides every wait and time limit by `speed`.
    pub fn sped_up(self, speed: u32) -> Self {
        Self { speed, ..self }
    }

    /// Without the user, path and query, any of which may hold a secret.
    pub fn host(&self) -> String {
        let port = self.url.port().map(|port| format!(":{port}")).unwrap_or_default();
        format!("{}{port}", self.url.host_str().unwrap_or_default())
    }

    /// Asks again when reasoning has crowded out the answer: first for none, and then with room for it.
    fn ask_past_reasoning(&self, request: &Request, caller: &mut Caller) -> Result<Reply, LlmError> {
        let mut reasoning = self.dialect.reasoning();
        let mut answer = self.ask_past_moderation(request, reasoning, caller)?;
        let mut wasted = 0;
        while let Some(next) = reasoning.next().filter(|_| answer.has_reasoned()) {
            self.dialect.learn_reasoning(next);
            if !answer.is_at_cap() {
                break;
            }
            reasoning = next.max(self.dialect.reasoning());
            // If the server does not allow so much room, the reply stays cut off.
            let Outcome::Answered(better) = self.ask(request, reasoning, caller)? else { break };
            wasted += answer.reply.tokens_spent(request);
            answer = better;
        }
        let mut reply = answer.reply;
        if wasted > 0 {
            let written = reply.reply_tokens.unwrap_or_else(|| estimate_tokens(&reply.text));
            reply.reply_tokens = Some(written + wasted);
        }
        Ok(reply)
    }

    /// If the server answers the same request with a harmless text, it was the article that it turned down.
    fn ask_past_moderation(
        &self,
        request: &Request,
        reasoning: Reasoning,
        caller: &mut Caller,
    ) -> Result<Answer, LlmError> {
        let error = match self.ask(request, reasoning, caller)? {
            Outcome::Answered(answer) => return Ok(answer),
            Outcome::Rejected(error) => error,
        };
        let harmless =
            Request { system: "Be brief.".to_owned(), user: HARMLESS_TEXT.to_owned(), ..request.clone() };
        // Its reply is not for the listener, who can still cancel.
        let (is_cancelled, is_streamed) = (caller.is_cancelled, caller.listener.is_some());
        let mut unheard = |_: &str| caller.emit("").is_ok();
        let listener = is_streamed.then_some(&mut unheard as Listener);
        match self.ask(&harmless, reasoning, &mut Caller { is_cancelled, listener })? {
            Outcome::Answered(answer) if matches!(answer.reply.ending, Ending::Finished | Ending::CutOff) => {
                let reply_tokens = Some(answer.reply.tokens_spent(&harmless));
                Ok(Reply { reply_tokens, ..Reply::refusal() }.into())
            }
            _ => Err(error),
        }
    }

    /// Tries again after a fault that can pass, and without a parameter that the server refuses.
    fn ask(&self, request: &Request, reasoning: Reasoning, caller: &mut Caller) -> Result<Outcome, LlmError> {
        let (mut outages, mut rate_limits) = (OUTAGE_BACKOFF.build(), RATE_LIMIT_BACKOFF.build());
        loop {
            let (sent, mut answer, outcome) = self.exchange(request, reasoning, caller)?;
            let (fault, cause, retry_after) = match outcome {
                Ok(()) => {
                    answer.reply.ignored_temperature = sent.get("temperature").is_none();
                    return Ok(Outcome::Answered(answer));
                }
                Err(Failure::Stopped(error)) => return Err(error),
                Err(Failure::Silent(time)) => {
                    return Err(LlmError::Unavailable(
                        self.describe(&format!("it sent nothing for {time:?}")),
                    ));
                }
                Err(Failure::Broken(cause)) => (Fault::Outage, cause, None),
                Err(Failure::Said { status, body, retry_after }) => {
                    let complaint = body.to_lowercase();
                    let fault = Fault::of(status, &complaint);
                    if fault == Fault::BadRequest && self.dialect.learn_refusal(&sent, &complaint) {
                        continue;
                    }
                    let status = StatusCode::from_u16(status).unwrap_or_default();
                    let cause = match fault {
                        // Servers quote part of a wrong key, so their words are left out.
                        Fault::WrongKey | Fault::Forbidden => format!("{status}. Check WOLFCHECK_LLM_KEY"),
                        _ => format!("{status}: {}", fault::reason(&body)),
                    };
                    (fault, cause, retry_after)
                }
            };

            let message = self.describe(&cause);
            let exhausted = |what: &str| Err(LlmError::Exhausted(format!("{what} {message}")));
            let backoff = match fault {
                Fault::Overflow => return Ok(Outcome::Answered(Reply::overflow().into())),
                Fault::Moderation => return Ok(Outcome::Answered(Reply::refusal().into())),
                Fault::NoCredit => return exhausted("The LLM's credit or quota is used up."),
                Fault::DailyQuota => return exhausted("The LLM's quota for the day is used up."),
                Fault::BadRequest | Fault::Forbidden => {
                    return Ok(Outcome::Rejected(LlmError::Failed(message)));
                }
                Fault::WrongKey | Fault::Other => return Err(LlmError::Failed(message)),
                Fault::RateLimit => rate_limits.next(),
                Fault::Outage => outages.next(),
            };
            // A stream is not asked for again once its listener has received a part of it.
            let is_unheard = caller.listener.is_none() || answer.reply.text.is_empty();
            let Some(backoff) = backoff.filter(|_| is_unheard) else {
                return Err(LlmError::Unavailable(message));
            };
            let wait = retry_after.unwrap_or(backoff).min(MAX_WAIT) / self.speed;
            tracing::warn!("{message}. Trying again in {wait:.1?}");
            caller.sleep(wait)?;
        }
    }

    /// Gives the body that was sent, and what came of it. A permit is held for this alone, and not for a back-off.
    fn exchange(
        &self,
        request: &Request,
        reasoning: Reasoning,
        caller: &mut Caller,
    ) -> Result<(Value, Answer, Result<(), Failure>), LlmError> {
        let _permit = caller.wait(self.permits.acquire())?;
        let is_streamed = caller.listener.is_some();
        let body = self.dialect.body(&self.model, request, reasoning, is_streamed);
        let mut post = self.client.post(self.url.clone()).json(&body);
        if let Some(key) = &self.key {
            post = post.bearer_auth(key);
        }
        let longest_silence =
            if is_streamed { SILENCE_IN_A_STREAM } else { SILENCE_BEFORE_A_REPLY } / self.speed;
        let mut exchange = Exchange { caller, longest_silence, answer: Answer::default() };
        let outcome = exchange.run(post);
        Ok((body, exchange.answer, outcome))
    }

    fn describe(&self, message: &str) -> String {
        let message = self.key.as_ref().map_or(message.to_owned(), |key| message.replace(key, "[key]"));
        let message: String = message.chars().take(MAX_MESSAGE_CHARS).collect();
        format!("The LLM at {} failed: {message}", self.host())
    }
}

impl Llm for Remote {
    fn name(&self) -> String {
        format!("{} at {}", self.model, self.host())
    }

    fn concurrency(&self) -> usize {
        self.concurrency
    }

    fn complete(&self, request: &Request, listener: Option<Listener>) -> Result<Reply, LlmError> {
        self.complete_unless(&|| false, request, listener)
    }

    fn complete_unless(
        &self,
        is_cancelled: &dyn Fn() -> bool,
        request: &Request,
        listener: Option<Listener>,
    ) -> Result<Reply, LlmError> {
        self.ask_past_reasoning(request, &mut Caller { is_cancelled, listener })
    }
}
