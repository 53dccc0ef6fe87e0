//! llama.cpp in a child process, so that a crash or a full GPU never takes verdicts down.
//!
//! The two talk in lines of JSON over the child's standard input and output.

mod child;
mod convert;
mod generated;
mod gguf;
mod model_files;

use std::{
    io::{BufRead, BufReader, Write},
    process::{Child, ChildStdin, ChildStdout, Command, Stdio},
    time::Duration,
};

use anyhow::{Context, Result, bail};
use parking_lot::FairMutex;
use serde::{Deserialize, Serialize};
use wolfcheck_shared::chat::{Listener, Llm, LlmError, Reply, Request};

pub use self::{child::serve_parent, generated::write_generated_model, model_files::provide_gguf};

pub const DEFAULT_MODEL: &str = "HuggingFaceTB/SmolLM2-1.7B-Instruct";

#[derive(Serialize, Deserialize)]
enum ToChild {
    Ask(Request),
    Stop,
}

#[derive(Serialize, Deserialize)]
enum FromChild {
    Text(String),
    Done(Reply),
    Failed(String),
}

pub struct Embedded {
    model: String,
    /// Makes the command that runs [`serve_parent`].
    launcher: Box<dyn Fn() -> Result<Command> + Send + Sync>,
    /// Started on first use, and again after a crash.
    child: FairMutex<Option<Connection>>,
}

struct Connection {
    process: Child,
    input: ChildStdin,
    output: BufReader<ChildStdout>,
}

impl Embedded {
    pub fn new(model: String, launcher: impl Fn() -> Result<Command> + Send + Sync + 'static) -> Self {
        Self { model, launcher: Box::new(launcher), child: FairMutex::new(None) }
    }

    fn start(&self) -> Result<Connection> {
        let mut process = (self.launcher)()?.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        let (input, output) =
            process.stdin.take().zip(process.stdout.take()).context("The child has no pipes")?;
        Ok(Connection { process, input, output: BufReader::new(output) })
    }
}

impl Llm for Embedded {
    fn name(&self) -> String {
        format!("{}, embedded", self.model)
    }

    fn concurrency(&self) -> usize {
        1
    }

    fn complete(&self, request: &Request, mut listener: Option<Listener>) -> Result<Reply, LlmError> {
        let mut slot = loop {
            match self.child.try_lock_for(Duration::from_millis(250)) {
                _ if listener.as_mut().is_some_and(|hear| !hear("")) => return Err(LlmError::Cancelled),
                Some(slot) => break slot,
                None => {}
            }
        };
        let reply = slot.take().map_or_else(|| self.start(), Ok).and_then(|mut connection| {
            let reply = connection.exchange(request, listener)?;
            *slot = Some(connection);
            Ok(reply)
        });
        reply
            .map_err(|error| LlmError::Failed(format!("The embedded LLM failed: {error:#}")))?
            .ok_or(LlmError::Cancelled)
    }
}

impl Connection {
    /// `None` if the listener lost interest.
    fn exchange(&mut self, request: &Request, mut listener: Option<Listener>) -> Result<Option<Reply>> {
        // A child that could not load its model has said why and gone, so reading tells more than a failed write.
        let _ = self.send(&ToChild::Ask(request.clone()));
        let mut is_wanted = true;
        loop {
            let mut line = String::new();
            if self.output.read_line(&mut line)? == 0 {
                bail!("its process stopped ({})", self.process.wait()?);
            }
            match serde_json::from_str(&line)? {
                FromChild::Text(text) if is_wanted && listener.as_mut().is_some_and(|hear| !hear(&text)) => {
                    is_wanted = false;
                    self.send(&ToChild::Stop)?;
                }
                FromChild::Text(_) => {}
                FromChild::Done(reply) => return Ok(is_wanted.then_some(reply)),
                FromChild::Failed(message) => bail!(message),
            }
        }
    }

    fn send(&mut self, message: &ToChild) -> Result<()> {
        Ok(writeln!(self.input, "{}", serde_json::to_string(message)?)?)
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}
