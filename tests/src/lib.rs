//! Runs the real binary, with a folder of its own, for tests and benchmarks.

mod cluster;
mod target;

use std::{
    env, fs,
    io::{BufRead, BufReader},
    path::PathBuf,
    process::{Child, Command, Output, Stdio},
    sync::{Arc, mpsc},
    thread::{self, JoinHandle},
    time::{Duration, Instant},
};

use reqwest::blocking::{Client, Response};
use serde_json::{Value, json};
use tempfile::TempDir;

pub use self::{cluster::Cluster, target::Target};

pub const MEMBER: &str = "ada";
pub const PASSWORD: &str = "a long enough password";

/// A scratch folder that commands run in. Encoders come from the launcher's cache.
#[derive(Clone)]
pub struct Sandbox {
    folder: Arc<TempDir>,
    variables: Vec<(String, String)>,
}

impl Default for Sandbox {
    fn default() -> Self {
        Self {
            folder: Arc::new(TempDir::new().unwrap()),
            variables: vec![("WOLFCHECK_DATA_DIR".to_owned(), "data".to_owned())],
        }
    }
}

impl Sandbox {
    pub fn with(mut self, variable: &str, value: &str) -> Self {
        self.variables.push((variable.to_owned(), value.to_owned()));
        self
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::write(self.path(name), content).unwrap();
    }

    /// `arguments` are split at white space.
    pub fn command(&self, arguments: &str) -> Command {
        let mut command =
            Command::new(env::current_exe().unwrap().parent().unwrap().with_file_name("wolfcheck"));
        command
            .args(arguments.split_whitespace())
            .current_dir(self.folder.path())
            .envs(self.variables.clone());
        command
    }

    pub fn run(&self, arguments: &str) -> Output {
        self.command(arguments).output().unwrap()
    }

    #[track_caller]
    pub fn json(&self, arguments: &str) -> Value {
        let output = self.run(&format!("{arguments} --json"));
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        serde_json::from_slice(&output.stdout).unwrap()
    }

    #[track_caller]
    pub fn check_fails(&self, arguments: &str, cause: &str) {
        let output = self.run(arguments);
        let message = String::from_utf8_lossy(&output.stderr);
        assert!(!output.status.success() && output.stdout.is_empty(), "{arguments} did not fail");
        assert!(message.contains(cause) && !message.contains("panicked"), "{arguments}: {message}");
    }

    /// Gives it once it is waiting for jobs.
    pub fn work(&self) -> Worker {
        let log = self.path("worker.log");
        let mut command = self.command("worker --until-input-closes");
        let process = command.stdin(Stdio::piped()).stderr(fs::File::create(&log).unwrap()).spawn().unwrap();
        let worker = Worker { process, sandbox: self.clone() };
        eventually("the worker to start", || {
            assert!(!worker.log().contains("error:"), "{}", worker.log());
            worker.log().contains("waiting for jobs")
        });
        worker
    }

    pub fn serve(self) -> Server {
        let mut process = self.command("serve --listen 127.0.0.1:0").stderr(Stdio::piped()).spawn().unwrap();
        let lines = BufReader::new(process.stderr.take().unwrap()).lines().map_while(Result::ok);
        let (sender, opening_lines) = mpsc::channel();
        let log = thread::spawn(move || {
            lines.inspect(|line| drop(sender.send(line.clone()))).collect::<Vec<_>>().join("\n")
        });
        let mut set_up_secret = None;
        let url = opening_lines.iter().find_map(|line| {
            set_up_secret =
                set_up_secret.take().or(line.split_once("/join#").map(|(_, secret)| secret.to_owned()));
            Some(line.split_once("ready at ")?.1.split(' ').next()?.to_owned())
        });
        let Some(url) = url else {
            panic!("The server stopped with {:?}: {}", process.wait(), log.join().unwrap());
        };
        let client = Client::builder()
            .no_proxy()
            .cookie_store(true)
            .timeout(Duration::from_secs(300))
            .build()
            .unwrap();
        Server { sandbox: self, url, client, set_up_secret, process, log: Some(log) }
    }
}

pub struct Worker {
    pub sandbox: Sandbox,
    process: Child,
}

impl Worker {
    pub fn log(&self) -> String {
        fs::read_to_string(self.sandbox.path("worker.log")).unwrap()
    }

    pub fn signal(&self, name: &str) {
        signal(self.process.id(), name);
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

pub fn signal(process: u32, name: &str) {
    assert!(Command::new("sh").args(["-c", &format!("kill -{name} {process}")]).status().unwrap().success());
}

#[track_caller]
pub fn eventually(what: &str, mut is_so: impl FnMut() -> bool) {
    let start = Instant::now();
    while !is_so() {
        assert!(start.elapsed() < Duration::from_secs(180), "Waited in vain for {what}");
        thread::sleep(Duration::from_millis(50));
    }
}

pub struct Server {
    pub sandbox: Sandbox,
    pub url: String,
    pub client: Client,
    pub set_up_secret: Option<String>,
    process: Child,
    log: Option<JoinHandle<String>>,
}

impl Server {
    pub fn start() -> Self {
        Sandbox::default().serve()
    }

    pub fn get(&self, path: &str) -> Response {
        self.client.get(format!("{}{path}", self.url)).send().unwrap()
    }

    pub fn send(&self, path: &str, body: &Value) -> Response {
        self.client.post(format!("{}{path}", self.url)).json(body).send().unwrap()
    }

    #[track_caller]
    pub fn post(&self, path: &str, body: Value) -> Value {
        let response = self.send(path, &body);
        assert!(response.status().is_success(), "{}", response.text().unwrap());
        response.json().unwrap()
    }

    #[track_caller]
    pub fn read(&self, path: &str) -> Value {
        self.get(path).error_for_status().unwrap().json().unwrap()
    }

    pub fn delete(&self, path: &str) -> Response {
        self.client.delete(format!("{}{path}", self.url)).send().unwrap()
    }

    /// Creates the first account, or signs in to it.
    pub fn signed_in(self) -> Self {
        let path = if self.set_up_secret.is_some() { "/api/v1/accounts" } else { "/api/v1/sign-in" };
        self.post(path, json!({"invitation": self.set_up_secret, "name": MEMBER, "password": PASSWORD}));
        self
    }

    pub fn upload(&self, path: &str, file: impl Into<Vec<u8>>) -> Response {
        self.client.post(format!("{}{path}", self.url)).body(file.into()).send().unwrap()
    }

    pub fn process_id(&self) -> u32 {
        self.process.id()
    }

    /// Whether it ended well.
    pub fn wait(&mut self) -> bool {
        self.process.wait().unwrap().success()
    }

    /// Stops the server, and gives all that it logged.
    pub fn stop(&mut self) -> String {
        self.process.kill().unwrap();
        self.process.wait().unwrap();
        self.log.take().map(|log| log.join().unwrap()).unwrap_or_default()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.stop();
    }
}

/// `None` once the process has ended.
pub fn peak_memory_mb(process: u32) -> Option<u64> {
    let status = fs::read_to_string(format!("/proc/{process}/status")).ok()?;
    let kibibytes: u64 = status
        .lines()
        .find_map(|line| line.strip_prefix("VmHWM:")?.trim().strip_suffix(" kB")?.parse().ok())?;
    Some(kibibytes * 1024 / 1_000_000)
}
