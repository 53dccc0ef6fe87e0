//! The audit log, a page at a time.

use leptos::prelude::*;
use wolfcheck_shared::audit::{Action, AuditEntry, AuditPage};

use super::day;
use crate::{
    api,
    components::forms::{button, heading, note, select},
    remote::Remote,
};

#[component]
pub fn AuditLogPage() -> impl IntoView {
    // An action's name, or empty for all.
    let action = RwSignal::new(String::new());
    // Where each page after the first begins, up to the one that is shown.
    let cursors = RwSignal::new(Vec::<String>::new());
    let log = Remote::new(move || Some(api::audit_log(action.get().parse().ok(), cursors.get().pop())));

    let mut actions = vec![(String::new(), "Everything".to_owned())];
    actions.extend(Action::all().iter().map(|each| (each.name().to_owned(), each.title().to_owned())));
    let choose = move |chosen: String| {
        cursors.set(Vec::new());
        action.set(chosen);
    };
    let page = move |AuditPage { entries, older }: AuditPage| {
        if entries.is_empty() {
            return note("Nothing of this kind has been recorded.");
        }
        let turn = move |to: Option<String>| {
            // A second click must not turn the same page twice.
            if !log.is_loading() {
                cursors.update(|cursors| match to {
                    Some(cursor) => cursors.push(cursor),
                    None => drop(cursors.pop()),
                });
                window().scroll_to_with_x_and_y(0.0, 0.0);
            }
        };
        let newer = (!cursors.get_untracked().is_empty()).then(|| button("Newer", move || turn(None)));
        let older = older.map(|cursor| button("Older", move || turn(Some(cursor.clone()))));
        view! { <ol class="audit">{entries.into_iter().map(entry).collect_view()}</ol> <div class="row">{newer} {older}</div> }.into_any()
    };
    view! {
        <div class="page medium">
            {heading("Audit log", "Who signed in, changed a role, promoted or deleted something. The newest comes first, and times are in UTC.")}
            <section class="card stack" aria-busy=move || log.is_loading().to_string()>
                <div class="fields">{select("Show", actions, action, choose)}</div>
                {log.problem()}
                {move || log.value().map(page)}
            </section>
        </div>
    }
}

fn entry(AuditEntry { created, actor, action, subject, .. }: AuditEntry) -> impl IntoView {
    let time = format!("{} {}", day(&created), created.get(11..19).unwrap_or_default());
    let actor = if actor.is_empty() {
        view! { <em>"An unknown name"</em> }.into_any()
    } else {
        view! { <strong>{actor}</strong> }.into_any()
    };
    let subject = (!subject.is_empty()).then(|| format!("· {subject}"));
    view! {
        <li>
            <span class="note">{time}</span>
            {actor}
            <span>{action.title()} " " <span class="note">{subject}</span></span>
        </li>
    }
}
