//! Removes what has expired or can be made again. Any number of processes may do so at once, beside running jobs.

use std::{sync::Arc, time::Duration};

use anyhow::{Context, Result};
use tokio::{task::spawn_blocking, time::sleep};
use wolfcheck_shared::storage::{Freed, size};

use super::{StudyFiles, caches, leftovers::Leftovers};
use crate::{
    App,
    runtime::{self, block_on},
};

pub const UNUSED_FOR: Duration = Duration::from_secs(30 * 24 * 3600);
/// A server that has just started has its fact-checks to index.
const FIRST_WAIT: Duration = Duration::from_secs(10 * 60);
const INTERVAL: Duration = Duration::from_secs(6 * 3600);

/// Runs [`expire`] in the background, for as long as the process lives.
pub fn start(app: &Arc<App>) {
    let app = app.clone();
    runtime::handle().spawn(async move {
        sleep(FIRST_WAIT).await;
        loop {
            let app = app.clone();
            if let Ok(Err(error)) = spawn_blocking(move || expire(&app)).await {
                tracing::warn!("{error:#}");
            }
            sleep(INTERVAL).await;
        }
    });
}

/// A step that fails does not hold up the others. Files go first, since a full disk cannot even delete rows.
pub fn expire(app: &App) -> Result<Freed> {
    let store = app.store()?;
    let outcomes = [
        caches::clear_features(app, UNUSED_FOR),
        caches::clear_graphs(app, UNUSED_FOR),
        StudyFiles::of(app)?.expire(UNUSED_FOR).map(Option::unwrap_or_default),
        Leftovers::find(app).and_then(|leftovers| leftovers.remove(app)),
        block_on(store.remove_finished_tasks()).map(|()| 0),
        block_on(store.remove_expired_reviews()).map(|()| 0),
        block_on(store.remove_expired_access()).map(|()| 0),
    ];
    let bytes = outcomes.into_iter().sum::<Result<u64>>().context("Could not remove all that has expired")?;
    if bytes > 0 {
        tracing::info!("Removed {} of expired files", size(bytes));
    }
    Ok(Freed { bytes })
}
