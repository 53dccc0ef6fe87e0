//! Wolfcheck's pages.

mod api;
mod app;
mod archive;
mod components;
mod draft;
mod ended_session;
mod lasting;
mod pages;
mod remote;
mod task;

use wolfcheck_shared::attack_link::EMBED_PATH;

fn main() {
    console_error_panic_hook::set_once();
    // Another site may frame this one address. It gets no router, through which the frame could show other pages.
    if leptos::prelude::window().location().pathname().is_ok_and(|path| path == EMBED_PATH) {
        leptos::mount::mount_to_body(app::Embedded);
    } else {
        leptos::mount::mount_to_body(app::App);
    }
}
