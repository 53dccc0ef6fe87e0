//! The store as a training run sees it, from its own blocking threads.

use anyhow::Result;
use tokio::runtime::{Handle, Runtime};
use wolfcheck_shared::chat::{Reply, Request};
use wolfcheck_store::{Attempt, Store};
use wolfcheck_train::{Keeper, Replies};

use crate::settings::Settings;

pub struct Records {
    store: Store,
    handle: Handle,
    /// A job's attempt is charged for replies, and stops writing checkpoints once it is superseded.
    attempt: Option<Attempt>,
    folder: String,
    _runtime: Option<Runtime>,
}

impl Records {
    /// For the command line.
    pub fn open(settings: &Settings) -> Result<Self> {
        let runtime = Runtime::new()?;
        let store = runtime.block_on(Store::open(&settings.data_dir))?;
        Ok(Self {
            store,
            handle: runtime.handle().clone(),
            attempt: None,
            folder: String::new(),
            _runtime: Some(runtime),
        })
    }

    pub fn of_job(store: Store, handle: Handle, attempt: Attempt) -> Self {
        Self { store, handle, attempt: Some(attempt.clone()), folder: String::new(), _runtime: None }
            .for_run(&attempt.job.id)
    }

    /// Runs with the same name share their checkpoints.
    pub fn for_run(self, name: &str) -> Self {
        Self { folder: format!("checkpoints/{name}"), ..self }
    }

    pub fn for_report(self, job: &str) -> Self {
        Self { folder: format!("reports/{job}"), ..self }
    }

    fn ensure_current(&self) -> Result<()> {
        self.attempt.iter().try_for_each(|attempt| self.handle.block_on(self.store.ensure_current(attempt)))
    }
}

impl Replies for Records {
    fn find(&self, llm: &str, request: &Request) -> Result<Option<Reply>> {
        self.handle.block_on(self.store.reply(llm, request))
    }

    fn keep(&self, llm: &str, request: &Request, reply: &Reply) -> Result<()> {
        let job = self.attempt.as_ref().map(|attempt| attempt.job.id.as_str());
        self.handle.block_on(self.store.keep_reply(llm, request, reply, job))
    }
}

impl Keeper for Records {
    fn load(&self, name: &str) -> Result<Option<Vec<u8>>> {
        self.handle.block_on(self.store.file(&format!("{}/{name}", self.folder)))
    }

    fn save(&self, name: &str, bytes: Vec<u8>) -> Result<()> {
        self.ensure_current()?;
        self.handle.block_on(self.store.put_file(&format!("{}/{name}", self.folder), bytes))
    }

    fn keep_only(&self, names: &[String]) -> Result<()> {
        self.ensure_current()?;
        self.handle.block_on(self.store.prune_files(&self.folder, names))
    }
}
