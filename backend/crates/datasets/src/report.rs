//! What a user should know about a dataset before training on it.

use itertools::Itertools;
use wolfcheck_shared::team::{DatasetReport, PreviewRow};

use super::{Dataset, columns::MappingError};
use crate::{labels, leaks};

const PREVIEW_ROWS: usize = 5;
const PREVIEW_CHARS: usize = 160;
const MOST_LISTED: usize = 100;

impl Dataset {
    pub fn report(&self, named_deceptive: &[String]) -> DatasetReport {
        let counts = self.label_counts();
        let (duplicates, conflicts) = self.repeats();
        let deceptive = labels::deceptive(&counts.keys().cloned().collect_vec(), named_deceptive);
        let problem = match (counts.len(), &deceptive) {
            (1, _) if self.label_column.is_none() => {
                Some("Every row has the same label. Training needs the file of another label too".to_owned())
            }
            // They carry a detector's own label, which that detector knows by name.
            (1, _) if named_deceptive.is_empty() && self.rows.iter().all(crate::Row::is_review) => None,
            (count, _) if count > MOST_LISTED => {
                Some(format!("There are {count} labels. Is this the column of labels?"))
            }
            (_, outcome) => outcome.as_ref().err().map(ToString::to_string),
        };
        let one_label = (counts.len() == 1 && self.label_column.is_some()).then(|| {
            "Every row has the same label. That can correct or test a detector, but a new one needs two or more"
                .to_owned()
        });
        let repeats = (duplicates > 0).then(|| {
            format!("Rows that repeat an earlier text: {duplicates}, of which {conflicts} with another label")
        });
        let preview = self.rows.iter().take(PREVIEW_ROWS).map(|row| PreviewRow {
            id: row.id.clone(),
            label: row.label.clone(),
            text: row.text.chars().take(PREVIEW_CHARS).collect(),
        });
        let styles = self.rows.iter().flat_map(|row| row.rewrites.keys()).unique().sorted();
        let leaks = leaks::warnings(&self.rows);
        DatasetReport {
            rows: self.rows.len(),
            labels: counts.into_iter().take(MOST_LISTED).collect(),
            original_labels: self.original_labels.iter().take(MOST_LISTED).cloned().collect(),
            deceptive: deceptive.unwrap_or_default(),
            duplicates,
            reviews: Some(self.rows.iter().filter(|row| row.is_review()).count()),
            rewrites: styles.map(|&key| key.to_owned()).collect(),
            files: self.files.iter().take(MOST_LISTED).cloned().collect(),
            parts: self.parts.iter().take(MOST_LISTED).cloned().collect(),
            columns: listed(&self.columns),
            text_column: Some(self.text_column.chars().take(PREVIEW_CHARS).collect()),
            label_column: self.label_column.clone(),
            preview: preview.collect(),
            warnings: self.warnings.iter().cloned().chain(one_label).chain(repeats).chain(leaks).collect(),
            problem,
        }
    }
}

/// The report on a file that could not be read, with its columns or parts if another mapping might help.
pub fn report_failure(error: &anyhow::Error) -> DatasetReport {
    let choices = error.downcast_ref::<MappingError>();
    DatasetReport {
        columns: choices.map(|found| listed(&found.columns)).unwrap_or_default(),
        parts: choices.into_iter().flat_map(|found| &found.parts).take(MOST_LISTED).cloned().collect(),
        problem: Some(format!("{error:#}")),
        ..DatasetReport::default()
    }
}

fn listed(columns: &[String]) -> Vec<String> {
    let names = columns.iter().map(|name| name.trim().chars().take(PREVIEW_CHARS).collect::<String>());
    names.filter(|name| !name.is_empty()).take(MOST_LISTED).collect()
}
