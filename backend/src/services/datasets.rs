//! Datasets: fetching them from their authors, storing them, and reading them back.

use std::{
    collections::{BTreeMap, HashSet},
    io::Read,
    time::Duration,
};

use anyhow::{Context, Result, ensure};
use axum::body::Bytes;
use itertools::Itertools;
use wolfcheck_datasets::{
    Content, Dataset,
    public::{self, Fetched},
    text_column_by_name_alone, zip_files,
};
use wolfcheck_shared::team::{DatasetReport, Mapping, PUBLIC_DATASETS, StoredDataset};
use wolfcheck_store::Refusal;

use super::{blame_input, documents};
use crate::{App, runtime::block_on};

const LONGEST_NAME: usize = 100;

/// The authors' server failed, or gave something else than their dataset.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct DownloadFailed(String);

pub fn download(app: &App, name: &str) -> Result<Vec<Fetched>> {
    ensure!(PUBLIC_DATASETS.iter().any(|(key, _)| *key == name), Refusal::Missing("public dataset"));
    let client = reqwest::blocking::Client::builder().timeout(Duration::from_secs(120)).build()?;
    let files = public::fetch(name, &|path| {
        let url = format!("{}/{path}", app.config.datasets_url.trim_end_matches('/'));
        tracing::info!("Downloading {url}");
        let response = client.get(&url).send().and_then(|response| response.error_for_status());
        let response = response.map_err(reqwest::Error::without_url).with_context(|| {
            format!("Could not download {url}. Check the network, or upload the data yourself")
        })?;
        let mut bytes = Vec::new();
        response.take(app.config.max_dataset_bytes).read_to_end(&mut bytes)?;
        Ok(bytes)
    });
    Ok(files.map_err(|error| DownloadFailed(format!("{error:#}")))?)
}

/// Downloads a public dataset, and stores and gives the parts that are new.
pub fn add_public(app: &App, name: &str) -> Result<Vec<StoredDataset>> {
    let (files, known, mut added) = (download(app, name)?, block_on(app.store()?.datasets())?, Vec::new());
    // The training part goes in last, so that it heads the list.
    for file in files.into_iter().rev() {
        if known.iter().all(|dataset| dataset.name != file.file_name) {
            added.insert(0, add(app, &file.file_name, file.bytes.into(), Mapping::default())?);
        }
    }
    Ok(added)
}

/// A file that another mapping could mend is kept, with the problem in its report.
pub fn add(app: &App, name: &str, file: Bytes, mapping: Mapping) -> Result<StoredDataset> {
    let (report, fingerprints) = inspect(app, &[], name, &file, &mapping)?;
    match report.problem {
        Some(problem) if report.columns.is_empty() && report.parts.is_empty() => {
            Err(Refusal::Invalid(problem).into())
        }
        _ => block_on(app.store()?.add_dataset(name, file, &mapping, &report, &fingerprints)),
    }
}

/// Moves files that each hold one label, such as `Fake.csv` and `True.csv`, into one dataset.
pub fn join(app: &App, ids: &[String], member: &str) -> Result<StoredDataset> {
    let store = app.store()?;
    let parts: Vec<StoredDataset> =
        ids.iter().unique().map(|id| block_on(store.dataset(id))).try_collect()?;
    let refusal = |message: &str| Refusal::Invalid(message.to_owned());
    ensure!(
        parts.iter().all(|part| part.report.is_one_labels_file())
            && !parts.iter().map(|part| &part.report.original_labels).all_equal(),
        refusal(
            "Only files that are labelled by their names, with two or more labels among them, can be joined."
        )
    );
    let (mut files, mut size) = (Vec::new(), 0);
    for part in &parts {
        let file = block_on(store.dataset_file(&part.id))?;
        size += file.len() as u64;
        ensure!(
            size <= app.config.max_dataset_bytes,
            refusal("Together, the files are larger than a dataset may be.")
        );
        files.push((part.name.clone(), file));
    }
    let archive = zip_files(&files).map_err(blame_input)?;
    drop(files);

    let mapping = Mapping {
        text_column: parts.iter().find_map(|part| part.mapping.text_column.clone()),
        rename: parts.iter().flat_map(|part| part.mapping.rename.clone()).collect(),
        deceptive: parts.iter().flat_map(|part| part.mapping.deceptive.clone()).collect(),
        skip_bad_rows: parts.iter().any(|part| part.mapping.skip_bad_rows),
        ..Mapping::default()
    };
    let name: String = parts.iter().map(|part| &part.name).join(" + ").chars().take(LONGEST_NAME).collect();
    let (report, fingerprints) = inspect(app, ids, &name, &archive, &mapping)?;
    ensure!(
        report.rows == parts.iter().map(|part| part.report.rows).sum::<usize>(),
        refusal(
            "The files do not make one dataset. Their names must differ only in the label, as Fake.csv and True.csv do."
        )
    );
    let joined = block_on(store.add_dataset(&name, archive, &mapping, &report, &fingerprints))?;
    let joined =
        block_on(store.mark_regression_set(&joined.id, parts.iter().any(|part| part.regression_set)))?;
    for part in &parts {
        match block_on(store.delete_dataset(&part.id, member)) {
            // A file that a job still needs stays on the list too.
            Err(error) if !error.is::<Refusal>() => return Err(error),
            _ => {}
        }
    }
    Ok(joined)
}

/// The dataset keeps its corrections, which a page that was opened earlier would not know.
pub fn remap(app: &App, id: &str, mapping: &Mapping) -> Result<StoredDataset> {
    let before = block_on(app.store()?.dataset(id))?;
    let mapping = Mapping { corrections: before.mapping.corrections.clone(), ..mapping.clone() };
    let (mapping, report, fingerprints) = read_again(app, before, &mapping)?;
    ensure!(
        mapping.deceptive.is_empty() || !report.has_no_honest_label(),
        Refusal::Invalid(
            "Not every label can mean deceptive. Leave at least one for honest texts.".to_owned()
        )
    );
    block_on(app.store()?.remap_dataset(id, &mapping, &report, &fingerprints))
}

/// Gives rows other labels, by their ids. `deceptive` is the mapping's from then on.
pub fn correct(
    app: &App,
    before: StoredDataset,
    labels: BTreeMap<String, String>,
    deceptive: Vec<String>,
) -> Result<()> {
    let (id, mut mapping) = (before.id.clone(), Mapping { deceptive, ..before.mapping.clone() });
    for (row, label) in labels {
        // A correction stands for what the file says, which is then renamed.
        let original = mapping.rename.iter().find(|(_, new)| **new == label).map(|(old, _)| old.clone());
        mapping.corrections.insert(row, original.unwrap_or(label));
    }
    let (mapping, report, fingerprints) = read_again(app, before, &mapping)?;
    block_on(app.store()?.remap_dataset(&id, &mapping, &report, &fingerprints)).map(drop)
}

fn read_again(
    app: &App,
    before: StoredDataset,
    mapping: &Mapping,
) -> Result<(Mapping, DatasetReport, Vec<u64>)> {
    let (mapping, file) =
        (as_first_read(mapping, &before.report), block_on(app.store()?.dataset_file(&before.id))?);
    let (mut report, fingerprints) = inspect(app, &[before.id], &before.name, &file, &mapping)?;
    if report.columns.is_empty() {
        report.columns = before.report.columns;
    }
    if report.parts.is_empty() {
        report.parts = before.report.parts;
    }
    Ok((mapping, report, fingerprints))
}

pub fn ensure_labels_resolved(StoredDataset { name, report, .. }: &StoredDataset) -> Result<()> {
    ensure!(
        !report.has_unresolved_labels(),
        Refusal::Invalid(format!("First say which labels of {name} mean deceptive, in its mapping."))
    );
    Ok(())
}

/// A dataset that was stored before reports named their column keeps the rows and the column that it had.
fn as_first_read(mapping: &Mapping, report: &DatasetReport) -> Mapping {
    if report.text_column.is_some() || report.rows == 0 {
        return mapping.clone();
    }
    let text_column = mapping.text_column.as_ref().or(text_column_by_name_alone(&report.columns)).cloned();
    Mapping { text_column, trust_quotes: true, ..mapping.clone() }
}

/// Gives the file's report, which names the datasets besides its `own_ids` that share its texts, and its fingerprints.
fn inspect(
    app: &App,
    own_ids: &[String],
    name: &str,
    file: &[u8],
    mapping: &Mapping,
) -> Result<(DatasetReport, Vec<u64>)> {
    let (mut report, fingerprints) =
        documents::dataset_report(app, name, file, mapping).map_err(blame_input)?;
    let store = app.store()?;
    for StoredDataset { id: other, name, .. } in block_on(store.datasets())? {
        let theirs: HashSet<u64> = block_on(store.dataset_fingerprints(&other))?.into_iter().collect();
        let count = fingerprints.iter().filter(|fingerprint| theirs.contains(fingerprint)).count();
        if count > 0 && !own_ids.contains(&other) {
            let warning =
                format!("Texts that are also in {name}: {count}. Do not train on one and test on the other");
            report.warnings.push(warning);
        }
    }
    Ok((report, fingerprints))
}

/// A stored dataset's rows, with its current mapping.
pub fn open(app: &App, id: &str) -> Result<(Dataset, StoredDataset)> {
    let stored = block_on(app.store()?.dataset(id))?;
    Ok((read(app, id, &stored.name, &stored.mapping)?, stored))
}

pub fn read(app: &App, id: &str, name: &str, mapping: &Mapping) -> Result<Dataset> {
    read_as(app, id, name, mapping, Content::Labelled)
}

pub fn read_as(app: &App, id: &str, name: &str, mapping: &Mapping, content: Content) -> Result<Dataset> {
    let store = app.store()?;
    let options = app.config.read_options(as_first_read(mapping, &block_on(store.dataset(id))?.report));
    Dataset::parse_named(name, &block_on(store.dataset_file(id))?, content, &options).map_err(blame_input)
}
