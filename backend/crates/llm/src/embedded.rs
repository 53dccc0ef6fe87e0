//! llama.cpp in a child process, so that a crash or a full GPU never takes verdicts down.
//!
//! The two exchange lines of JSON over the child's standard input and output.

use std::{
    collections::HashMap,
    fs,
    io::{BufRead, BufReader, Write},
    os::unix::fs::MetadataExt,
    path::Path,
    process::{Child, ChildStdout, Command, Stdio},
    sync::{
        Arc, Weak,
        atomic::{AtomicU64, Ordering::Relaxed},
        mpsc::{self, Receiver, RecvTimeoutError, Sender},
    },
    thread,
};

use anyhow::{Context, Result, bail};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use wolfcheck_shared::chat::{Listener, Llm, LlmError, Reply, Request};

use crate::waiting::POLL_INTERVAL;

pub const DEFAULT_MODEL: &str = "HuggingFaceTB/SmolLM2-1.7B-Instruct";
pub const DEFAULT_CONCURRENCY: usize = 8;
pub const MAX_CONCURRENCY: usize = 32;

/// The number is the request's id.
#[derive(Serialize, Deserialize)]
pub enum ToChild {
    Start(u64, Request),
    Stop(u64),
}

#[derive(Serialize, Deserialize)]
pub enum FromChild {
    Text(u64, String),
    Done(u64, Reply),
    Failed(String),
}

pub struct Embedded {
    name: String,
    concurrency: usize,
    /// Makes the command that runs the engine.
    launcher: Box<dyn Fn() -> Result<Command> + Send + Sync>,
    /// Started on first use, and again after a crash.
    child: Arc<Mutex<Option<Connection>>>,
    next_id: AtomicU64,
}

struct Connection {
    process: Child,
    /// Lines for a thread to write, since a write to a child that has stopped reading would never return.
    input: Sender<String>,
    pending: HashMap<u64, Sender<FromChild>>,
}

impl Embedded {
    pub fn new(
        model: &str,
        concurrency: usize,
        launcher: impl Fn() -> Result<Command> + Send + Sync + 'static,
    ) -> Self {
        let version = local_version(Path::new(model)).map(|version| format!(" ({version})"));
        let (name, launcher) =
            (format!("{model}{}, embedded", version.unwrap_or_default()), Box::new(launcher));
        Self { name, concurrency, launcher, child: Arc::default(), next_id: AtomicU64::new(0) }
    }

    fn start(&self) -> Result<Connection> {
        let mut process = (self.launcher)()?.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        let (mut pipe, output) =
            process.stdin.take().zip(process.stdout.take()).context("The child has no pipes")?;
        let child = Arc::downgrade(&self.child);
        thread::spawn(move || relay(output, &child));
        let (input, lines) = mpsc::channel::<String>();
        // A child that has exited has given its reason, which says more than a failed write.
        thread::spawn(move || lines.iter().try_for_each(|line| writeln!(pipe, "{line}")));
        Ok(Connection { process, input, pending: HashMap::new() })
    }

    fn submit(&self, id: u64, request: &Request) -> Result<Receiver<FromChild>> {
        let mut child = self.child.lock();
        let connection = match &mut *child {
            Some(connection) => connection,
            none => none.insert(self.start()?),
        };
        let (sender, receiver) = mpsc::channel();
        connection.pending.insert(id, sender);
        connection.send(&ToChild::Start(id, request.clone()))?;
        Ok(receiver)
    }

    /// `None` if it was cancelled.
    fn exchange(
        &self,
        is_cancelled: &dyn Fn() -> bool,
        request: &Request,
        mut listener: Option<Listener>,
    ) -> Result<Option<Reply>> {
        let id = self.next_id.fetch_add(1, Relaxed);
        let receiver = self.submit(id, request)?;
        loop {
            let text = match receiver.recv_timeout(POLL_INTERVAL) {
                Ok(FromChild::Text(_, text)) => text,
                Ok(FromChild::Done(_, reply)) => return Ok(Some(reply)),
                Ok(FromChild::Failed(message)) => bail!(message),
                Err(RecvTimeoutError::Timeout) => String::new(),
                Err(error) => bail!(error),
            };
            if is_cancelled() || listener.as_mut().is_some_and(|listener| !listener(&text)) {
                if let Some(connection) = &mut *self.child.lock() {
                    connection.pending.remove(&id);
                    connection.send(&ToChild::Stop(id))?;
                }
                return Ok(None);
            }
        }
    }
}

/// Changes with a local model's files, so that replies stored for an earlier model at that path are not used.
fn local_version(model: &Path) -> Option<String> {
    let mut files: Vec<_> = match fs::read_dir(model) {
        Ok(entries) => entries
            .filter_map(|entry| Some(entry.ok()?.path()))
            .filter(|file| {
                file.extension()
                    .is_some_and(|kind| kind == "safetensors" || kind == "json" || kind == "jinja")
            })
            .collect(),
        Err(_) => vec![model.to_owned()],
    };
    files.sort();
    let mut digest = Sha256::new();
    for file in files {
        let file = fs::metadata(file).ok()?;
        digest.update(format!("{} {} {}\n", file.len(), file.mtime(), file.mtime_nsec()));
    }
    Some(digest.finalize()[..4].iter().map(|byte| format!("{byte:02x}")).collect())
}

/// Passes each of the child's messages to its request. When the child fails, every pending request gets the reason.
fn relay(output: ChildStdout, child: &Weak<Mutex<Option<Connection>>>) -> Option<()> {
    let mut failure = None;
    for line in BufReader::new(output).lines().map_while(Result::ok) {
        let message =
            serde_json::from_str(&line).unwrap_or_else(|error| FromChild::Failed(error.to_string()));
        let child = child.upgrade()?;
        let mut child = child.lock();
        let pending = &mut child.as_mut()?.pending;
        let sender = match &message {
            FromChild::Text(id, _) => pending.get(id).cloned(),
            FromChild::Done(id, _) => pending.remove(id),
            FromChild::Failed(reason) => {
                failure = Some(reason.clone());
                break;
            }
        };
        sender.and_then(|sender| sender.send(message).ok());
    }
    let mut connection = child.upgrade()?.lock().take()?;
    let reason = failure.unwrap_or_else(|| match connection.process.wait() {
        Ok(status) => format!("its process stopped ({status})"),
        Err(error) => error.to_string(),
    });
    connection.pending.values().for_each(|sender| drop(sender.send(FromChild::Failed(reason.clone()))));
    Some(())
}

impl Llm for Embedded {
    fn name(&self) -> String {
        self.name.clone()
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
        self.exchange(is_cancelled, request, listener)
            .map_err(|error| LlmError::Failed(format!("The embedded LLM failed: {error:#}")))?
            .ok_or(LlmError::Cancelled)
    }
}

impl Connection {
    fn send(&mut self, message: &ToChild) -> Result<()> {
        let _ = self.input.send(serde_json::to_string(message)?);
        Ok(())
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}
