//! The Reviews page: the team rules on verdicts that readers have called wrong.

use std::collections::BTreeMap;

use leptos::{ev::SubmitEvent, prelude::*};
use wolfcheck_shared::{
    articles::opening,
    reviews::{Acceptance, Review, Ruling},
    team::StoredDataset,
};

use crate::{
    api,
    components::forms::{button, heading, input, select},
    remote::Remote,
    task::Task,
};

/// The label that the team has given to each review, by its id.
type Rulings = RwSignal<BTreeMap<String, String>>;

#[component]
pub fn ReviewsPage() -> impl IntoView {
    let (reviews, datasets) = (Remote::new(|| Some(api::reviews())), Remote::new(|| Some(api::datasets())));
    let (rulings, task, made) = (Rulings::default(), Task::default(), RwSignal::new(None::<StoredDataset>));
    let [base, name] = [(); 2].map(|()| RwSignal::new(String::new()));
    let base_labels = Memo::new(move |_| {
        let dataset = datasets.value()?.into_iter().find(|dataset| base.read() == dataset.id)?;
        Some(dataset.report.labels.into_keys().collect::<Vec<_>>())
    });

    let bases = move || {
        let usable = datasets.value()?.into_iter().filter(|dataset| dataset.report.rows > 0);
        let options = [(String::new(), "Nothing else".to_owned())]
            .into_iter()
            .chain(usable.map(|dataset| (dataset.id, dataset.name)));
        Some(select("Together with the rows of", options.collect(), base, move |id| base.set(id)))
    };
    let accept = move |event: SubmitEvent| {
        event.prevent_default();
        let acceptance = Acceptance {
            rulings: rulings.get().into_iter().map(|(review, label)| Ruling { review, label }).collect(),
            dataset: Some(base.get()).filter(|id| !id.is_empty()),
            name: name.get(),
        };
        task.run("Making the dataset…", api::accept_reviews(acceptance), move |dataset| {
            made.set(Some(dataset));
            rulings.write().clear();
            reviews.reload();
            datasets.reload();
        });
    };
    let outcome = move || {
        let StoredDataset { name, report, .. } = made.get()?;
        Some(
            view! { <p id="made" class="caveat">{format!("Made {name}. Rows: {}. ", report.rows)} <a href="/datasets">"See the datasets"</a></p> },
        )
    };
    let waiting = move || reviews.value().unwrap_or_default();

    view! {
        <div class="page medium">
            {heading("Reviews", "Articles whose verdict a reader has called wrong. Anyone can send one, so read each before you give it a label.")}
            {reviews.problem()}
            <div role="status" class="optional">{outcome}</div>
            {move || reviews.value().filter(Vec::is_empty).map(|_| view! { <p class="card note">"No article is waiting for review."</p> })}
            <For each=waiting key=|review| review.id.clone() let:review>
                <ReviewCard review rulings base_labels on_dismissed=move || reviews.reload() />
            </For>
            <form class="card stack" hidden=move || waiting().is_empty() on:submit=accept>
                <div><h2>"Add them to a dataset"</h2><p class="note">"This makes a new dataset, and leaves the old one as it is."</p></div>
                <div class="row bottom">
                    {bases}
                    {input("The new dataset's name", "text", "dataset-name", name)}
                    <button type="submit">{move || format!("Add the {} labelled", rulings.read().len())}</button>
                </div>
                {datasets.problem()}
                {task.status()}
            </form>
        </div>
    }
}

#[component]
fn ReviewCard(
    review: Review,
    rulings: Rulings,
    base_labels: Memo<Option<Vec<String>>>,
    on_dismissed: impl Fn() + Copy + 'static,
) -> impl IntoView {
    let Review { id, text, detector, verdict, label, labels, note, created } = review;
    let (id, task) = (StoredValue::new(id), Task::default());
    let rule = move |label: String| {
        let (mut rulings, id) = (rulings.write(), id.get_value());
        if label.is_empty() {
            rulings.remove(&id)
        } else {
            rulings.insert(id, label)
        };
    };
    let choice = move || {
        let labels =
            base_labels.get().unwrap_or(labels.clone()).into_iter().map(|label| (label.clone(), label));
        let chosen = Signal::derive(move || rulings.read().get(&id.get_value()).cloned().unwrap_or_default());
        select(
            "Your label",
            [(String::new(), "Not decided".to_owned())].into_iter().chain(labels).collect(),
            chosen,
            rule,
        )
    };
    let dismiss = move || {
        task.run("Deleting…", api::dismiss_review(id.get_value()), move |_| {
            rule(String::new());
            on_dismissed();
        });
    };
    let date = created.split('T').next().unwrap_or_default().to_owned();

    view! {
        <section class="card stack review">
            <p>{detector} " said " <strong>{verdict}</strong> ". On " {date} ", a reader said " <strong>{label}</strong> "."</p>
            {(!note.is_empty()).then(|| view! { <p class="caveat">{note}</p> })}
            <div class="article" role="region" tabindex="0" aria-label=opening(&text)>{text.clone()}</div>
            <div class="row bottom">{choice} {button("Dismiss and delete", dismiss)}</div>
            {task.status()}
        </section>
    }
}
