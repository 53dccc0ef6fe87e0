//! Finds the header, and the text, label and id in it.

use anyhow::{Error, Result, anyhow, ensure};
use itertools::Itertools;

use super::{Content, Record};

/// Each list is in order of preference.
const TEXT_NAMES: &[&str] = &[
    "text",
    "tweet",
    "article",
    "content",
    "body",
    "news",
    "statement",
    "claim",
    "post",
    "headline",
    "title",
];
const LABEL_NAMES: &[&str] = &["label", "labels", "class", "target", "verdict", "veracity"];
const ID_NAMES: &[&str] = &["id"];
/// How far down the header may stand, under titles and notes.
pub const HEADER_SEARCH_ROWS: usize = 30;

/// The user's own choice of columns.
#[derive(Clone, Default)]
pub struct ColumnNames {
    pub text: Option<String>,
    pub label: Option<String>,
    pub id: Option<String>,
}

#[derive(Clone, Copy)]
pub struct Wanted<'a> {
    pub names: &'a ColumnNames,
    pub content: Content,
}

pub struct Header {
    cells: Vec<String>,
    text: usize,
    label: Option<usize>,
    id: Option<usize>,
}

fn key(name: &str) -> String {
    name.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

impl Wanted<'_> {
    /// `None` if these cells are not the header.
    pub fn header(&self, cells: &[String]) -> Result<Option<Header>> {
        let keys: Vec<String> = cells.iter().map(|cell| key(cell)).collect();
        let find = |chosen: &Option<String>, usual: &[&str]| match chosen {
            Some(name) => keys.iter().position(|found| *found == key(name)),
            None => usual.iter().find_map(|name| keys.iter().position(|found| found == name)),
        };
        let (label, id) = (find(&self.names.label, LABEL_NAMES), find(&self.names.id, ID_NAMES));
        let partner = if self.content == Content::Labelled { label } else { id };
        let Some((text, _)) = find(&self.names.text, TEXT_NAMES).zip(partner) else { return Ok(None) };
        for column in [Some(text), label, id].into_iter().flatten() {
            let count = keys.iter().filter(|&found| *found == keys[column]).count();
            ensure!(count == 1, "{count} columns are called {:?}. Rename all but one", cells[column].trim());
        }
        Ok(Some(Header { cells: cells.to_vec(), text, label, id }))
    }

    pub fn not_found(&self, cells: &[String]) -> Error {
        let (partner, chosen) = match self.content {
            Content::Labelled => ("label", &self.names.label),
            Content::Rewrites => ("id", &self.names.id),
        };
        let found = cells
            .iter()
            .take(12)
            .map(|cell| format!("{:?}", cell.chars().take(30).collect::<String>()))
            .join(", ");
        anyhow!(
            "No header has both a {:?} and a {:?} column; the file starts with {found}. Add a header, or name \
             the columns with --text-column and --{partner}-column",
            self.names.text.as_deref().unwrap_or("text"),
            chosen.as_deref().unwrap_or(partner),
        )
    }
}

impl Header {
    pub fn width(&self) -> usize {
        self.cells.len()
    }

    /// `None` for an empty row, or for the header again, as where files were joined.
    pub fn record(&self, place: String, cells: &[String]) -> Option<Record> {
        let cell =
            |column: Option<usize>| column.and_then(|column| cells.get(column)).cloned().unwrap_or_default();
        let is_header = cells.len() == self.width()
            && cells.iter().zip(&self.cells).all(|(a, b)| a.trim_matches('\u{FEFF}') == b);
        let is_empty = cells.iter().all(|cell| cell.trim().is_empty());
        (!is_header && !is_empty).then(|| Record {
            place,
            id: cell(self.id),
            text: cell(Some(self.text)),
            label: cell(self.label),
        })
    }
}
