//! Verdicts that readers have called wrong, on their way to a dataset.

pub const LONGEST_NOTE: usize = 2_000;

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

    pub struct ReviewList {
        pub reviews: Vec<Review>,
    }

    pub struct Ruling {
        /// A review's id.
        pub review: String,
        pub label: String,
    }

    /// A dataset never changes, since jobs read it again when they resume. So this makes a new one.
    pub struct Acceptance {
        pub rulings: Vec<Ruling>,
        /// The id of a dataset whose rows come first.
        pub dataset: Option<String>,
        /// The new dataset's name.
        pub name: String,
    }
}
