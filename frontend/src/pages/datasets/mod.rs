//! The Datasets page.

mod card;
mod mapping;
mod reviews;
mod upload;

use leptos::prelude::*;
use wolfcheck_shared::team::{DatasetList, PUBLIC_DATASETS, StoredDataset};

use self::{
    card::DatasetCard,
    upload::{files_input, upload_all},
};
use crate::{
    api,
    components::forms::{button, heading, note},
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
    let upload = move |files| {
        // The files before one that failed are stored, and should be seen.
        let request = async move { upload_all(files).await.inspect_err(|_| datasets.reload()) };
        task.run("Uploading and reading…", request, show)
    };
    let join_offer = move || {
        let waiting = datasets.value()?.into_iter().filter(|dataset| dataset.report.is_one_labels_file());
        let (ids, names): (Vec<_>, Vec<_>) =
            waiting.rev().map(|StoredDataset { id, name, .. }| (id, name)).unzip();
        let join =
            move |ids| task.run("Joining…", api::join_datasets(ids), move |joined| show(Some(joined.id)));
        (ids.len() > 1).then(|| {
            button(format!("Join {} into one dataset", names.join(" and ")), move || join(ids.clone()))
        })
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
                {files_input(upload)}
                {note("If there is a file for each label, such as Fake.csv and True.csv, choose them together.")}
                <div class="row"><span class="note">"Or fetch one of the papers' datasets from GitHub:"</span>{fetch_buttons}</div>
                {move || join_offer().map(|offer| view! { <div class="row">{offer}</div> })}
                {task.status()}
            </section>
            {datasets.problem()}
            <For each=move || datasets.value().unwrap_or_default() key=|dataset| dataset.id.clone() let:dataset>
                <DatasetCard is_open=newest.get_untracked() == dataset.id dataset datasets />
            </For>
        </div>
    }
}
