//! The rows that a study trains or tests on, with their pictures.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    fs,
    ops::Range,
    path::{Component, Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use itertools::Itertools;
use rand::{SeedableRng, rngs::ChaCha8Rng, seq::SliceRandom};
use serde::Serialize;
use serde_json::json;
use wolfcheck_datasets::{Attributions, Content, Dataset, Row, fingerprint, folds::stratify};
use wolfcheck_detectors::kinds::two_branch::clean;
use wolfcheck_hub::digest::sha256;
use wolfcheck_shared::{
    method::MethodInfo,
    study::{RewriteAttack, Study, StudyAttack, TestSet},
};
use wolfcheck_training::{Data, Start};

use crate::artifacts::cache_key;

const MAX_PICTURE_MB: u64 = 64;

/// Gives a dataset that the study names, and the folder that its pictures' paths start from.
pub type OpenDataset<'a> = &'a dyn Fn(&str, Content) -> Result<(Dataset, PathBuf)>;

#[derive(Clone, Serialize)]
pub struct Example {
    pub id: String,
    pub text: String,
    pub label: String,
    pub picture: Option<String>,
    /// Rows with one picture, id or text err together, so they are held out and resampled together.
    pub group: usize,
    pub rewrites: BTreeMap<&'static str, String>,
    attributions: Option<Attributions>,
}

#[derive(Clone)]
pub struct Split {
    pub name: String,
    /// Sorted.
    pub labels: Vec<String>,
    pub rows: Vec<Example>,
    /// How many rows were left out because cleaning left nothing of them.
    pub emptied: usize,
    /// How many rows were left out because a subject is, or was, trained on their text.
    pub seen: usize,
    /// Changes with the rows and their rewrites, but not with what their pictures show.
    pub key: String,
    sha256: String,
    picture_folder: PathBuf,
    rewrite_files: Vec<Dataset>,
}

/// The test rows, and after them the rows of each file that came attacked.
pub(crate) struct ScoredRows {
    pub all: Split,
    clean: Range<usize>,
    attacked: BTreeMap<RewriteAttack, Range<usize>>,
}

impl ScoredRows {
    pub fn open(study: &Study, test: &Split, open: OpenDataset) -> Result<Self> {
        let (mut all, mut attacked) = (test.clone(), BTreeMap::new());
        for (&attack, name) in &study.attacked {
            let (dataset, folder) = open(name, Content::Labelled)?;
            attacked.insert(attack, all.append(Split::new(dataset, folder, study.test_rows, study)?)?);
        }
        Ok(Self { all, clean: 0..test.rows.len(), attacked })
    }

    /// Its places in `all`.
    pub fn of(&self, test_set: TestSet) -> Range<usize> {
        let own =
            test_set.attack().and_then(StudyAttack::rewrite).and_then(|attack| self.attacked.get(&attack));
        own.unwrap_or(&self.clean).clone()
    }

    pub fn texts(&self, test_set: TestSet) -> Vec<&str> {
        self.all.rows[self.of(test_set)].iter().map(|row| row.text.as_str()).collect()
    }
}

impl Split {
    /// The study's training rows, if it has any, and its test rows. Those leave out the texts of the training
    /// file, and the ones whose fingerprints are `seen`.
    pub(crate) fn open_both(
        study: &Study,
        open: OpenDataset,
        mut seen: HashSet<u64>,
    ) -> Result<(Option<Self>, Self)> {
        let mut train = None;
        if let Some(name) = &study.train {
            let (dataset, folder) = open(name, Content::Labelled)?;
            // A post's picture may be all that differs.
            seen.extend(
                dataset.rows.iter().filter(|row| row.picture.is_none()).map(|row| fingerprint(&row.text)),
            );
            train = Some(Self::new(dataset, folder, study.train_rows, study)?);
        }
        for name in &study.rewrites {
            let file = open(name, Content::Rewrites)?.0;
            if let Some(train) = &mut train {
                // By its rows, since the same bytes can be read by other columns.
                let rows = file.rows.iter().map(|row| (&row.id, &row.text, &row.label, row.attributions));
                train.key = cache_key(json!([train.key, file.name, rows.collect_vec()]));
                train.rewrite_files.push(file);
            }
        }
        let (dataset, folder) = open(&study.test, Content::Labelled)?;
        Ok((train, Self::without(&seen, dataset, folder, study.test_rows, study)?))
    }

    /// Keeps a stratified sample of at most `sample` rows.
    pub fn new(
        dataset: Dataset,
        picture_folder: PathBuf,
        sample: Option<usize>,
        study: &Study,
    ) -> Result<Self> {
        Self::without(&HashSet::new(), dataset, picture_folder, sample, study)
    }

    fn without(
        seen: &HashSet<u64>,
        dataset: Dataset,
        picture_folder: PathBuf,
        sample: Option<usize>,
        study: &Study,
    ) -> Result<Self> {
        let Dataset { name, sha256, rows, .. } = dataset;
        let mut rows = rows.into_iter().zip(1_usize..).collect_vec();
        let seen = rows.extract_if(.., |(row, _)| seen.contains(&fingerprint(&row.text))).count();
        ensure!(seen == 0 || !rows.is_empty(), "Every row of {name} was trained on. Test on other rows");
        if let Some(words) = study.most_words {
            rows.retain(|(row, _)| row.text.split_whitespace().nth(words).is_none());
            ensure!(!rows.is_empty(), "Every row of {name} has more than {words} words");
        }
        if study.clean {
            rows.iter_mut().for_each(|(row, _)| row.text = clean(&row.text));
        }
        let emptied = rows.extract_if(.., |(row, _)| row.text.is_empty()).count();
        ensure!(!rows.is_empty(), "Cleaning leaves nothing of the texts in {name}");
        let labels = rows.iter().map(|(row, _)| row.label.clone()).sorted().dedup().collect_vec();
        if let Some(sample) = sample {
            rows.shuffle(&mut ChaCha8Rng::seed_from_u64(0));
            rows = stratify(rows, |(row, _)| labels.partition_point(|label| *label < row.label));
            rows.truncate(sample.max(labels.len()));
            rows.sort_by_key(|&(_, number)| number);
        }
        for picture in rows.iter().filter_map(|(row, _)| row.picture.as_ref()) {
            let is_inside = |part| matches!(part, Component::Normal(_) | Component::CurDir);
            let stays_inside = Path::new(picture).components().all(is_inside);
            ensure!(
                stays_inside,
                "In {name}, the picture {picture:?} lies outside the folder of its dataset"
            );
        }
        let groups = groups(rows.iter().map(|(row, _)| row));
        let rows = rows.into_iter().zip(groups).map(|((row, number), group)| {
            let Row { id, text, label, picture, rewrites, attributions, .. } = row;
            let id = id.unwrap_or_else(|| format!("row {number}"));
            Example { id, text, label, picture, group, rewrites, attributions }
        });
        let rows = rows.collect_vec();
        let key = cache_key(json!([labels, rows]));
        Ok(Self { name, labels, rows, emptied, seen, key, sha256, picture_folder, rewrite_files: Vec::new() })
    }

    /// Adds the rows of another file, and gives their places. A row joins the group of an earlier one with its id.
    pub fn append(&mut self, other: Self) -> Result<Range<usize>> {
        let is_known = other.labels.iter().all(|label| self.labels.contains(label));
        ensure!(is_known, "{} has a label that is not among {}", other.name, self.labels.join(", "));
        let by_id: HashMap<_, _> = self.rows.iter().map(|row| (row.id.clone(), row.group)).collect();
        let (first, mut count, mut groups) = (self.rows.len(), self.group_count(), HashMap::new());
        for row in other.rows {
            let group = *groups.entry(row.group).or_insert(by_id.get(&row.id).copied().unwrap_or(count));
            count = count.max(group + 1);
            self.rows.push(Example { group, ..row });
        }
        self.name = format!("{}, {}", self.name, other.name);
        self.key = cache_key(json!([self.key, other.key]));
        Ok(first..self.rows.len())
    }

    pub(crate) fn texts(&self) -> Vec<&str> {
        self.rows.iter().map(|row| row.text.as_str()).collect()
    }

    pub(crate) fn group_count(&self) -> usize {
        self.rows.iter().map(|row| row.group + 1).max().unwrap_or(0)
    }

    pub(crate) fn class_of(&self, row: &Example) -> usize {
        self.labels.partition_point(|label| *label < row.label)
    }

    /// For each row, whether it is among the `share` of each label's groups that is held out.
    pub fn held_out(&self, share: f64, seed: u64) -> Vec<bool> {
        let mut groups = self.rows.iter().unique_by(|row| row.group).collect_vec();
        groups.shuffle(&mut ChaCha8Rng::seed_from_u64(seed));
        let mut is_held_out = vec![false; groups.len()];
        for of_label in groups.into_iter().into_group_map_by(|row| &row.label).into_values() {
            let count = ((share * of_label.len() as f64).ceil() as usize).min(of_label.len() - 1);
            of_label[..count].iter().for_each(|row| is_held_out[row.group] = true);
        }
        self.rows.iter().map(|row| is_held_out[row.group]).collect()
    }

    /// The rows, with `texts` in place of their own.
    pub(crate) fn dataset(&self, texts: impl IntoIterator<Item = impl Into<String>>) -> Dataset {
        let rows = self.rows.iter().cloned().zip(texts).map(|(row, text)| {
            let Example { id, label, rewrites, attributions, .. } = row;
            Row { id: Some(id), text: text.into(), label, rewrites, attributions, ..Row::default() }
        });
        Dataset {
            name: self.name.clone(),
            sha256: self.sha256.clone(),
            rows: rows.collect(),
            ..Dataset::default()
        }
    }

    /// Only a method that would otherwise buy rewrites gets those that came with the rows.
    pub(crate) fn training_data(
        &self,
        method: &MethodInfo,
        start: Option<&Start>,
        dataset: Dataset,
        deceptive: &[String],
    ) -> Result<Data> {
        let data = Data::join_for(
            start,
            &[dataset],
            if method.reuses_rewrites { &self.rewrite_files } else { &[] },
            deceptive,
        )?;
        let corpus = data.corpus.without(|example| example.original.is_some() && !method.reuses_rewrites);
        Ok(Data { corpus, ..data })
    }

    pub(crate) fn picture(&self, name: &str) -> Result<Vec<u8>> {
        let path = self.picture_folder.join(name);
        let read = || {
            ensure!(path.metadata()?.len() <= MAX_PICTURE_MB << 20, "It is larger than {MAX_PICTURE_MB} MB");
            Ok(fs::read(&path)?)
        };
        read().with_context(|| format!("Could not read the picture {}", path.display()))
    }

    pub(crate) fn picture_names(&self) -> Vec<&str> {
        self.rows.iter().filter_map(|row| row.picture.as_deref()).unique().collect()
    }

    pub(crate) fn picture_digests(&self) -> Result<Vec<String>> {
        self.picture_names().into_iter().map(|name| self.picture(name).map(sha256)).collect()
    }
}

/// Numbered from 0. A row with a picture goes by that alone, since a stock phrase would chain unrelated pictures.
fn groups<'a>(rows: impl Iterator<Item = &'a Row>) -> Vec<usize> {
    let (mut known, mut count) = (HashMap::new(), 0);
    let group = |row: &Row| {
        let ids = row.id.iter().map(|id| format!("id {id}"));
        let keys = match &row.picture {
            Some(picture) => vec![format!("picture {picture}")],
            None => ids.chain([fingerprint(&row.text).to_string()]).collect(),
        };
        let group = keys.iter().find_map(|key| known.get(key).copied()).unwrap_or(count);
        count = count.max(group + 1);
        keys.into_iter().for_each(|key| _ = known.entry(key).or_insert(group));
        group
    };
    rows.map(group).collect()
}
