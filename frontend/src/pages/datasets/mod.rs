//! The Datasets page.

mod card;

use leptos::prelude::*;
use wolfcheck_shared::team::{DatasetList, PUBLIC_DATASETS};

use self::card::DatasetCard;
use crate::{
    api,
    components::forms::{button, file_input, heading},
    remote::Remote,
    task::Task,
};

#[component]
pub fn DatasetsPage() -> impl IntoView {
    let (datasets, task) = (Remote::new(|| Some(api::datasets())), Task::default());
    let newest = RwSignal::new(String::new());
    let show = move |id: Option<String>| {
        newest.set(id.unwrap_or_default());
        datasets.reload();
    };
    let upload = move |file| {
        task.run("Uploading and reading…", api::upload_dataset(file), move |dataset| show(Some(dataset.id)))
    };
    let fetch_buttons = PUBLIC_DATASETS.map(|(key, name)| {
        let show_first =
            move |list: DatasetList| show(list.datasets.into_iter().next().map(|dataset| dataset.id));
        button(name, move || task.run("Downloading from its authors…", api::fetch_dataset(key), show_first))
    });

    view! {
        <div class="page medium">
            {heading("Datasets", "Labelled texts to train and compare detectors on.")}
            <section class="card stack">
                {file_input("Upload a CSV, TSV, JSON, JSON Lines or Excel file", ".csv,.tsv,.txt,.json,.jsonl,.xlsx,.xls", upload)}
                <div class="row"><span class="note">"Or fetch one of the papers' datasets from GitHub:"</span>{fetch_buttons}</div>
                {task.status()}
            </section>
            {datasets.problem()}
            <For each=move || datasets.value().unwrap_or_default() key=|dataset| dataset.id.clone() let:dataset>
                <DatasetCard is_open=newest.get_untracked() == dataset.id dataset on_deleted=move || datasets.reload() />
            </For>
        </div>
    }
}
