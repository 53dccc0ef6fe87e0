//! Turns the tables of a file, an archive or a folder into a dataset's rows.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use itertools::Itertools;
use wolfcheck_shared::{
    limits::{Limits, TextError, is_blank, thousands},
    sheet::cell_text,
};

use crate::{
    Content, Dataset, ReadOptions, Row,
    columns::{ColumnFinder, MappingError},
    labels,
    packed::{TableFile, Unpacked, joint_digest, parts},
    table::Table,
};

impl Dataset {
    /// Reads a file, an archive or a folder.
    pub fn open(path: &Path, content: Content, options: &ReadOptions) -> Result<Self> {
        let name = path.display().to_string();
        let dataset = Unpacked::open(path, options).and_then(|files| Self::of_files(files, content, options));
        Ok(Self { name: name.clone(), ..dataset.with_context(|| format!("Could not read {name}"))? })
    }

    /// A dataset for each path, except that files such as `Fake.csv` and `True.csv` make one together.
    pub fn open_all(paths: &[PathBuf], content: Content, options: &ReadOptions) -> Result<Vec<Self>> {
        let mut groups: Vec<(Option<String>, Vec<Self>)> = Vec::new();
        for path in paths {
            let dataset = Self::open(path, content, options)?;
            let is_one_label = content == Content::Labelled && dataset.original_labels.len() == 1;
            let pattern = is_one_label.then(|| parts::pattern(&dataset.name));
            match groups.iter_mut().find(|(known, _)| known.is_some() && *known == pattern) {
                Some((_, group)) => group.push(dataset),
                None => groups.push((pattern, vec![dataset])),
            }
        }
        Ok(groups.into_iter().map(|(_, group)| Self::join(group)).collect())
    }

    pub fn parse(bytes: &[u8], content: Content, options: &ReadOptions) -> Result<Self> {
        Self::parse_named("", bytes, content, options)
    }

    /// The file's name gives the label, if no column does.
    pub fn parse_named(name: &str, bytes: &[u8], content: Content, options: &ReadOptions) -> Result<Self> {
        let dataset = Self::of_files(Unpacked::of_bytes(name, bytes, options)?, content, options)?;
        Ok(Self { name: name.to_owned(), ..dataset })
    }

    /// The rows of all, under the columns of the first.
    pub fn join(mut datasets: Vec<Self>) -> Self {
        if datasets.len() <= 1 {
            return datasets.pop().unwrap_or_default();
        }
        let mut joined = Self {
            name: datasets.iter().map(|dataset| &dataset.name).join(" + "),
            sha256: joint_digest(datasets.iter().map(|dataset| dataset.sha256.clone())),
            columns: datasets[0].columns.clone(),
            text_column: datasets[0].text_column.clone(),
            label_column: datasets[0].label_column.clone(),
            ..Self::default()
        };
        for Self { name, files, text_column, original_labels, rows, warnings, .. } in datasets {
            let other_column = (!text_column.eq_ignore_ascii_case(&joined.text_column)).then(|| {
                format!("Its texts were read from {text_column:?}, not from {:?}", joined.text_column)
            });
            joined
                .warnings
                .extend(warnings.into_iter().chain(other_column).map(|warning| format!("{name}: {warning}")));
            joined.files.extend(if files.is_empty() { vec![name] } else { files });
            joined.original_labels.extend(original_labels);
            joined.rows.extend(rows);
        }
        joined
    }

    /// Such as `Fake.csv`, read without its fellow. Its name may have been taken for a label by mistake.
    pub fn lone_label_warning(&self) -> Option<String> {
        let label = self.original_labels.iter().exactly_one().ok().filter(|label| !label.is_empty())?;
        self.label_column.is_none().then(|| {
            format!(
                "No column is called \"label\", so every row is labelled {label:?}, after the file's name"
            )
        })
    }

    fn of_files(unpacked: Unpacked, content: Content, options: &ReadOptions) -> Result<Self> {
        let Unpacked { files, is_contained, parts, sha256 } = unpacked;
        let read = |file: TableFile| match Self::of_file(&file, content, options) {
            Ok(dataset) if is_contained => Ok(Self { files: vec![file.name], ..dataset }),
            Err(error) if is_contained => Err(error.context(format!("In {}", file.name))),
            outcome => outcome,
        };
        Ok(Self { sha256, parts, ..Self::join(files.into_iter().map(read).try_collect()?) })
    }

    fn of_file(file: &TableFile, content: Content, options: &ReadOptions) -> Result<Self> {
        let mapping = &options.mapping;
        let named_label = parts::label_of(&file.name)
            .filter(|_| content == Content::Labelled && mapping.label_column.is_none());
        let finder = ColumnFinder { mapping, content, name_gives_label: named_label.is_some() };
        let table = Table::read(&file.bytes, finder, options.max_bytes)?;
        let mut dataset = Self {
            name: file.name.clone(),
            columns: table.columns(),
            text_column: table.layout.names[table.layout.text].clone(),
            label_column: table.layout.label.map(|column| table.layout.names[column].clone()),
            warnings: table.warnings.clone(),
            ..Self::default()
        };

        let (mut faults, mut bodiless) = (Vec::new(), Vec::new());
        for place in table.data_rows() {
            let record = Record { table: &table, place };
            if content == Content::Labelled && record.is_headline_alone() {
                bodiless.push(place);
                continue;
            }
            match record.check(content, named_label, &options.limits) {
                Ok(mut row) => {
                    if let Some(label) = row.id.as_ref().and_then(|id| mapping.corrections.get(id)) {
                        row.label.clone_from(label);
                    }
                    dataset.original_labels.insert(row.label.clone());
                    let new_name = mapping.rename.get(&row.label).map(|name| labels::normalise(name));
                    row.label = new_name.filter(|name| !name.is_empty()).unwrap_or(row.label);
                    dataset.rows.push(Row { corpus: row.corpus.or_else(|| file.corpus.clone()), ..row });
                }
                Err(fault) => faults.push(fault),
            }
        }
        if let Some(first) = faults.first() {
            let count = faults.len();
            let message =
                format!("{first}. Mend it, or leave out such rows ({count} in all) with --skip-bad-rows");
            ensure!(
                mapping.skip_bad_rows,
                MappingError { columns: dataset.columns, message, ..MappingError::default() }
            );
            dataset.warnings.push(format!("Rows left out: {count}. The first: {first}"));
        }
        if let Some(&first) = bodiless.first() {
            let (count, first) = (thousands(bodiless.len()), table.place(first));
            dataset.warnings.push(format!(
                "Rows left out, as they have a headline but no text: {count}. The first is at {first}"
            ));
        }
        ensure!(!dataset.rows.is_empty(), "The file has no rows of data");
        Ok(dataset)
    }
}

/// A table's row, before it is checked.
struct Record<'a> {
    table: &'a Table,
    place: usize,
}

impl Record<'_> {
    fn cell(&self, column: impl Into<Option<usize>>) -> String {
        let cell = column.into().and_then(|column| self.table.rows[self.place].get(column));
        cell.map(|cell| cell.text().into_owned()).unwrap_or_default()
    }

    /// Scraped corpora such as ISOT have hundreds of stories that were only a video. They are no fault of the user's.
    fn is_headline_alone(&self) -> bool {
        let layout = &self.table.layout;
        !is_blank(&self.cell(layout.headline)) && is_blank(&self.cell(layout.text))
    }

    fn check(&self, content: Content, named_label: Option<&str>, limits: &Limits) -> Result<Row> {
        let (layout, place) = (&self.table.layout, || self.table.place(self.place));
        let text = self.cell(layout.text);
        match limits.admit(&text) {
            _ if content == Content::Articles => {}
            Err(TextError::Empty) => bail!("The text is missing at {}", place()),
            Err(TextError::TooLong(limit)) => {
                bail!("The text at {} is longer than {} characters", place(), thousands(limit))
            }
            Ok(()) => {}
        }
        let label = match (layout.label, named_label) {
            (None, Some(label)) => label.to_owned(),
            (column, _) => labels::normalise(&self.cell(column)),
        };
        let [id, corpus, picture] = [layout.id, layout.corpus, layout.picture]
            .map(|column| Some(self.cell(column).trim().to_owned()).filter(|cell| !cell.is_empty()));
        ensure!(content != Content::Labelled || !label.is_empty(), "The label is missing at {}", place());
        ensure!(content != Content::Rewrites || id.is_some(), "The id is missing at {}", place());

        // A column called "neutral" may as well hold a score.
        let rewrites = (layout.rewrites.iter().map(|&(style, column)| (style, self.cell(column))))
            .filter(|(_, rewrite)| rewrite.trim().contains(' ') && limits.admit(rewrite).is_ok());
        let attributions = self.cell(layout.attributions);
        let marks = attributions.split(|c: char| !c.is_alphanumeric()).filter(|mark| !mark.is_empty());
        let attributions = marks
            .clone()
            .all(|mark| ["0", "1"].contains(&mark))
            .then(|| marks.map(|mark| mark == "1").collect_array())
            .flatten();
        let picture = picture.map(|path| path.replace('\\', "/"));
        Ok(Row {
            id,
            text: cell_text(&text),
            label,
            corpus,
            picture,
            attributions,
            rewrites: rewrites.collect(),
        })
    }
}
