//! Keeps an open page up to date with what jobs and other members do.

use std::time::Duration;

use leptos::{prelude::*, task::spawn_local_scoped_with_cancellation};

use crate::{api, app::Session};

const INTERVAL: Duration = Duration::from_secs(5);

/// Calls `refresh` every few seconds, for as long as the caller's page is open and can be seen.
pub fn poll(refresh: impl Fn() + 'static) {
    let tick = move || {
        if !document().hidden() {
            untrack(&refresh);
        }
    };
    // A scoped task would hold on to the page's owner, which the router cleans up only by dropping it.
    if let Ok(timer) = set_interval_with_handle(tick, INTERVAL) {
        on_cleanup(move || timer.clear());
    }
}

/// Looks for new, deleted and promoted detectors now. For a member, who may be waiting for a job, it keeps looking.
pub fn watch_detectors() {
    let (session, look): (Session, _) = (expect_context(), Trigger::new());
    Effect::new(move || {
        look.track();
        let Some((_, known)) = untrack(|| session.server.value()) else { return };
        spawn_local_scoped_with_cancellation(async move {
            // Much follows the session, so it is left alone unless there is news.
            if api::detectors().await.is_ok_and(|detectors| detectors != known) {
                session.server.reload();
            }
        });
    });
    poll(move || {
        if session.is_signed_in() {
            look.notify();
        }
    });
}
