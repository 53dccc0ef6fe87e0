//! What takes a team's space, and what of it can be deleted.

use strum::{EnumString, IntoStaticStr, VariantArray, VariantNames};

wire_types! {
    #[derive(Copy, EnumString, IntoStaticStr, VariantArray, VariantNames)]
    #[serde(rename_all = "snake_case")]
    #[strum(serialize_all = "snake_case")]
    pub enum StorageKind {
        Datasets,
        Detectors,
        Jobs,
        Studies,
        Replies,
        Library,
        Database,
        Models,
        Graphs,
        Features,
        Leftovers,
    }

    pub struct StorageItem {
        pub id: String,
        pub name: String,
        pub bytes: u64,
    }

    pub struct StorageGroup {
        pub kind: StorageKind,
        pub bytes: u64,
        /// The largest, for a kind that is deleted one by one.
        pub items: Vec<StorageItem>,
        /// How many smaller ones there are.
        pub more: usize,
    }

    /// Where several machines share the data, the caches and the free space are those of the one that answers.
    pub struct StorageReport {
        pub groups: Vec<StorageGroup>,
        /// On the disk of the data folder.
        pub free_bytes: u64,
    }

    pub struct StorageDeletion {
        pub kind: StorageKind,
        /// An item's id, for datasets, detectors, jobs and models.
        pub id: Option<String>,
    }

    pub struct Freed {
        pub bytes: u64,
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Deletable {
    OneByOne,
    AllAtOnce,
    No,
}

impl StorageKind {
    pub fn name(self) -> &'static str {
        self.into()
    }

    pub fn deletable(self) -> Deletable {
        match self {
            Self::Datasets | Self::Detectors | Self::Jobs | Self::Models => Deletable::OneByOne,
            Self::Library | Self::Database => Deletable::No,
            Self::Studies | Self::Replies | Self::Graphs | Self::Features | Self::Leftovers => {
                Deletable::AllAtOnce
            }
        }
    }

    /// Whether deleting it loses nothing but time.
    pub fn is_cache(self) -> bool {
        matches!(self, Self::Models | Self::Graphs | Self::Features | Self::Leftovers)
    }

    pub fn title(self) -> &'static str {
        match self {
            Self::Datasets => "Datasets",
            Self::Detectors => "Detectors",
            Self::Jobs => "Checkpoints and reports",
            Self::Studies => "Studies' working files",
            Self::Replies => "LLM replies",
            Self::Library => "Study library",
            Self::Database => "Database",
            Self::Models => "Downloaded models",
            Self::Graphs => "Converted encoders",
            Self::Features => "Features",
            Self::Leftovers => "Leftovers",
        }
    }

    /// What it is, and what deleting it costs.
    pub fn description(self) -> &'static str {
        match self {
            Self::Datasets => "The files that members uploaded.",
            Self::Detectors => "Those that were trained or imported here.",
            Self::Jobs => "Deleting one deletes its job. A detector that the job made stays.",
            Self::Studies => {
                "Studies' answers, and their detectors that nobody has kept. Deleting them leaves the reports."
            }
            Self::Replies => "Stored so that none is bought twice. Later runs pay again for deleted ones.",
            Self::Library => "The files that you put in the library's folder. Remove them there.",
            Self::Database => "Accounts, jobs' events, reviews, fact-checks and their index.",
            Self::Models => {
                "Downloaded again when they are needed. Your own Hugging Face cache is left alone."
            }
            Self::Graphs => "Removed after 30 days without use. Those that a detector or a job needs stay.",
            Self::Features => {
                "They speed up a second run on the same texts. Removed after 30 days without use."
            }
            Self::Leftovers => {
                "Files of interrupted work, and copies of deleted detectors. Removed within hours."
            }
        }
    }
}

/// Writes 1,340,000,000 as "1.3 GB".
pub fn size(bytes: u64) -> String {
    let (mut value, mut unit) = (bytes as f64, "B");
    for larger in ["kB", "MB", "GB", "TB"] {
        if value >= 999.5 {
            (value, unit) = (value / 1000.0, larger);
        }
    }
    format!("{value:.*} {unit}", usize::from(unit != "B" && value < 9.95))
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_size_has_two_or_three_digits() {
        let sizes = [0, 999, 1_000, 9_990, 999_600, 1_340_000_000].map(super::size);
        assert_eq!(sizes, ["0 B", "999 B", "1.0 kB", "10 kB", "1.0 MB", "1.3 GB"]);
    }
}
