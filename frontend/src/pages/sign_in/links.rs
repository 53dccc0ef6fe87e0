//! Links to the team's files, which the browser follows by itself and so cannot ask for a sign-in.

use leptos::{ev, prelude::*, task::spawn_local};
use wasm_bindgen::JsCast;
use web_sys::{Element, HtmlAnchorElement};

use crate::api;

/// Holds back a click on such a link until the session is known to stand. For the component at the root.
pub fn guard_file_links() {
    // The app is never unmounted, so the listener stays.
    let _listener = window_event_listener(ev::click, |event| {
        // The click that is made below is not trusted, and one with a key leaves the page open.
        if !event.is_trusted() || event.ctrl_key() || event.meta_key() || event.shift_key() {
            return;
        }
        let Some(link) = file_link(&event) else { return };
        event.prevent_default();
        spawn_local(async move {
            // The link then meets any other error itself.
            let _ = api::get::<serde_json::Value>("/api/v1/member").await;
            if link.is_connected() {
                link.click();
            }
        });
    });
}

fn file_link(event: &ev::MouseEvent) -> Option<HtmlAnchorElement> {
    let target: Element = event.target()?.dyn_into().ok()?;
    target.closest("a[href^='/api/v1/']").ok()??.dyn_into().ok()
}
