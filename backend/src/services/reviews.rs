//! Verdicts that readers have called wrong. Anyone can send one, and the team rules on it.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use anyhow::{Context, Result, ensure};
use itertools::Itertools;
use tokio_util::sync::CancellationToken;
use wolfcheck_datasets::{Row, fingerprint, json_lines, labels};
use wolfcheck_shared::{
    limits::thousands,
    reviews::{Acceptance, LONGEST_NOTE, NewReview, Review, Ruling},
    team::{DatasetReport, Mapping, StoredDataset},
};
use wolfcheck_store::Refusal;

use super::datasets;
use crate::{App, runtime::block_on};

/// A review with the team's label.
struct Settled {
    row: Row,
    /// Absent where nothing says what the label means.
    is_deceptive: Option<bool>,
}

/// Gives the review's id.
pub fn dispute(app: &App, review: &NewReview, cancel: &CancellationToken) -> Result<String> {
    ensure!(
        review.consent,
        Refusal::Invalid("The text is sent only with your consent to its being stored.".to_owned())
    );
    ensure!(
        review.note.chars().count() <= LONGEST_NOTE,
        Refusal::Invalid(format!("A note has up to {} characters.", thousands(LONGEST_NOTE)))
    );
    let detector = app.detectors()?.get(review.detector.as_deref())?;
    let labels = &detector.card().labels;
    ensure!(
        labels.contains(&review.label),
        Refusal::Invalid(format!("Choose one of the labels {}.", labels.join(", ")))
    );
    // The verdict is worked out again, so that the team need not take the reader's word for it.
    block_on(app.store()?.add_review(review, &detector.predict(&review.text, cancel)?, labels))
}

/// Makes a dataset of these reviews, after the rows of another if one is named, and takes them off the list.
pub fn accept(app: &App, acceptance: &Acceptance) -> Result<StoredDataset> {
    let Acceptance { name, dataset, rulings, reviews_of } = acceptance;
    let base = dataset.as_deref().map(|id| datasets::open(app, id)).transpose()?;
    let (mut rows, base) = base.map_or((Vec::new(), None), |(read, stored)| (read.rows, Some(stored.report)));
    let earlier = reviews_of.as_deref().map(|id| settled_in(app, id)).transpose()?.unwrap_or_default();
    let new = settle(app, rulings, base.as_ref())?;
    ensure!(
        !earlier.is_empty() || !new.is_empty(),
        Refusal::Invalid("Choose at least one article to add.".to_owned())
    );

    let mut deceptive = base.as_ref().map(|base| base.deceptive.clone()).unwrap_or_default();
    for Settled { row, is_deceptive } in earlier.iter().chain(&new) {
        let label = match &base {
            Some(base) => {
                base.own_label(&row.label, *is_deceptive).with_context(|| not_among(base.labels.keys()))?
            }
            None => row.label.clone(),
        };
        deceptive.extend((*is_deceptive == Some(true)).then(|| label.clone()));
        rows.push(Row { label, ..row.clone() });
    }
    let rows = without_overruled(rows);
    let mapping = Mapping { deceptive: to_name(&deceptive, &rows), ..Mapping::default() };
    let made = datasets::add(app, name, json_lines(&rows).into(), mapping)?;
    overrule_elsewhere(app, &new, &made.id)?;
    let ids = rulings.iter().map(|ruling| ruling.review.clone()).collect_vec();
    block_on(app.store()?.remove_settled_reviews(&ids))?;
    Ok(made)
}

/// In the order in which the reviews came. A label is the review's detector's, or the `base` dataset's.
fn settle(app: &App, rulings: &[Ruling], base: Option<&DatasetReport>) -> Result<Vec<Settled>> {
    let mut settled = Vec::new();
    for Ruling { review, label } in rulings {
        let Review { id, text, detector, labels: own, created, .. } =
            block_on(app.store()?.waiting_review(review))?;
        let deceptive = match base {
            Some(base) if base.labels.contains_key(label) && !base.deceptive.is_empty() => {
                base.deceptive.clone()
            }
            // The detector may have been deleted since.
            _ => (app.detector_store()?.card(&detector).map(|card| card.deceptive))
                .unwrap_or_else(|_| labels::deceptive(&own, &[]).unwrap_or_default()),
        };
        let offered: BTreeSet<&String> =
            base.iter().flat_map(|base| base.labels.keys()).chain(&own).collect();
        ensure!(offered.contains(label), not_among(offered.iter().copied()));
        let is_known = own.contains(label) || base.is_some_and(|base| !base.deceptive.is_empty());
        let is_deceptive = (is_known && !deceptive.is_empty()).then(|| deceptive.contains(label));
        settled.push((created, Settled { row: Row::of_review(&id, text, label.clone()), is_deceptive }));
    }
    settled.sort_by(|(one, _), (other, _)| one.cmp(other));
    Ok(settled.into_iter().map(|(_, settled)| settled).collect())
}

fn settled_in(app: &App, id: &str) -> Result<Vec<Settled>> {
    let (dataset, stored) = datasets::open(app, id)?;
    datasets::ensure_labels_resolved(&stored)?;
    let DatasetReport { labels, deceptive, .. } = stored.report;
    let is_known = !deceptive.is_empty() || labels.len() == 1;
    let settled = |row: Row| Settled { is_deceptive: is_known.then(|| deceptive.contains(&row.label)), row };
    Ok(dataset.rows.into_iter().filter(Row::is_review).map(settled).collect())
}

fn not_among<'a>(mut labels: impl Iterator<Item = &'a String>) -> Refusal {
    Refusal::Invalid(format!(
        "The dataset's labels are {}. Give each article one of those.",
        labels.join(", ")
    ))
}

/// A review replaces every earlier row with its text.
fn without_overruled(rows: Vec<Row>) -> Vec<Row> {
    let reviews = rows.iter().enumerate().filter(|(_, row)| row.is_review());
    let latest: HashMap<u64, usize> = reviews.map(|(place, row)| (fingerprint(&row.text), place)).collect();
    let stands =
        |(place, row): &(usize, Row)| latest.get(&fingerprint(&row.text)).is_none_or(|last| last == place);
    rows.into_iter().enumerate().filter(stands).map(|(_, row)| row).collect()
}

/// What the mapping of these rows must name as deceptive: nothing, if their labels' names say it.
fn to_name(deceptive: &[String], rows: &[Row]) -> Vec<String> {
    let present = rows.iter().map(|row| &row.label).unique().sorted().cloned().collect_vec();
    let named = present.iter().filter(|label| deceptive.contains(label)).cloned().collect_vec();
    if labels::deceptive(&present, &[]).is_ok_and(|by_name| by_name == named) { Vec::new() } else { named }
}

/// Corrects earlier rulings on these texts in the other datasets. A job keeps the mapping that it was launched with,
/// and so its labels.
fn overrule_elsewhere(app: &App, rulings: &[Settled], made: &str) -> Result<()> {
    let store = app.store()?;
    let latest: HashMap<u64, &Settled> =
        rulings.iter().map(|each| (fingerprint(&each.row.text), each)).collect();
    for stored in block_on(store.datasets())? {
        if stored.id == made
            || !stored.report.may_hold_reviews()
            || !block_on(store.dataset_fingerprints(&stored.id))?.iter().any(|text| latest.contains_key(text))
        {
            continue;
        }
        let mut rows = datasets::read(app, &stored.id, &stored.name, &stored.mapping)?.rows;
        let (mut corrections, mut deceptive) = (BTreeMap::new(), stored.report.deceptive.clone());
        for row in rows.iter_mut().filter(|row| row.is_review()) {
            let Some(ruling) = latest.get(&fingerprint(&row.text)) else { continue };
            let label = stored.report.own_label(&ruling.row.label, ruling.is_deceptive);
            if let Some(label) = label.filter(|label| *label != row.label) {
                deceptive.extend((ruling.is_deceptive == Some(true)).then(|| label.clone()));
                corrections.extend(row.id.clone().map(|id| (id, label.clone())));
                row.label = label;
            }
        }
        if !corrections.is_empty() {
            datasets::correct(app, stored, corrections, to_name(&deceptive, &rows))?;
        }
    }
    Ok(())
}
