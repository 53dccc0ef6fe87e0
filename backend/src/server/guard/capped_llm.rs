//! The LLM as visitors get it: within a number of tokens a day.

use wolfcheck_shared::chat::{Listener, Llm, LlmError, Reply, Request};
use wolfcheck_store::Store;

use crate::runtime::wait;

pub struct CappedLlm<'a> {
    pub llm: &'a dyn Llm,
    pub store: &'a Store,
    pub daily_tokens: u64,
}

impl Llm for CappedLlm<'_> {
    fn name(&self) -> String {
        self.llm.name()
    }

    fn concurrency(&self) -> usize {
        self.llm.concurrency()
    }

    /// The longest possible reply is set aside first. One that is cancelled or fails stays charged at that.
    fn complete(&self, request: &Request, listener: Option<Listener>) -> Result<Reply, LlmError> {
        let uncounted = |error: anyhow::Error| {
            tracing::error!("{error:#}");
            LlmError::Failed("Rewriting is not available at the moment. Try again later.".to_owned())
        };
        let most =
            Reply { reply_tokens: Some(request.max_tokens.into()), ..Reply::default() }.tokens_spent(request);
        let day = wait(self.store.reserve_visitor_tokens(most, self.daily_tokens)).map_err(uncounted)?;
        let day = day.ok_or_else(|| {
            LlmError::Exhausted(
                "This demo has used up today's LLM rewrites. The other attacks still work.".to_owned(),
            )
        })?;
        // What the LLM's server says of a failure is for the operator.
        let reply = self.llm.complete(request, listener).map_err(|error| match error {
            LlmError::Cancelled => error,
            other => uncounted(other.into()),
        })?;
        wait(self.store.settle_visitor_tokens(&day, most, reply.tokens_spent(request))).map_err(uncounted)?;
        Ok(reply)
    }
}
