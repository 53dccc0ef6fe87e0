//! Verdicts that readers have called wrong, on their way to a dataset.

pub const LONGEST_NOTE: usize = 2_000;
/// Anyone can add to the list, so it must not be able to fill the disk.
pub const MOST_WAITING: usize = 500;
/// A dismissed review is then deleted.
pub const DAYS_TO_RESTORE: i64 = 7;

wire_types! {
    pub struct NewReview {
        pub text: String,
        pub detector: Option<String>,
        /// What the reader says that the text is: one of the detector's labels.
        pub label: String,
        #[serde(default)]
        pub note: String,
        /// That the text may be stored, read by the team and trained on. It must be true.
        #[serde(default)]
        pub consent: bool,
    }

    pub struct Receipt {
        pub id: String,
    }

    pub struct Review {
        pub id: String,
        pub text: String,
        pub detector: String,
        /// The detector's answer when the text was sent.
        pub verdict: String,
        /// The reader's label, and the others that the detector has.
        pub label: String,
        pub labels: Vec<String>,
        pub note: String,
        pub created: String,
    }

    #[derive(Copy, Default, strum::IntoStaticStr)]
    #[serde(rename_all = "snake_case")]
    #[strum(serialize_all = "snake_case")]
    pub enum ReviewState {
        #[default]
        Waiting,
        Dismissed,
    }

    pub struct ReviewList {
        pub reviews: Vec<Review>,
        /// How many reviews wait, on all pages. The count stops at 500, which is a full list.
        pub waiting: usize,
        /// The `after` of the next page, if there is one.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub next: Option<String>,
    }

    pub struct Ruling {
        /// A review's id.
        pub review: String,
        pub label: String,
    }

    /// A dataset's file never changes, since jobs read it again when they resume. So this makes a new one.
    pub struct Acceptance {
        #[serde(default)]
        pub rulings: Vec<Ruling>,
        /// The id of a dataset whose settled reviews are added too.
        pub reviews_of: Option<String>,
        /// The id of a dataset whose rows come first.
        pub dataset: Option<String>,
        /// The new dataset's name.
        pub name: String,
    }
}
