//! What the browser and the server both need: wire types, limits, text repair and attacks.
//!
//! Nothing here does I/O, and every function gives the same bytes as wasm and natively.

macro_rules! wire_types {
    ($($item:item)*) => {$(
        #[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
        #[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
        $item
    )*};
}

pub mod accounts;
pub mod api;
pub mod articles;
pub mod attack_link;
pub mod attacks;
pub mod audit;
pub mod chat;
pub mod cues;
pub mod english;
pub mod evidence;
pub mod evidence_wording;
pub mod examples;
pub mod gallery;
pub mod gate;
pub mod hugging_face;
pub mod jobs;
pub mod limits;
pub mod method;
pub mod passages;
pub mod reasons;
pub mod recipe;
pub mod repair;
pub mod results;
pub mod reviews;
pub mod rows;
pub mod sheet;
pub mod span;
pub mod storage;
pub mod stress;
pub mod study;
pub mod styles;
pub mod swaps;
pub mod team;
pub mod tidy;
pub mod training;
pub mod verdict;
pub mod victim;
pub mod wording;
