//! Waits that can be cancelled, for callers that are not async.

use std::{pin::pin, sync::LazyLock, time::Duration};

use tokio::{
    runtime::{Builder, Runtime},
    time,
};
use wolfcheck_shared::chat::{Listener, LlmError};

/// How often a request that hears nothing looks whether it has been cancelled.
pub const POLL_INTERVAL: Duration = Duration::from_millis(250);

/// Its thread closes a connection whose request was dropped, after the caller has gone.
static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| {
    Builder::new_multi_thread().worker_threads(1).enable_all().build().expect("a thread can be started")
});

/// Whoever waits for one reply.
pub struct Caller<'a, 'b> {
    pub is_cancelled: &'a dyn Fn() -> bool,
    pub listener: Option<Listener<'b>>,
}

impl Caller<'_, '_> {
    pub fn emit(&mut self, text: &str) -> Result<(), LlmError> {
        let goes_on = !(self.is_cancelled)() && self.listener.as_mut().is_none_or(|listener| listener(text));
        goes_on.then_some(()).ok_or(LlmError::Cancelled)
    }

    /// Drops `future` if the caller cancels.
    pub fn wait<T>(&mut self, future: impl Future<Output = T>) -> Result<T, LlmError> {
        let mut future = pin!(future);
        loop {
            self.emit("")?;
            if let Ok(output) = RUNTIME.block_on(async { time::timeout(POLL_INTERVAL, &mut future).await }) {
                return Ok(output);
            }
        }
    }

    /// `None` if it takes longer than `limit`.
    pub fn wait_at_most<T>(
        &mut self,
        limit: Duration,
        future: impl Future<Output = T>,
    ) -> Result<Option<T>, LlmError> {
        self.wait(async move { time::timeout(limit, future).await.ok() })
    }

    pub fn sleep(&mut self, duration: Duration) -> Result<(), LlmError> {
        self.wait(async move { time::sleep(duration).await })
    }
}
