//! The ensemble or two-branch network that a head was trained on top of.

use anyhow::Result;
use itertools::Itertools;
use ndarray::Array1;
use tokio_util::sync::CancellationToken;
use wolfcheck_models::encoder::Encoders;

use crate::{
    Detector,
    bundle::Bundle,
    kinds::{Request, ensemble::vote},
};

/// Keeps a member's certainty within a head's power to overrule.
const LEAST_PROBABILITY: f64 = 1e-6;

/// Most heads have none.
#[derive(Clone, Default)]
pub struct Members(pub(super) Vec<Detector>);

impl Members {
    pub fn open(bundles: &[Bundle], encoders: &Encoders) -> Result<Self> {
        let open = |bundle: &Bundle| Detector::open(bundle.clone(), encoders, usize::MAX);
        Ok(Self(bundles.iter().map(open).try_collect()?))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn seen_texts(&self) -> impl Iterator<Item = u64> {
        self.0.iter().flat_map(Detector::seen_texts)
    }

    /// The logarithm of their vote, to which the head's logits are added.
    pub fn prior(&self, text: &str, max_tokens: usize) -> Result<Option<Array1<f32>>> {
        let cancel = &CancellationToken::new();
        self.prior_for(Request { post: text.into(), max_tokens, cache_dir: None, may_rerun: true, cancel })
    }

    pub(super) fn prior_for(&self, request: Request) -> Result<Option<Array1<f32>>> {
        let score = |member: &Detector| anyhow::Ok(member.score(request)?.probabilities);
        let votes: Vec<Vec<f64>> = self.0.iter().map(score).try_collect()?;
        let logit = |probability: f64| probability.max(LEAST_PROBABILITY).ln() as f32;
        Ok((!votes.is_empty()).then(|| vote(&votes).into_iter().map(logit).collect()))
    }
}
