//! The kinds of detector. To add one, implement [`Scorer`] in a new file and list it at the end of this one.

use std::{path::Path, sync::Arc};

use anyhow::{Result, bail};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokio_util::sync::CancellationToken;
use wolfcheck_models::encoder::{Encoder, EncoderId, Encoders, Fallback};
use wolfcheck_shared::{passages::Grain, verdict::Highlights};

use crate::{Detector, Post, Score, bundle::Card, embedding::Embedding};

pub trait Scorer: Send + Sync {
    /// The card's `components`. A detector's id is a digest of them, so they identify all that decides a score.
    type Components
    where
        Self: Sized;

    /// The values of the card's `kind` that this scorer opens.
    fn names() -> &'static [&'static str]
    where
        Self: Sized;

    fn manifest(components: &Self::Components) -> Manifest<'_>
    where
        Self: Sized;

    fn open(components: &Self::Components, resources: Resources) -> Result<Self>
    where
        Self: Sized;

    fn score(&self, card: &Card, request: Request) -> Result<Score>;

    /// The score with the weight of every passage in it, if the score can be traced to passages.
    fn explain(&self, _: &Card, _: Request, _: Grain) -> Result<Option<(Score, Highlights)>> {
        Ok(None)
    }

    /// Fingerprints of the training texts, with those of its ancestors and members.
    fn seen_texts(&self) -> Vec<u64>;

    /// The space in which an attack finds this detector's nearest words.
    fn embedding(&self) -> Option<Embedding> {
        None
    }
}

/// What a detector needs and does, as far as its card tells.
#[derive(Default)]
pub struct Manifest<'a> {
    /// `None` if it has no weights file.
    pub weights_sha256: Option<&'a str>,
    pub encoder: Option<&'a EncoderId>,
    /// The detectors that it is made of. Each has a folder inside its own.
    pub members: &'a [Components],
    /// The pretrained model that it reads words with.
    pub base_model: &'a str,
    pub repairs_text: bool,
    /// Whether its encoder may run in int8 or fp16.
    pub tolerates_rounding: bool,
}

/// What the [`Manifest`] asked for, checked against it and opened.
pub struct Resources<'a> {
    pub card: &'a Card,
    pub weights: &'a [u8],
    pub encoder: Option<Arc<Encoder>>,
    /// Present if the encoder runs in int8 or fp16.
    pub fallback: Option<Fallback>,
    pub members: Vec<Detector>,
    pub encoders: &'a Encoders,
}

#[derive(Clone, Copy)]
pub struct Request<'a> {
    pub post: Post<'a>,
    /// The most tokens to read.
    pub max_tokens: usize,
    /// Where features may be cached. `None` for a text that must leave no trace.
    pub cache_dir: Option<&'a Path>,
    /// Whether a text that lands near a threshold is read again in fp32.
    pub may_rerun: bool,
    pub cancel: &'a CancellationToken,
}

impl Components {
    pub fn encoder(&self) -> Option<&EncoderId> {
        self.manifest().encoder
    }

    /// Its own, and its members'.
    pub fn encoders(&self) -> Vec<&EncoderId> {
        self.encoder().into_iter().chain(self.manifest().members.iter().filter_map(Self::encoder)).collect()
    }

    pub fn repairs_text(&self) -> bool {
        self.manifest().repairs_text
    }

    pub fn base_model(&self) -> &str {
        self.manifest().base_model
    }
}

macro_rules! kinds {
    ($($module:ident::$scorer:ident,)+) => {
        $(pub mod $module;)+

        /// The part of a card that depends on its kind. An ensemble lists its members without their kinds,
        /// so there the fields alone choose the variant.
        #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
        #[serde(untagged)]
        pub enum Components {
            $($scorer(<$module::$scorer as Scorer>::Components),)+
        }

        impl Components {
            pub(crate) fn of_kind(kind: &str, json: &Value) -> Result<Self> {
                $(if $module::$scorer::names().contains(&kind) {
                    return Ok(Self::$scorer(Deserialize::deserialize(json)?));
                })+
                bail!("There is no kind of detector called {kind:?}")
            }

            pub(crate) fn manifest(&self) -> Manifest<'_> {
                match self {
                    $(Self::$scorer(own) => $module::$scorer::manifest(own),)+
                }
            }

            pub(crate) fn open(&self, resources: Resources) -> Result<Arc<dyn Scorer>> {
                Ok(match self {
                    $(Self::$scorer(own) => Arc::new($module::$scorer::open(own, resources)?),)+
                })
            }
        }
    };
}

kinds! {
    ensemble::Ensemble,
    head::Head,
    two_branch::TwoBranchNetwork,
}
