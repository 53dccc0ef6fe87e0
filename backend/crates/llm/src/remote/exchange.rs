//! One HTTP request to the server, and the reading of what comes back.

use std::time::{Duration, SystemTime};

use reqwest::{
    RequestBuilder, Response,
    header::{CONTENT_TYPE, RETRY_AFTER},
};
use serde_json::Value;
use wolfcheck_shared::chat::{Ending, LlmError};

use super::{answer::Answer, fault::status_within};
use crate::waiting::Caller;

pub enum Failure {
    /// The server's error, with the status that it has or stands for.
    Said {
        status: u16,
        body: String,
        retry_after: Option<Duration>,
    },
    /// No connection, or an answer that is none.
    Broken(String),
    /// The server sent nothing for this long.
    Silent(Duration),
    Stopped(LlmError),
}

impl From<LlmError> for Failure {
    fn from(error: LlmError) -> Self {
        Self::Stopped(error)
    }
}

pub struct Exchange<'a, 'b, 'c> {
    pub caller: &'a mut Caller<'b, 'c>,
    pub longest_silence: Duration,
    /// After a failure, what had arrived.
    pub answer: Answer,
}

impl Exchange<'_, '_, '_> {
    /// The connection is closed if this ends before the answer does.
    pub fn run(&mut self, post: RequestBuilder) -> Result<(), Failure> {
        let response = self.wait(async move { post.send().await })?;
        let (status, retry_after) = (response.status(), retry_after(&response));
        let content_type = response.headers().get(CONTENT_TYPE);
        if status.is_success()
            && content_type.is_some_and(|kind| kind.as_bytes().starts_with(b"text/event-stream"))
        {
            return self.read_stream(response);
        }
        let body = String::from_utf8_lossy(&self.wait(response.bytes())?).into_owned();
        let document: Value = serde_json::from_str(&body).unwrap_or_default();
        let failed = if status.is_success() { status_within(&document) } else { Some(status.as_u16()) };
        if let Some(status) = failed {
            return Err(Failure::Said { status, body, retry_after });
        }
        if !document["choices"][0].is_object() {
            return Err(Failure::Broken(format!("its answer holds no reply: {body}")));
        }
        self.answer.append(&document, "message");
        Ok(self.caller.emit(&self.answer.reply.text)?)
    }

    fn wait<T>(&mut self, step: impl Future<Output = reqwest::Result<T>>) -> Result<T, Failure> {
        let outcome = self.caller.wait_at_most(self.longest_silence, step)?;
        let cause = |error: reqwest::Error| anyhow::Error::from(error.without_url()).root_cause().to_string();
        outcome.ok_or(Failure::Silent(self.longest_silence))?.map_err(|error| Failure::Broken(cause(error)))
    }

    fn read_stream(&mut self, mut response: Response) -> Result<(), Failure> {
        let mut unread = Vec::new();
        loop {
            let chunk = match self.wait(response.chunk()) {
                Err(Failure::Broken(_)) if self.answer.has_ended => None,
                outcome => outcome?,
            };
            // The last line may lack its line break.
            unread.extend_from_slice(chunk.as_deref().unwrap_or(b"\n"));
            while let Some(end) = unread.iter().position(|&byte| byte == b'\n') {
                let line: Vec<u8> = unread.drain(..=end).collect();
                self.read_line(&String::from_utf8_lossy(&line))?;
            }
            if chunk.is_none() {
                break;
            }
        }
        if !self.answer.has_ended {
            self.answer.reply.ending = Ending::CutOff;
        }
        Ok(())
    }

    fn read_line(&mut self, line: &str) -> Result<(), Failure> {
        let body = match line.trim().split_once(':') {
            Some(("data", data)) => data.trim().to_owned(),
            // llama.cpp has also sent errors in a field of their own.
            Some(("error", error)) => format!(r#"{{"error": {error}}}"#),
            _ => return Ok(()),
        };
        let Ok(chunk) = serde_json::from_str::<Value>(&body) else {
            self.answer.has_ended |= body == "[DONE]";
            return Ok(());
        };
        if let Some(status) = status_within(&chunk) {
            return Err(Failure::Said { status, body, retry_after: None });
        }
        let start = self.answer.reply.text.len();
        self.answer.append(&chunk, "delta");
        Ok(self.caller.emit(&self.answer.reply.text[start..])?)
    }
}

fn retry_after(response: &Response) -> Option<Duration> {
    let value = response.headers().get(RETRY_AFTER)?.to_str().ok()?;
    match value.parse() {
        Ok(seconds) => Duration::try_from_secs_f64(seconds).ok(),
        Err(_) => httpdate::parse_http_date(value).ok()?.duration_since(SystemTime::now()).ok(),
    }
}
