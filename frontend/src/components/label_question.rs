//! Asks which of a dataset's labels mean deceptive, where its rows cannot be scored until someone has said.

use std::collections::BTreeSet;

use leptos::prelude::*;
use wolfcheck_shared::team::{Mapping, StoredDataset};

use crate::{api, task::Task};

/// The answer is saved in the dataset's mapping, and `on_saved` gets the dataset as it then is.
pub fn label_question(dataset: StoredDataset, on_saved: impl Fn(StoredDataset) + Copy + 'static) -> AnyView {
    let StoredDataset { id, name, mapping, report, .. } = dataset;
    let ticked = RwSignal::new(BTreeSet::<String>::new());
    let task = Task::default().clear_error_on(move || ticked.track());
    let checkbox = |label: String| {
        let own = label.clone();
        let tick = move |is_on: bool| {
            let mut ticked = ticked.write();
            if is_on {
                ticked.insert(own.clone())
            } else {
                ticked.remove(&own)
            };
        };
        view! { <label class="row"><input type="checkbox" on:change:target=move |event| tick(event.target().checked()) />{format!("“{label}”")}</label> }
    };
    let save = move |_| {
        let mapping = Mapping { deceptive: ticked.get_untracked().into_iter().collect(), ..mapping.clone() };
        task.run("Saving…", api::remap_dataset(id.clone(), mapping), on_saved)
    };
    let checkboxes = report.labels.into_keys().map(checkbox).collect_view();
    view! {
        <div id="label-question" class="caveat stack">
            <fieldset><legend>{format!("First, which labels of “{name}” mean deceptive?")}</legend><div class="ticks">{checkboxes}</div></fieldset>
            <div class="row"><button type="button" disabled=move || ticked.read().is_empty() on:click=save>"Save the labels"</button></div>
            {task.status()}
        </div>
    }
    .into_any()
}
