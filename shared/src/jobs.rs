//! Jobs, and the payloads of those that pages launch.

use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Map, Value};

use crate::{recipe::Recipe, study::Study, team::Mapping, training::JobState};

/// What a job of one kind is launched with.
pub trait JobPayload: Serialize + DeserializeOwned {
    /// Stored with each job, so it must never change.
    const KIND: &'static str;
    /// Whether the job's title is the id of a detector that it makes, and so is reserved for it.
    const MAKES_DETECTOR: bool = false;
}

wire_types! {
    pub struct TrainingRequest {
        /// The id of a stored dataset.
        pub dataset: String,
        /// The new detector's id. One is made up when it is absent.
        pub name: Option<String>,
        /// AdStyle when absent.
        pub method: Option<String>,
        #[serde(default)]
        pub recipe: Recipe,
        /// The job pauses once it has spent this many LLM tokens.
        pub token_budget: Option<u64>,
    }

    pub struct StudyRequest {
        /// The id of the study's test set.
        pub dataset: String,
        pub study: Study,
        pub token_budget: Option<u64>,
    }

    /// The payload of the job's kind, such as a TrainingRequest or a StudyRequest.
    pub struct JobRequest {
        pub token_budget: Option<u64>,
        #[serde(flatten)]
        pub fields: Map<String, Value>,
    }

    pub struct Job {
        pub id: String,
        pub kind: String,
        /// The id of the detector that it trains, or the study's name.
        pub title: String,
        pub request: JobRequest,
        pub dataset_name: String,
        /// The dataset's mapping at launch.
        pub mapping: Mapping,
        pub state: JobState,
        pub tokens_spent: u64,
        pub created: String,
        pub created_by: String,
    }

    /// Asks for one page of jobs.
    #[derive(Default)]
    pub struct JobQuery {
        pub kind: Option<String>,
        /// The `next` of the page before.
        pub before: Option<String>,
        pub limit: Option<usize>,
    }

    pub struct JobList {
        pub jobs: Vec<Job>,
        /// Give it as `before` for the older jobs. Absent on the last page.
        pub next: Option<String>,
    }

    #[derive(Default)]
    pub struct Resumption {
        /// The job's new budget, counting what it has spent. It keeps the one that it has when this is absent.
        pub token_budget: Option<u64>,
        /// Takes the job's budget away.
        #[serde(default)]
        pub no_budget: bool,
    }
}

impl JobPayload for TrainingRequest {
    const KIND: &'static str = "training";
    const MAKES_DETECTOR: bool = true;
}

impl JobPayload for StudyRequest {
    const KIND: &'static str = "study";
}

impl TrainingRequest {
    pub fn method(&self) -> &str {
        self.method.as_deref().unwrap_or("adstyle")
    }
}

impl JobRequest {
    pub fn parse<T: JobPayload>(&self) -> serde_json::Result<T> {
        serde_json::from_str(&serde_json::to_string(self)?)
    }
}

impl Job {
    pub fn is<T: JobPayload>(&self) -> bool {
        self.kind == T::KIND
    }

    /// `None` for a job of another kind.
    pub fn payload<T: JobPayload>(&self) -> Option<T> {
        self.request.parse().ok().filter(|_| self.is::<T>())
    }
}
