//! Keeps a detector's name from jobs while a command or an import makes it.

use std::time::Duration;

use anyhow::Result;
use tokio::task::JoinHandle;
use wolfcheck_store::Store;

use crate::{
    App,
    runtime::{self, block_on},
};

const RENEWAL: Duration = Duration::from_secs(5);

/// Ends when it is dropped, or soon after its process dies.
#[must_use]
pub struct Reservation {
    store: Store,
    hold: String,
    renewal: JoinHandle<()>,
}

/// Fails now if a detector could not be saved under this name, or if that would take it from a job.
pub fn reserve(app: &App, name: &str) -> Result<Reservation> {
    let (store, detectors) = (app.store()?.clone(), app.detector_store()?);
    super::detectors::ensure_valid_id(name)?;
    let hold = block_on(store.hold_name(name))?;
    let reservation =
        Reservation { renewal: runtime::handle().spawn(renew(store.clone(), hold.clone())), store, hold };
    // After the hold, so that no job can finish in between.
    detectors.prepare(Some(name))?;
    Ok(reservation)
}

async fn renew(store: Store, hold: String) {
    loop {
        tokio::time::sleep(RENEWAL).await;
        if let Err(error) = store.renew_name_hold(&hold).await {
            tracing::warn!("Could not renew the hold on a detector's name: {error:#}");
        }
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        self.renewal.abort();
        // If this fails, the hold lapses.
        let _ = block_on(self.store.end_name_hold(&self.hold));
    }
}
