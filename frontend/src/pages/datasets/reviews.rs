//! Adds the settled reviews that a dataset holds to the rows of another.

use leptos::prelude::*;
use wolfcheck_shared::{reviews::Acceptance, team::StoredDataset};

use crate::{
    api,
    components::forms::{dataset_select, note, on_submit},
    remote::Remote,
    task::Task,
};

/// Leaves room in the new dataset's name.
const LONGEST_BASE_NAME: usize = 80;

pub fn join_reviews(id: String, datasets: Remote<Vec<StoredDataset>>) -> AnyView {
    let (id, base, task) = (StoredValue::new(id), RwSignal::new(String::new()), Task::default());
    let made = RwSignal::new(None::<String>);
    let others = move || {
        let all = datasets.value().unwrap_or_default();
        all.into_iter().filter(|each| each.id != id.get_value()).collect::<Vec<_>>()
    };
    let join = on_submit(move || {
        let Some(base) = others().into_iter().find(|each| base.read() == each.id) else { return };
        let name = format!("{} with reviews", String::from_iter(base.name.chars().take(LONGEST_BASE_NAME)));
        let acceptance = Acceptance {
            rulings: Vec::new(),
            reviews_of: Some(id.get_value()),
            dataset: Some(base.id),
            name,
        };
        task.run("Making the dataset…", api::accept_reviews(acceptance), move |dataset| {
            made.set(Some(dataset.name));
            datasets.reload();
        });
    });
    view! {
        <details class="join-reviews">
            <summary>"Add its reviews to another dataset"</summary>
            <form class="stack" on:submit=join>
                <div class="row bottom">
                    {move || dataset_select("After the rows of", "Choose a dataset", others(), base)}
                    <button type="submit" disabled=move || base.read().is_empty()>"Make a dataset of both"</button>
                </div>
                {task.status()}
                <div role="status" class="optional">{move || made.get().map(|name| note(format!("Made “{name}”, at the top of the list.")))}</div>
            </form>
        </details>
    }
    .into_any()
}
