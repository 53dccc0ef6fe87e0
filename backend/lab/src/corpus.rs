//! Training files joined with their rewrites.

use std::collections::HashMap;

use anyhow::{Result, bail, ensure};
use itertools::Itertools;

use crate::dataset::{Dataset, fingerprint};

/// Beyond this, the label column is more likely a column of something else.
const MAX_LABELS: usize = 100;

pub struct Example {
    pub text: String,
    pub class: usize,
    /// Its place in [`Corpus::files`].
    pub file: usize,
    /// For a rewrite, the place of its original in [`Corpus::examples`].
    pub original: Option<usize>,
    /// The same for an article, its repeats and its rewrites, which must never be split up.
    pub group: u64,
}

pub struct Corpus {
    /// Sorted. An example's class is a place in this list.
    pub labels: Vec<String>,
    /// The training files, then the files of rewrites.
    pub files: Vec<String>,
    pub examples: Vec<Example>,
    pub warnings: Vec<String>,
}

impl Corpus {
    pub fn join(originals: &[Dataset], rewrites: &[Dataset]) -> Result<Self> {
        let labels: Vec<String> =
            originals.iter().flat_map(|file| file.label_counts().into_keys()).sorted().dedup().collect();
        ensure!(
            labels.len() >= 2,
            "Training needs two or more labels, but every row is {:?}",
            labels.concat()
        );
        ensure!(
            labels.len() <= MAX_LABELS,
            "There are {} labels, and the limit is {MAX_LABELS}. Check the column with --label-column",
            labels.len()
        );
        let files = originals.iter().chain(rewrites).map(|file| file.name.clone()).collect();
        let mut corpus = Self { labels, files, examples: Vec::new(), warnings: Vec::new() };

        let mut by_id: HashMap<&str, Vec<usize>> = HashMap::new();
        for (file, row) in originals
            .iter()
            .enumerate()
            .flat_map(|(file, dataset)| dataset.rows.iter().map(move |row| (file, row)))
        {
            if let Some(id) = &row.id {
                by_id.entry(id).or_default().push(corpus.examples.len());
            }
            let class = corpus.labels.partition_point(|label| *label < row.label);
            corpus.examples.push(Example {
                text: row.text.clone(),
                class,
                file,
                original: None,
                group: fingerprint(&row.text),
            });
        }
        for (dataset, file) in rewrites.iter().zip(originals.len()..) {
            corpus.add_rewrites(dataset, file, &by_id)?;
        }
        Ok(corpus)
    }

    fn add_rewrites(
        &mut self,
        dataset: &Dataset,
        file: usize,
        by_id: &HashMap<&str, Vec<usize>>,
    ) -> Result<()> {
        let name = &dataset.name;
        let mut orphans = 0;
        for row in &dataset.rows {
            let id = row.id.as_deref().unwrap_or_default();
            match by_id.get(id).map(Vec::as_slice) {
                None => orphans += 1,
                Some(&[original]) => {
                    let Example { class, group, .. } = self.examples[original];
                    let label = &self.labels[class];
                    ensure!(
                        row.label.is_empty() || row.label == *label,
                        "In {name}, the rewrite of {id:?} is labelled {:?}, but its original {label:?}",
                        row.label
                    );
                    self.examples.push(Example {
                        text: row.text.clone(),
                        class,
                        file,
                        original: Some(original),
                        group,
                    });
                }
                Some(rows) => bail!("{name} rewrites {id:?}, but {} training rows have that id", rows.len()),
            }
        }
        ensure!(orphans < dataset.rows.len(), "No id in {name} is the id of a training row");
        if orphans > 0 {
            self.warnings.push(format!(
                "Rewrites in {name} that were left out, as no training row has their id: {orphans}"
            ));
        }
        Ok(())
    }
}
