//! The reviews that were dismissed, and can still be restored.

use leptos::prelude::*;
use wolfcheck_shared::{
    articles::opening,
    reviews::{DAYS_TO_RESTORE, Review},
};

use super::PageState;
use crate::{
    api,
    components::{
        confirmed,
        forms::{button, note},
    },
    task::Task,
};

pub fn dismissed_list(state: PageState) -> AnyView {
    let reviews = move || state.dismissed.value().map(|page| page.reviews).unwrap_or_default();
    let row = move |Review { id, text, .. }: Review| {
        let (id, task) = (StoredValue::new(id), Task::default());
        let delete = Callback::new(move |task: Task| {
            task.run("Deleting…", api::delete("reviews", id.get_value()), move |_| state.reload())
        });
        let restore = button("Restore", move || state.restore(id.get_value(), task));
        view! { <div class="row apart"><p dir="auto">{opening(&text)}</p><div class="row">{restore} {confirmed("Delete now", delete)}</div>{task.status()}</div> }
    };
    let is_empty = move || reviews().is_empty() && state.dismissed_pager.start().is_none();
    view! {
        {state.dismissed.problem()}
        <details id="dismissed" class="card" hidden=is_empty>
            <summary>"Dismissed articles"</summary>
            <div class="stack">
                {note(format!("Each is deleted {DAYS_TO_RESTORE} days after it was dismissed."))}
                <For each=reviews key=|review| review.id.clone() children=row />
                {move || state.dismissed_pager.buttons(state.dismissed.value()?.next)}
            </div>
        </details>
    }
    .into_any()
}
