//! `dataset`, and the flags that say how any dataset file is read.

use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::{Args, Subcommand};
use itertools::Itertools;
use serde_json::json;
use wolfcheck_lab::{
    dataset::{ColumnNames, Content, Dataset, ReadOptions},
    labels,
};

use super::{Output, lines, warn_of};
use crate::settings::Settings;

const PREVIEW_ROWS: usize = 3;
const PREVIEW_CHARS: usize = 80;

#[derive(Subcommand)]
pub enum DatasetCommand {
    /// Count a file's rows and labels, and warn of problems
    Inspect {
        /// CSV, TSV, JSON, JSON Lines or xlsx
        file: PathBuf,
        #[command(flatten)]
        reading: DatasetArgs,
    },
}

#[derive(Args)]
#[command(next_help_heading = "Reading datasets")]
pub struct DatasetArgs {
    /// The column of texts, if its name is not a usual one
    #[arg(long, value_name = "NAME")]
    text_column: Option<String>,
    /// The column of labels, likewise
    #[arg(long, value_name = "NAME")]
    label_column: Option<String>,
    /// The column that joins rewrites to their originals [default: id]
    #[arg(long, value_name = "NAME")]
    id_column: Option<String>,
    /// A label that means deceptive; needed for labels such as 0/1 or true/false
    #[arg(long, value_name = "LABEL", allow_negative_numbers = true)]
    pub deceptive: Vec<String>,
    /// Leave out rows with a missing label, or a missing or overlong text
    #[arg(long)]
    skip_bad_rows: bool,
}

impl DatasetArgs {
    pub fn open(&self, path: &Path, content: Content, settings: &Settings) -> Result<Dataset> {
        let options = ReadOptions {
            columns: ColumnNames {
                text: self.text_column.clone(),
                label: self.label_column.clone(),
                id: self.id_column.clone(),
            },
            skip_bad_rows: self.skip_bad_rows,
            limits: settings.limits(),
            max_bytes: settings.max_dataset_bytes,
        };
        let dataset = Dataset::open(path, content, &options)?;
        dataset.warnings.iter().for_each(|warning| tracing::warn!("{}: {warning}", dataset.name));
        Ok(dataset)
    }
}

pub fn run(command: DatasetCommand, settings: &Settings, output: Output) -> Result<()> {
    let DatasetCommand::Inspect { file, reading } = command;
    let dataset = reading.open(&file, Content::Labelled, settings)?;
    let counts = dataset.label_counts();
    let (duplicates, conflicts) = dataset.repeats();

    let mut warnings = Vec::new();
    let deceptive = labels::deceptive(&counts.keys().cloned().collect_vec(), &reading.deceptive)
        .unwrap_or_else(|error| {
            warnings.push(error.to_string());
            Vec::new()
        });
    if counts.len() < 2 {
        warnings.push("Every row has the same label. Training needs two or more".to_owned());
    }
    if duplicates > 0 {
        warnings.push(format!(
            "Rows that repeat an earlier text: {duplicates}, of which {conflicts} with another label"
        ));
    }
    warn_of(&warnings);

    let preview = dataset
        .rows
        .iter()
        .take(PREVIEW_ROWS)
        .map(|row| (row, row.text.chars().take(PREVIEW_CHARS).collect::<String>()));
    let document = json!({
        "rows": dataset.rows.len(),
        "labels": counts,
        "deceptive": deceptive,
        "duplicates": duplicates,
        "preview": preview.clone().map(|(row, text)| json!({"id": row.id, "label": row.label, "text": text})).collect_vec(),
        "warnings": dataset.warnings.iter().chain(&warnings).collect_vec(),
    });
    let count_lines = counts.iter().map(|(label, count)| {
        format!("{count:>8}  {label}{}", if deceptive.contains(label) { " (deceptive)" } else { "" })
    });
    let report = (std::iter::once(format!("{:>8}  rows", dataset.rows.len())).chain(count_lines))
        .chain(["First rows:".to_owned()])
        .chain(preview.map(|(row, text)| format!("  {}: {text:?}", row.label)));
    output.print(&document, lines(report))
}
