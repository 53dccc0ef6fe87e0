//! What a run stores as it goes: its LLM replies, and its checkpoints or its report.

use anyhow::Result;
use wolfcheck_llm::{CachedLlm, ReplyStore};
use wolfcheck_shared::chat::{Llm, Reply, Request};
use wolfcheck_store::Attempt;
use wolfcheck_training::CheckpointStore;

use crate::{App, runtime::block_on};

pub struct RunStorage<'a> {
    app: &'a App,
    /// A job's attempt is charged for replies, and stops writing files once it is superseded.
    attempt: Option<&'a Attempt>,
    token_budget: Option<u64>,
    folder: String,
}

impl<'a> RunStorage<'a> {
    pub fn for_command(app: &'a App, token_budget: Option<u64>) -> Self {
        Self { app, attempt: None, token_budget, folder: String::new() }
    }

    pub fn for_job(app: &'a App, attempt: &'a Attempt) -> Self {
        Self { attempt: Some(attempt), ..Self::for_command(app, attempt.job.request.token_budget) }
    }

    /// Runs with the same name share their checkpoints.
    pub fn with_checkpoints(self, run: &str) -> Self {
        Self { folder: format!("checkpoints/{run}"), ..self }
    }

    pub fn with_report(self, job: &str) -> Self {
        Self { folder: format!("reports/{job}"), ..self }
    }

    /// What a job's earlier attempts have spent counts towards its budget.
    pub fn cached<'b>(&'b self, llm: &'b dyn Llm) -> Result<CachedLlm<'b>> {
        let spent = match self.attempt {
            Some(attempt) => block_on(self.app.store()?.job(&attempt.job.id))?.tokens_spent,
            None => 0,
        };
        let cached = CachedLlm::new(llm, self, self.token_budget, spent);
        Ok(if self.app.config.replies_as_of.is_some() { cached.without_asking_again() } else { cached })
    }

    /// It works after the attempt has ended, too.
    pub fn clear(&self) -> Result<()> {
        block_on(self.app.store()?.prune_files(&self.folder, &[]))
    }

    fn ensure_current(&self) -> Result<()> {
        self.attempt.iter().try_for_each(|attempt| block_on(self.app.store()?.ensure_current(attempt)))
    }
}

impl ReplyStore for RunStorage<'_> {
    fn find(&self, llm: &str, request: &Request) -> Result<Option<Reply>> {
        block_on(self.app.store()?.reply(llm, request, self.app.config.replies_as_of))
    }

    fn save(&self, llm: &str, request: &Request, reply: &Reply) -> Result<()> {
        let job = self.attempt.map(|attempt| attempt.job.id.as_str());
        block_on(self.app.store()?.keep_reply(llm, request, reply, job))
    }
}

impl CheckpointStore for RunStorage<'_> {
    fn load(&self, name: &str) -> Result<Option<Vec<u8>>> {
        block_on(self.app.store()?.file(&format!("{}/{name}", self.folder)))
    }

    fn save(&self, name: &str, bytes: Vec<u8>) -> Result<()> {
        self.ensure_current()?;
        block_on(self.app.store()?.put_file(&format!("{}/{name}", self.folder), bytes))
    }

    fn keep_only(&self, names: &[String]) -> Result<()> {
        self.ensure_current()?;
        block_on(self.app.store()?.prune_files(&self.folder, names))
    }
}
