//! An LLM whose replies are stored before they are used, within a budget.
//!
//! A stored reply that is unusable is asked for again, once in a run, since its cause may have been mended.

use std::{
    collections::HashSet,
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicU64, Ordering::Relaxed},
    },
};

use anyhow::Result;
use parking_lot::Mutex;
use sha2::{Digest, Sha256};
use tokio_util::sync::CancellationToken;
use wolfcheck_shared::{
    chat::{Listener, Llm, LlmError, Reply, Request},
    limits::thousands,
};

pub trait ReplyStore: Send + Sync {
    fn find(&self, llm: &str, request: &Request) -> Result<Option<Reply>>;
    /// Takes the place of an unusable reply.
    fn save(&self, llm: &str, request: &Request, reply: &Reply) -> Result<()>;
}

pub struct CachedLlm<'a> {
    llm: &'a dyn Llm,
    replies: &'a dyn ReplyStore,
    budget: Option<u64>,
    cancel: CancellationToken,
    run: Arc<Run>,
    usage: Mutex<Usage>,
}

/// What the LLMs of one run share.
struct Run {
    tokens_spent: AtomicU64,
    /// Half of what the budget had left. The other half is for new requests, so each resumption gets further.
    asks_again_below: u64,
    may_ask_again: AtomicBool,
    /// Digests of the requests whose reply, bought in this run, is unusable.
    given_up: Mutex<HashSet<[u8; 32]>>,
}

#[derive(Default)]
struct Usage {
    tokens_used: u64,
    paid: u64,
    /// Digests of the distinct requests that were answered.
    answered: HashSet<[u8; 32]>,
    ignored_temperature: bool,
}

impl<'a> CachedLlm<'a> {
    /// `tokens_spent` is what earlier attempts took from the budget.
    pub fn new(
        llm: &'a dyn Llm,
        replies: &'a dyn ReplyStore,
        budget: Option<u64>,
        tokens_spent: u64,
    ) -> Self {
        let half_way = |budget: u64| tokens_spent + budget.saturating_sub(tokens_spent) / 2;
        let run = Arc::new(Run {
            tokens_spent: tokens_spent.into(),
            asks_again_below: budget.map_or(u64::MAX, half_way),
            may_ask_again: true.into(),
            given_up: Mutex::default(),
        });
        Self { llm, replies, budget, cancel: CancellationToken::new(), run, usage: Mutex::default() }
    }

    /// Once `cancel` is cancelled, every request ends with [`LlmError::Cancelled`], those under way too.
    pub fn cancelled_by(self, cancel: &CancellationToken) -> Self {
        Self { cancel: cancel.clone(), ..self }
    }

    /// Takes stored replies as they are, usable or not.
    pub fn without_asking_again(self) -> Self {
        self.run.may_ask_again.store(false, Relaxed);
        self
    }

    /// Another LLM on the same budget and store.
    pub fn with_llm(&self, llm: &'a dyn Llm) -> Self {
        Self { llm, cancel: self.cancel.clone(), run: self.run.clone(), usage: Mutex::default(), ..*self }
    }

    /// With its own count of calls and of tokens used.
    pub fn with_new_usage(&self) -> Self {
        self.with_llm(self.llm)
    }

    /// What its distinct requests would have cost if none had been stored.
    pub fn tokens_used(&self) -> u64 {
        self.usage.lock().tokens_used
    }

    pub fn tokens_spent(&self) -> u64 {
        self.run.tokens_spent.load(Relaxed)
    }

    /// How many distinct requests were answered, and how many of those were paid for.
    pub fn calls(&self) -> (u64, u64) {
        let usage = self.usage.lock();
        (usage.answered.len() as u64, usage.paid)
    }

    pub fn ignored_temperature(&self) -> bool {
        self.usage.lock().ignored_temperature
    }

    fn call_and_save(&self, request: &Request, listener: Option<Listener>) -> Result<Reply, LlmError> {
        if let Some(budget) = self.budget.filter(|&budget| self.tokens_spent() >= budget) {
            let budget = thousands(budget as usize);
            return Err(LlmError::Exhausted(format!(
                "The budget of {budget} tokens is spent. Raise it to go on."
            )));
        }
        let reply = self.llm.complete_unless(&|| self.cancel.is_cancelled(), request, listener)?;
        if !reply.is_usable(request) {
            self.run.given_up.lock().insert(self.digest(request));
        }
        self.replies.save(&self.name(), request, &reply).map_err(store_error)?;
        self.run.tokens_spent.fetch_add(reply.tokens_spent(request), Relaxed);
        self.usage.lock().paid += 1;
        Ok(reply)
    }

    fn should_ask_again(&self, request: &Request, stored: &Reply) -> bool {
        !stored.is_usable(request)
            && self.run.may_ask_again.load(Relaxed)
            && self.tokens_spent() < self.run.asks_again_below
            && !self.run.given_up.lock().contains(&self.digest(request))
    }

    /// If the LLM cannot answer, the stored replies stand, so a finished run can be repeated without it.
    fn ask_again(
        &self,
        request: &Request,
        stored: Reply,
        listener: Option<Listener>,
    ) -> Result<Reply, LlmError> {
        match self.call_and_save(request, listener) {
            Err(LlmError::Exhausted(cause) | LlmError::Unavailable(cause) | LlmError::Failed(cause)) => {
                if self.run.may_ask_again.swap(false, Relaxed) {
                    tracing::warn!("Unusable replies of earlier runs are not asked for again. {cause}");
                }
                Ok(stored)
            }
            outcome => outcome,
        }
    }

    fn digest(&self, request: &Request) -> [u8; 32] {
        Sha256::digest(format!("{} {request:?}", self.name())).into()
    }
}

/// A boxed `anyhow::Error` hides the type of its outermost error, so the context must come first.
fn store_error(error: anyhow::Error) -> LlmError {
    LlmError::Other(error.context("The store of replies failed").into())
}

impl Llm for CachedLlm<'_> {
    fn name(&self) -> String {
        self.llm.name()
    }

    fn concurrency(&self) -> usize {
        self.llm.concurrency()
    }

    fn complete(&self, request: &Request, listener: Option<Listener>) -> Result<Reply, LlmError> {
        if self.cancel.is_cancelled() {
            return Err(LlmError::Cancelled);
        }
        let reply = match self.replies.find(&self.name(), request).map_err(store_error)? {
            Some(stored) if self.should_ask_again(request, &stored) => {
                self.ask_again(request, stored, listener)?
            }
            Some(reply) => reply,
            None => self.call_and_save(request, listener)?,
        };
        let mut usage = self.usage.lock();
        if usage.answered.insert(self.digest(request)) {
            usage.tokens_used += reply.tokens_spent(request);
        }
        usage.ignored_temperature |= reply.ignored_temperature;
        Ok(reply)
    }
}

#[cfg(test)]
mod tests {
    use std::io;

    use super::*;
    use crate::embedded::Embedded;

    struct FullDisk;

    impl ReplyStore for FullDisk {
        fn find(&self, _: &str, _: &Request) -> Result<Option<Reply>> {
            Err(io::Error::from(io::ErrorKind::StorageFull).into())
        }

        fn save(&self, _: &str, _: &Request, _: &Reply) -> Result<()> {
            Ok(())
        }
    }

    #[test]
    fn a_failure_of_the_store_keeps_its_type() {
        let llm = Embedded::new("unused", 1, || anyhow::bail!("It is never started"));
        let error = CachedLlm::new(&llm, &FullDisk, None, 0).complete(&Request::default(), None).unwrap_err();
        assert!(anyhow::Error::from(error).chain().any(|cause| cause.is::<io::Error>()));
    }
}
