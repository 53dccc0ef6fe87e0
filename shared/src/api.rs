//! The JSON that crosses the wire.

pub use crate::verdict::Verdict;
use crate::{
    attacks::{AttackKind, Neighbours},
    limits::Limits,
    verdict::Calibration,
};

pub const STARTER_PLAIN: &str = "starter-plain";
pub const STARTER_HARDENED: &str = "starter-hardened";

wire_types! {
    pub struct CheckRequest {
        pub text: String,
        /// The default detector when left out.
        pub detector: Option<String>,
        /// A JPEG, PNG, GIF or WebP file in base64, for a detector that reads pictures.
        pub picture: Option<String>,
    }

    pub struct BatchRequest {
        pub texts: Vec<String>,
        pub detector: Option<String>,
    }

    pub struct BatchResponse {
        /// One verdict for each text, in order.
        pub results: Vec<Verdict>,
    }

    pub struct AttackRequest {
        pub text: String,
        pub kind: AttackKind,
        /// From 0 to 1. Each kind has its own default.
        pub rate: Option<f64>,
        /// 0 when left out.
        pub seed: Option<u64>,
    }

    pub struct NeighboursRequest {
        pub words: Vec<String>,
    }

    pub struct NeighboursResponse {
        /// The nearest words first. A word that has none is left out.
        #[cfg_attr(feature = "openapi", schema(value_type = std::collections::BTreeMap<String, Vec<String>>))]
        pub neighbours: Neighbours,
    }

    pub struct DetectorSummary {
        pub id: String,
        /// For a detector that has been trained again under the same id.
        pub version: Option<String>,
        pub description: String,
        /// Where it should not be relied on, in plain words.
        pub limits: Vec<String>,
        pub calibration: Option<Calibration>,
        pub labels: Vec<String>,
        /// The labels that mean deceptive, where that is known.
        pub deceptive: Vec<String>,
        pub repairs_text: bool,
        pub reads_pictures: bool,
        pub encoder: String,
        /// The prompts that AdStyle trained it against.
        pub prompts: Vec<String>,
        /// Whether this is the live detector, which answers when none is named.
        pub default: bool,
    }

    pub struct DetectorList {
        pub detectors: Vec<DetectorSummary>,
    }

    pub struct Status {
        pub version: String,
        /// Where inference really runs: `cpu` or `cuda`.
        pub provider: String,
        /// Present when the machine has a GPU that could not be used: the cause, and the cure.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub unused_gpu: Option<String>,
        pub limits: Limits,
        /// The LLM's name.
        pub llm: String,
        /// The host that text goes to for rewriting. Absent when the LLM runs inside Wolfcheck.
        pub llm_host: Option<String>,
    }

    /// The one message that a client sends on the rewriting websocket.
    pub struct RewriteRequest {
        pub text: String,
        pub instruction: String,
    }

    #[serde(tag = "type", rename_all = "snake_case")]
    pub enum RewriteEvent {
        /// What the wait is for.
        Waiting { message: String },
        /// More of the reply, as the LLM writes it.
        Text { text: String },
        /// The rewrite without the LLM's remarks. `meaning_changed` says how, if it did.
        Done { text: String, meaning_changed: Option<String> },
        /// The reply is no rewrite, so the verdict has neither held nor flipped.
        Unusable { reason: String },
        Failed { message: String },
    }

    pub struct ErrorResponse {
        pub error: ErrorDetail,
    }

    pub struct ErrorDetail {
        pub code: String,
        pub message: String,
    }
}
