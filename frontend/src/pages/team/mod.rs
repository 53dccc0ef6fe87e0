//! The Team page: one's own account, the members, invitations and API tokens.

mod account;
mod audit_log;
mod invitations;
mod members;
mod tokens;

use leptos::prelude::*;

pub use self::audit_log::AuditLogPage;
use crate::{api, app::Session, components::forms::heading, remote::Remote};

#[component]
pub fn TeamPage() -> impl IntoView {
    let session: Session = expect_context();
    let invitations = Remote::new(move || session.is_administrator().then(api::invitations));
    view! {
        <div class="page narrow">
            {heading("Team", "Bring in colleagues, and let scripts act in your name.")}
            {account::section()}
            {members::section(invitations)}
            <Show when=move || session.is_administrator()>{invitations::section(invitations)}</Show>
            {tokens::section()}
            <Show when=move || session.is_administrator()>
                <section class="card stack">
                    <h2>"The server"</h2>
                    <p><a href="/team/audit-log">"Audit log"</a> ": who signed in, changed a role, promoted or deleted something."</p>
                    <p><a href="/storage">"Storage"</a> ": what takes the space, and what can be deleted."</p>
                </section>
            </Show>
        </div>
    }
}

fn link_with(path: &str, secret: &str) -> String {
    format!("{}{path}#{secret}", window().location().origin().unwrap_or_default())
}

fn shown_once(secret: String) -> AnyView {
    view! { <code class="secret">{secret}</code><p class="note">"Copy it now. It is not shown again."</p> }
        .into_any()
}

/// Of a time in RFC 3339.
fn day(time: &str) -> &str {
    time.get(..10).unwrap_or_default()
}
