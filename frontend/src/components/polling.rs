//! Keeps an open page up to date with what jobs and other members do.

use gloo_timers::future::TimeoutFuture;
use leptos::{prelude::*, task::spawn_local_scoped_with_cancellation};

use crate::{api, app::Session};

const INTERVAL_MS: u32 = 5_000;

/// Calls `refresh` every few seconds, for as long as the caller's page is open and can be seen.
pub fn poll(refresh: impl Fn() + 'static) {
    spawn_local_scoped_with_cancellation(async move {
        loop {
            TimeoutFuture::new(INTERVAL_MS).await;
            if !document().hidden() {
                untrack(&refresh);
            }
        }
    });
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
