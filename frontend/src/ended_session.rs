//! Requests that met the end of the member's session. They wait for a new one, so that the page loses nothing.

use futures_channel::oneshot::{Sender, channel};
use leptos::prelude::*;

thread_local! {
    static WAITING: ArcRwSignal<Vec<Sender<()>>> = ArcRwSignal::new(Vec::new());
}

/// Whether the same member has signed in again, so that the request may be sent once more.
pub async fn wait_for_sign_in() -> bool {
    let (sender, receiver) = channel();
    WAITING.with(|waiting| waiting.write().push(sender));
    receiver.await.is_ok()
}

/// It is reactive.
pub fn has_ended() -> bool {
    WAITING.with(|waiting| !waiting.read().is_empty())
}

pub fn resume_requests() {
    for sender in take_waiting() {
        // Its page may have been left.
        let _ = sender.send(());
    }
}

/// They fail, and so are never carried out in another member's name.
pub fn drop_requests() {
    drop(take_waiting());
}

fn take_waiting() -> Vec<Sender<()>> {
    WAITING.with(|waiting| waiting.try_update(std::mem::take)).unwrap_or_default()
}
