//! The JSON of the routes that need a sign-in.

use std::collections::BTreeMap;

use crate::gate::{GateMeasure, GateRecord};

pub const SHORTEST_PASSWORD: usize = 10;
/// The key of each dataset that can be fetched from its authors, and its name.
pub const PUBLIC_DATASETS: [(&str, &str); 3] =
    [("politifact", "PolitiFact"), ("gossipcop", "GossipCop"), ("constraint", "Constraint")];

wire_types! {
    pub struct Credentials {
        pub name: String,
        pub password: String,
    }

    pub struct NewAccount {
        /// The secret of a set-up or invitation link.
        pub invitation: String,
        #[serde(flatten)]
        pub credentials: Credentials,
    }

    #[derive(Copy, Default, strum::EnumString, strum::IntoStaticStr)]
    #[serde(rename_all = "snake_case")]
    #[strum(serialize_all = "snake_case")]
    pub enum Role {
        /// Uploads, trains, studies, compares and reviews.
        #[default]
        Member,
        /// Also promotes, imports, deletes, and manages the team.
        Administrator,
    }

    pub struct Member {
        pub name: String,
        pub role: Role,
    }

    pub struct MemberList {
        pub members: Vec<Member>,
    }

    pub struct RoleChange {
        pub role: Role,
    }

    /// Shown once. Only its digest is kept.
    pub struct Secret {
        pub secret: String,
    }

    pub struct NewToken {
        pub name: String,
    }

    pub struct Token {
        pub id: String,
        pub name: String,
        pub created: String,
    }

    pub struct TokenList {
        pub tokens: Vec<Token>,
    }

    /// How a dataset's file is read. Absent columns are found by their usual names.
    #[derive(Default)]
    #[serde(default)]
    pub struct Mapping {
        /// Which dataset to read of an archive that holds several, such as `train.tsv`.
        pub part: Option<String>,
        pub text_column: Option<String>,
        pub label_column: Option<String>,
        pub id_column: Option<String>,
        /// New names for labels. Two labels with one new name merge.
        pub rename: BTreeMap<String, String>,
        /// The labels that mean deceptive, by their new names.
        pub deceptive: Vec<String>,
        pub skip_bad_rows: bool,
        /// Takes a TSV's quote marks as quoting, even where they seem to join several rows into one.
        pub trust_quotes: bool,
        /// Later rulings on the settled reviews in the file, by the rows' ids. Only the server sets these.
        #[serde(skip_serializing_if = "BTreeMap::is_empty")]
        pub corrections: BTreeMap<String, String>,
    }

    pub struct PreviewRow {
        pub id: Option<String>,
        pub label: String,
        pub text: String,
    }

    #[derive(Default)]
    pub struct DatasetReport {
        pub rows: usize,
        pub labels: BTreeMap<String, usize>,
        /// The labels as the file spells them, before renaming.
        pub original_labels: Vec<String>,
        pub deceptive: Vec<String>,
        pub duplicates: usize,
        /// The rows that are settled reviews. Absent in a report from before they were counted.
        #[serde(default)]
        pub reviews: Option<usize>,
        /// The styles of which rows carry their own rewrites.
        pub rewrites: Vec<String>,
        /// The files that were read, if they were several or in an archive.
        #[serde(default)]
        pub files: Vec<String>,
        /// What the mapping's `part` can be, if there is a choice.
        #[serde(default)]
        pub parts: Vec<String>,
        pub columns: Vec<String>,
        /// The column that was read.
        pub text_column: Option<String>,
        /// Absent where the files' names give the labels.
        pub label_column: Option<String>,
        pub preview: Vec<PreviewRow>,
        pub warnings: Vec<String>,
        /// What stands in the way of training on it.
        pub problem: Option<String>,
    }

    pub struct StoredDataset {
        pub id: String,
        pub name: String,
        pub mapping: Mapping,
        pub report: DatasetReport,
        /// Whether the gate compares every candidate with the live detector on it.
        pub regression_set: bool,
    }

    pub struct DatasetList {
        pub datasets: Vec<StoredDataset>,
    }

    pub struct JoinRequest {
        /// The ids of datasets such as `Fake.csv` and `True.csv`, each labelled by its name.
        pub datasets: Vec<String>,
    }

    pub struct FetchRequest {
        /// `politifact`, `gossipcop` or `constraint`.
        pub name: String,
    }

    pub struct ComparisonRequest {
        pub detector: String,
        pub dataset: String,
    }

    pub struct OverlapRequest {
        /// The id of the dataset to test on.
        pub test: String,
        /// The id of a dataset that will be trained on.
        pub train: Option<String>,
        #[serde(default)]
        pub detectors: Vec<String>,
    }

    pub struct Overlap {
        pub rows: usize,
        /// The test rows whose text is in the training rows, or that one of the detectors was trained on.
        pub seen_in_training: usize,
    }

    pub struct Standing {
        pub detector: String,
        pub auc: Option<f64>,
        pub macro_f1: f64,
    }

    pub struct Comparison {
        pub rows: usize,
        /// Rows of the dataset that were left out because either detector was trained on them.
        pub seen_in_training: usize,
        pub candidate: Standing,
        pub live: Standing,
        /// The paired 95% interval of the candidate's AUC minus the live one's. Absent where the rows are too few.
        pub auc_interval: Option<[f64; 2]>,
        /// The detector whose AUC is clearly the higher, if either's is.
        pub winner: Option<String>,
    }

    pub struct PromotionRequest {
        pub detector: String,
        /// Promotes it despite a clear loss at the gate. It is kept with the promotion.
        pub override_reason: Option<String>,
        /// The promotion is refused unless this detector is still the live one.
        pub replaces: Option<String>,
    }

    pub struct Promotion {
        pub detector: String,
        pub member: String,
        pub created: String,
        /// When it was undone, by a rollback or by the detector's deletion.
        pub rolled_back: Option<String>,
        pub rolled_back_by: Option<String>,
        /// Absent for a promotion from before there was a gate.
        pub gate: Option<GateRecord>,
        pub override_reason: Option<String>,
    }

    pub struct PromotionList {
        pub promotions: Vec<Promotion>,
    }

    pub struct Imported {
        pub detector: String,
    }

    pub struct Live {
        pub detector: String,
        /// What a rollback would return to.
        pub previous: Option<String>,
        /// Present while this server cannot open the live detector.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub fault: Option<LiveFault>,
    }

    pub struct LiveFault {
        pub cause: String,
        /// The detector that answers meanwhile: the latest that was live before and can be opened.
        pub stand_in: String,
    }
}

impl Comparison {
    pub fn conclusion(&self) -> String {
        let Some(change) = self.candidate.auc.zip(self.live.auc).map(|(candidate, live)| candidate - live)
        else {
            return "No winner: AUC needs rows of two labels.".to_owned();
        };
        let result = match (&self.winner, self.auc_interval) {
            (Some(winner), _) => format!("{winner} has the higher AUC on these rows."),
            (None, Some(_)) => "No winner: the difference is too small to decide.".to_owned(),
            (None, None) => "No winner: the rows are too few to decide.".to_owned(),
        };
        format!("{result} Change in AUC: {}.", GateMeasure::Auc.describe_change(change, self.auc_interval))
    }
}

impl DatasetReport {
    /// Whether someone must still say which of its labels mean deceptive.
    pub fn has_unresolved_labels(&self) -> bool {
        self.labels.len() > 1 && (self.problem.is_some() || self.has_no_honest_label())
    }

    /// A file of rewrites has ids and texts, but cannot be read as labelled rows.
    pub fn may_be_rewrites(&self) -> bool {
        let has = |name: &str| self.columns.iter().any(|column| column.eq_ignore_ascii_case(name));
        self.rows == 0 && has("id") && !has("label")
    }

    pub fn has_no_honest_label(&self) -> bool {
        self.labels.len() > 1 && self.labels.keys().all(|label| self.deceptive.contains(label))
    }

    /// What the dataset calls a label from elsewhere, such as `hoax` or `1` for `fake`. `None` if that is not clear.
    pub fn own_label(&self, label: &str, is_deceptive: Option<bool>) -> Option<String> {
        let is_alike = |own: &&String| Some(self.deceptive.contains(own)) == is_deceptive;
        let alike: Vec<&String> = self.labels.keys().filter(is_alike).collect();
        match alike[..] {
            _ if self.labels.contains_key(label) => Some(label.to_owned()),
            [own] if !self.deceptive.is_empty() => Some(own.clone()),
            // Rows of one label have no word yet for the others.
            _ if self.labels.len() == 1 => Some(label.to_owned()),
            _ => None,
        }
    }

    /// An older report does not count them, but every dataset that was made from reviews has this column.
    pub fn may_hold_reviews(&self) -> bool {
        let has_corpus = || self.rows > 0 && self.columns.iter().any(|column| column == "corpus");
        self.reviews.map_or_else(has_corpus, |count| count > 0)
    }

    /// Whether it is one label's file, such as `Fake.csv`, to be joined with the others.
    pub fn is_one_labels_file(&self) -> bool {
        self.text_column.is_some() && self.label_column.is_none() && self.original_labels.len() == 1
    }

    /// Where the texts and labels were read from. A report that was stored long ago does not know.
    pub fn source(&self) -> Option<String> {
        let labels = match &self.label_column {
            Some(column) => format!("“{column}”"),
            None if self.files.len() > 1 => "the files' names".to_owned(),
            None => "the file's name".to_owned(),
        };
        Some(format!("Texts from the column “{}”, labels from {labels}", self.text_column.as_ref()?))
    }
}

impl Role {
    pub const ALL: [Self; 2] = [Self::Member, Self::Administrator];

    pub fn name(self) -> &'static str {
        self.into()
    }
}
