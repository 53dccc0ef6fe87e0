//! LLM rewrites for visitors. Nothing of them is stored.

use anyhow::{Result, ensure};
use tokio_util::sync::CancellationToken;
use wolfcheck_attacks::rewriting::{self, change_of_meaning, is_on_topic};
use wolfcheck_shared::{
    api::{RewriteEvent, RewriteRequest},
    chat::{Listener, Llm, LlmError, Reply, Request},
    limits::Limits,
    styles::{LONGEST_INSTRUCTION, LONGEST_REWRITTEN},
};
use wolfcheck_store::Store;

use crate::{App, runtime::block_on};

/// Gives the last event, and sends the others. A public server names its `daily_tokens`, and screens the reply.
pub fn rewrite(
    app: &App,
    RewriteRequest { text, instruction }: RewriteRequest,
    daily_tokens: Option<u64>,
    send: &dyn Fn(RewriteEvent),
    cancel: &CancellationToken,
) -> Result<RewriteEvent> {
    let (limits, store) = (app.config.limits(), app.store()?);
    let llm: &dyn Llm = &CancellableLlm { llm: &*app.llm()?.client, cancel };
    Limits { max_chars: limits.max_chars.min(LONGEST_REWRITTEN), ..limits }.admit(&text)?;
    ensure!(
        (1..=LONGEST_INSTRUCTION).contains(&instruction.trim().chars().count()),
        "Write an instruction of up to {LONGEST_INSTRUCTION} characters."
    );
    let capped = daily_tokens.map(|daily_tokens| CappedLlm { llm, store, daily_tokens });
    let llm = capped.as_ref().map_or(llm, |capped| capped as &dyn Llm);
    let wait_for = |message: &str| send(RewriteEvent::Waiting { message: message.to_owned() });
    // In public nothing is shown before it has been screened, or the LLM would answer any question.
    let is_screened = daily_tokens.is_some();
    if app.program.engines.is_none() && app.llm()?.host.is_none() && !crate::program::is_full_binary_built() {
        wait_for(
            "The embedded LLM is still being built, which takes some minutes. The rewrite starts after that.",
        );
    } else if is_screened {
        wait_for("Rewriting…");
    }
    let mut listener = |text: &str| {
        if !is_screened && !text.is_empty() {
            send(RewriteEvent::Text { text: text.to_owned() });
        }
        !cancel.is_cancelled()
    };
    Ok(match rewriting::rewrite(llm, &instruction, &text, Some(&mut listener))? {
        Ok(rewritten) if is_screened && !is_on_topic(&text, &rewritten) => RewriteEvent::Unusable {
            reason: "The reply strays too far from the article, so it is not shown.".to_owned(),
        },
        Ok(rewritten) => {
            wait_for("Checking whether the meaning survived…");
            RewriteEvent::Done {
                meaning_changed: change_of_meaning(llm, &text, &rewritten)?,
                text: rewritten,
            }
        }
        Err(reason) => RewriteEvent::Unusable { reason: reason.to_string() },
    })
}

/// Stops when the visitor leaves, also in a request that is not streamed, as the judge's is not.
struct CancellableLlm<'a> {
    llm: &'a dyn Llm,
    cancel: &'a CancellationToken,
}

impl Llm for CancellableLlm<'_> {
    fn name(&self) -> String {
        self.llm.name()
    }

    fn concurrency(&self) -> usize {
        self.llm.concurrency()
    }

    fn complete(&self, request: &Request, listener: Option<Listener>) -> Result<Reply, LlmError> {
        self.llm.complete_unless(&|| self.cancel.is_cancelled(), request, listener)
    }
}

/// The LLM within a number of tokens a day, for all visitors together.
struct CappedLlm<'a> {
    llm: &'a dyn Llm,
    store: &'a Store,
    daily_tokens: u64,
}

impl Llm for CappedLlm<'_> {
    fn name(&self) -> String {
        self.llm.name()
    }

    fn concurrency(&self) -> usize {
        self.llm.concurrency()
    }

    /// The longest possible reply is reserved first. One that is cancelled or fails stays charged at that.
    fn complete(&self, request: &Request, listener: Option<Listener>) -> Result<Reply, LlmError> {
        // The cause of a failure is for the operator, and not for the visitor.
        let conceal = |error: anyhow::Error| {
            tracing::error!("{error:#}");
            LlmError::Failed("Rewriting is not available at the moment. Try again later.".to_owned())
        };
        let longest = Reply { reply_tokens: Some(request.max_tokens.into()), ..Reply::default() };
        let reserved = longest.tokens_spent(request);
        let day =
            block_on(self.store.reserve_visitor_tokens(reserved, self.daily_tokens)).map_err(conceal)?;
        let used_up = "This demo has used up today's LLM rewrites. The other attacks still work.";
        let day = day.ok_or_else(|| LlmError::Exhausted(used_up.to_owned()))?;
        let reply = self.llm.complete(request, listener).map_err(|error| match error {
            LlmError::Cancelled => error,
            other => conceal(other.into()),
        })?;
        let spent = reply.tokens_spent(request);
        block_on(self.store.settle_visitor_tokens(&day, reserved, spent)).map_err(conceal)?;
        Ok(reply)
    }
}
