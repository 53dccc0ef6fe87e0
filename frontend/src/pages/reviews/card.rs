//! One review that waits for the team's label.

use std::collections::BTreeSet;

use leptos::prelude::*;
use wolfcheck_shared::{articles::opening, reviews::Review};

use super::PageState;
use crate::{
    api,
    components::forms::{button, select},
    task::Task,
};

/// `more_labels` are offered beside those of the review's detector.
#[component]
pub fn ReviewCard(review: Review, state: PageState, more_labels: Memo<Vec<String>>) -> impl IntoView {
    let (id, review, task) = (StoredValue::new(review.id.clone()), StoredValue::new(review), Task::default());
    let chosen = Memo::new(move |_| state.labels.read().get(&id.get_value()).cloned().unwrap_or_default());
    let set_label = move |label: String| {
        let (mut labels, id) = (state.labels.write(), id.get_value());
        if label.is_empty() {
            labels.remove(&id)
        } else {
            labels.insert(id, label)
        };
    };
    let choice = move || {
        // A label that was given stays on offer, whatever dataset is chosen later.
        let given = vec![chosen.get_untracked()];
        let labels = BTreeSet::from_iter([review.get_value().labels, more_labels.get(), given].concat());
        let labels = labels.into_iter().filter(|label| !label.is_empty()).map(|it| (it.clone(), it));
        let options = [(String::new(), "Not decided".to_owned())].into_iter().chain(labels).collect();
        select("Your label", options, chosen, set_label)
    };
    let dismiss = move || {
        task.run("Dismissing…", api::dismiss_review(id.get_value()), move |_| {
            state.just_dismissed.write().insert(id.get_value());
            state.dismissed.reload();
        });
    };
    let is_dismissed = Memo::new(move |_| state.just_dismissed.read().contains(&id.get_value()));
    let content = move || {
        let Review { text, detector, verdict, label, note, created, .. } = review.get_value();
        if is_dismissed.get() {
            let undo = button("Undo", move || state.restore(id.get_value(), task));
            return view! { <div class="row apart"><p class="note">{format!("Dismissed: {}", opening(&text))}</p>{undo}</div> }.into_any();
        }
        let readers_label = label.clone();
        let agree = button(format!("Agree: it is {label}"), move || set_label(readers_label.clone()));
        let (date, name) = (created.split('T').next().unwrap_or_default().to_owned(), opening(&text));
        view! {
            <p>{detector} " said " <strong>{verdict}</strong> ". On " {date} ", a reader said " <strong>{label}</strong> "."</p>
            {(!note.is_empty()).then(|| view! { <p class="caveat">{note}</p> })}
            <div class="article" role="region" tabindex="0" aria-label=name>{text}</div>
            <div class="row bottom">{choice} {agree} {button("Dismiss", dismiss)}</div>
        }
        .into_any()
    };
    view! { <section class="card stack review">{content} {task.status()}</section> }
}
