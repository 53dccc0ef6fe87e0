//! Talks to `peers.py`, which stays warm between its turns.

use std::{
    env,
    fs::{self, File},
    io::{BufRead, BufReader, Write},
    path::{Path, PathBuf},
    process::{Child, ChildStdout, Command, Stdio},
};

use serde_json::Value;
use wolfcheck_tests::Sandbox;

pub const MINILM: &str = "sentence-transformers/all-MiniLM-L6-v2";
const LOG: &str = "peers.log";

pub struct Peers {
    process: Child,
    answers: BufReader<ChildStdout>,
    sandbox: Sandbox,
}

impl Peers {
    /// They read the encoders that Wolfcheck has downloaded.
    pub fn start() -> Self {
        Self::start_with(&[])
    }

    pub fn start_with(variables: &[(&str, &str)]) -> Self {
        let path = |variable| PathBuf::from(env::var_os(variable).expect("./run bench sets this"));
        let encoder = |name: &str| path("WOLFCHECK_CACHE_DIR").join("encoders").join(name.replace('/', "--"));
        let (tests, sandbox) = (Path::new(env!("CARGO_MANIFEST_DIR")), Sandbox::default());
        let mut process = Command::new(path("PEERS_PYTHON"))
            .arg(tests.join("benches/speed/peers.py"))
            .args([
                encoder("FacebookAI/roberta-base"),
                tests.join("../backend/starters/starter-plain"),
                encoder(MINILM),
            ])
            .envs(variables.iter().copied())
            .current_dir(sandbox.path(""))
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(File::create(sandbox.path(LOG)).unwrap())
            .spawn()
            .unwrap();
        Self { answers: BufReader::new(process.stdout.take().unwrap()), process, sandbox }
    }

    pub fn ask(&mut self, request: Value) -> Value {
        let mut answer = String::new();
        let sent = writeln!(self.process.stdin.as_mut().unwrap(), "{request}");
        let has_answered =
            sent.and_then(|()| self.answers.read_line(&mut answer)).is_ok_and(|bytes| bytes > 0);
        assert!(has_answered, "The peers stopped: {}", fs::read_to_string(self.sandbox.path(LOG)).unwrap());
        serde_json::from_str(&answer).unwrap()
    }
}

impl Drop for Peers {
    fn drop(&mut self) {
        // This closes its input first, which ends it.
        let _ = self.process.wait();
    }
}
