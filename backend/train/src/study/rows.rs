//! A study's training or test rows, with their pictures.

use std::{collections::BTreeMap, fs, path::Path};

use anyhow::{Context, Result, ensure};
use itertools::Itertools;
use serde_json::json;
use wolfcheck_detect::{digest::sha256, network::clean};
use wolfcheck_lab::{
    dataset::Dataset,
    study::{Item, Items},
};

use super::workshop::key;

const LARGEST_PICTURE: u64 = 64 << 20;

pub struct Rows {
    pub items: Items,
    /// Changes with the texts and labels.
    pub key: String,
}

impl Rows {
    /// The paths of the dataset's pictures start from `folder`.
    pub fn new(dataset: Dataset, folder: &Path, most: Option<usize>, is_cleaned: bool) -> Result<Self> {
        let items =
            Items::new(dataset, folder, most, |text| if is_cleaned { clean(text) } else { text.to_owned() })?;
        Ok(Self { key: key(json!(items.rows)), items })
    }

    pub fn texts(&self) -> Vec<&str> {
        self.items.rows.iter().map(|row| row.text.as_str()).collect()
    }

    pub fn picture_of(&self, row: &Item) -> Result<Option<Vec<u8>>> {
        let read = |name: &String| {
            let path = self.items.folder.join(name);
            let read = || {
                ensure!(
                    path.metadata()?.len() <= LARGEST_PICTURE,
                    "It is larger than {} MB",
                    LARGEST_PICTURE >> 20
                );
                Ok(fs::read(&path)?)
            };
            read().with_context(|| format!("Could not read the picture {}", path.display()))
        };
        row.picture.as_ref().map(read).transpose()
    }

    /// What `of` makes of each distinct picture, by its path. It is also told how many of how many are done.
    pub fn each_picture<T>(
        &self,
        of: impl Fn(&[u8], usize, usize) -> Result<T>,
    ) -> Result<BTreeMap<String, T>> {
        let rows = self
            .items
            .rows
            .iter()
            .filter(|row| row.picture.is_some())
            .unique_by(|row| &row.picture)
            .collect_vec();
        let one = |(done, row): (usize, &&Item)| {
            let (name, file) =
                (row.picture.clone().unwrap_or_default(), self.picture_of(row)?.unwrap_or_default());
            let made =
                of(&file, done, rows.len()).with_context(|| format!("Could not use the picture {name}"))?;
            Ok((name, made))
        };
        rows.iter().enumerate().map(one).collect()
    }

    /// Changes with the pictures.
    pub fn pictures_key(&self) -> Result<String> {
        Ok(key(json!(self.each_picture(|file, _, _| Ok(sha256(file)))?)))
    }
}
