//! The Reviews page: the team labels the articles whose verdicts readers have called wrong.

mod card;
mod dismissed;

use std::collections::{BTreeMap, BTreeSet};

use leptos::prelude::*;
use wolfcheck_shared::{
    reviews::{Acceptance, MOST_WAITING, ReviewList, ReviewState, Ruling},
    team::StoredDataset,
};

use self::{card::ReviewCard, dismissed::dismissed_list};
use crate::{
    api::{self, Reply},
    components::{
        PAGE_SIZE, Pager,
        forms::{dataset_select, heading, input, non_empty, on_submit},
    },
    remote::Remote,
    task::Task,
};

#[derive(Clone, Copy)]
pub struct PageState {
    waiting: Remote<ReviewList>,
    waiting_pager: Pager,
    dismissed: Remote<ReviewList>,
    dismissed_pager: Pager,
    /// The label that the team has given to each review, by its id, on any page of the list.
    labels: RwSignal<BTreeMap<String, String>>,
    /// These keep their place in the list until it is loaded again, with a button to undo.
    just_dismissed: RwSignal<BTreeSet<String>>,
}

impl PageState {
    fn new() -> Self {
        let list = |state: ReviewState, pager: Pager| {
            Remote::new(move || Some(api::reviews(state, pager.start(), PAGE_SIZE)))
        };
        let (waiting_pager, dismissed_pager) = (Pager::default(), Pager::default());
        Self {
            waiting: list(ReviewState::Waiting, waiting_pager),
            waiting_pager,
            dismissed: list(ReviewState::Dismissed, dismissed_pager),
            dismissed_pager,
            labels: RwSignal::default(),
            just_dismissed: RwSignal::default(),
        }
    }

    fn reload(self) {
        self.waiting.reload();
        self.dismissed.reload();
    }

    fn restore(self, id: String, task: Task) {
        task.run("Restoring…", api::restore_review(id), move |receipt| {
            self.just_dismissed.write().remove(&receipt.id);
            self.reload();
        });
    }

    fn rulings(self) -> Vec<Ruling> {
        let standing =
            self.labels.get().into_iter().filter(|(id, _)| !self.just_dismissed.read().contains(id));
        standing.map(|(review, label)| Ruling { review, label }).collect()
    }

    /// A review that another member has dealt with would otherwise fail every attempt.
    async fn accept(self, acceptance: Acceptance) -> Reply<StoredDataset> {
        let outcome = api::accept_reviews(acceptance.clone()).await;
        if outcome.is_err()
            && let Ok(all) = api::reviews(ReviewState::Waiting, None, MOST_WAITING).await
        {
            let waits = |id: &str| all.next.is_some() || all.reviews.iter().any(|review| review.id == id);
            if !acceptance.rulings.iter().all(|ruling| waits(&ruling.review)) {
                self.labels.try_update(|labels| labels.retain(|id, _| waits(id)));
                self.reload();
                return Err("Someone else has dealt with some of these articles. Your other labels are kept, so add them again.".to_owned());
            }
        }
        outcome
    }
}

#[component]
pub fn ReviewsPage() -> impl IntoView {
    let (state, datasets) = (PageState::new(), Remote::new(|| Some(api::datasets())));
    let (task, made) = (Task::default(), RwSignal::new(None::<StoredDataset>));
    let [base, name] = ["", "Corrected verdicts"].map(|typed| RwSignal::new(typed.to_owned()));
    // With two labels of which one is deceptive, the server finds the dataset's own word for each.
    let more_labels = Memo::new(move |_| {
        let chosen = datasets.value().unwrap_or_default().into_iter().find(|each| base.read() == each.id);
        let report = chosen.map(|dataset| dataset.report);
        let report = report.filter(|report| report.labels.len() != 2 || report.deceptive.len() != 1);
        report.map(|report| report.labels.into_keys().collect::<Vec<_>>()).unwrap_or_default()
    });

    // The buttons that turn the page and make the dataset are at the foot, and what they bring starts at the top.
    let to_top = || window().scroll_to_with_x_and_y(0.0, 0.0);
    Effect::watch(move || state.waiting_pager.start(), move |_, _, _| to_top(), false);

    let bases =
        move || Some(dataset_select("Together with the rows of", "Nothing else", datasets.value()?, base));
    let accept = on_submit(move || {
        let (rulings, dataset) = (state.rulings(), non_empty(&base.get()));
        let sent: Vec<String> = rulings.iter().map(|ruling| ruling.review.clone()).collect();
        let acceptance = Acceptance { rulings, reviews_of: None, dataset, name: name.get() };
        task.run("Making the dataset…", state.accept(acceptance), move |dataset| {
            made.set(Some(dataset));
            state.labels.write().retain(|id, _| !sent.contains(id));
            state.waiting_pager.rewind();
            datasets.reload();
        });
    });
    let outcome = move || {
        let StoredDataset { id, name, report, .. } = made.get()?;
        // Correcting a detector needs no rewrites.
        let address = format!("/train?dataset={id}&method=vanilla");
        Some(
            view! { <div id="made" class="card row apart"><p>{format!("Made the dataset “{name}”. Rows: {}.", report.rows)}</p><a class="button primary" href=address>"Train on them"</a></div> },
        )
    };
    let count = move || {
        let ReviewList { reviews, waiting, .. } = state.waiting.value()?;
        let dismissed = reviews.iter().filter(|review| state.just_dismissed.read().contains(&review.id));
        let (class, words) = match waiting.saturating_sub(dismissed.count()) {
            0 => ("card note", "No article is waiting for review.".to_owned()),
            MOST_WAITING.. => (
                "warning",
                format!(
                    "The list is full, at {MOST_WAITING} articles. Readers can send no more until you label or dismiss some."
                ),
            ),
            count => ("note", format!("Articles that are waiting: {count}. The oldest comes first.")),
        };
        Some(view! { <p id="waiting" class=class>{words}</p> })
    };
    let listed = move || state.waiting.value().map(|page| page.reviews).unwrap_or_default();
    let has_nothing = move || state.waiting.value().is_none_or(|page| page.waiting == 0);

    view! {
        <div class="page medium">
            {heading("Reviews", "Articles whose verdict a reader has called wrong. Anyone can send one, so read each before you give it a label.")}
            {state.waiting.problem()}
            <div role="status" class="optional">{outcome}</div>
            {count}
            <For each=listed key=|review| review.id.clone() let:review>
                <ReviewCard review state more_labels />
            </For>
            {move || state.waiting_pager.buttons(state.waiting.value()?.next)}
            <form class="card stack" hidden=has_nothing on:submit=accept>
                <div><h2>"Add them to a dataset"</h2><p class="note">"This makes a new dataset to train on. A few rows are enough to correct the live detector. Your label replaces any that the team gave the same article before."</p></div>
                <div class="row bottom">
                    {bases}
                    {input("The new dataset's name", "text", "dataset-name", name)}
                    <button type="submit">{move || format!("Add the {} labelled", state.rulings().len())}</button>
                </div>
                {datasets.problem()}
            </form>
            {task.status()}
            {dismissed_list(state)}
        </div>
    }
}
