//! Tells a job's work that it was cancelled or taken over, also while that work only waits.

use std::time::Duration;

use tokio_util::sync::CancellationToken;
use wolfcheck_store::{Attempt, Store, Superseded};

use crate::runtime;

const POLL_INTERVAL: Duration = Duration::from_millis(500);

/// The token is cancelled once the attempt is no longer the job's running one, or when `work` ends.
pub fn with_token<T>(store: &Store, attempt: &Attempt, work: impl FnOnce(&CancellationToken) -> T) -> T {
    let (store, attempt, cancel) = (store.clone(), attempt.clone(), CancellationToken::new());
    let token = cancel.clone();
    runtime::handle().spawn(async move {
        while token.run_until_cancelled(tokio::time::sleep(POLL_INTERVAL)).await.is_some() {
            // A database that does not answer has cancelled nothing.
            if store.ensure_current(&attempt).await.is_err_and(|error| error.is::<Superseded>()) {
                token.cancel();
            }
        }
    });
    let _at_the_end = cancel.clone().drop_guard();
    work(&cancel)
}
