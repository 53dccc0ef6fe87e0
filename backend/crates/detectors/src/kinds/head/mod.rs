//! A classification head on an encoder's pooled vector.

mod corrections;
mod highlights;
mod members;
mod rerun;
mod terms;
mod weights;
mod weights_file;

use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use itertools::Itertools;
use ndarray::Array1;
use serde::{Deserialize, Serialize};
use tokio_util::sync::CancellationToken;
use wolfcheck_hub::digest;
use wolfcheck_models::{
    Pooling,
    encoder::{EncoderId, Fallback, Pass},
};
use wolfcheck_shared::{
    passages::Grain,
    verdict::{Doubt, Highlights},
};

pub use self::{
    corrections::Corrections,
    members::Members,
    terms::terms,
    weights::{BagOfWords, Dense, Domain, FeatureStatistics, HeadWeights},
};
use super::{Components, Manifest, Request, Resources, Scorer};
use crate::{
    Features, Featurizer, ReadingOptions, Rounding, Score,
    bundle::{Bundle, Card, Provenance},
    embedding::Embedding,
    scope::Scope,
};

/// A linear head on the average of the token states, and perhaps on a bag of words.
const LINEAR: &str = "linear_head";
/// A hidden layer and a linear one on the first token's state.
const FIRST_TOKEN: &str = "first_token_head";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct HeadComponents {
    encoder: EncoderId,
    reading: ReadingOptions,
    weights_sha256: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    members: Vec<Components>,
}

pub struct Head {
    weights: HeadWeights,
    featurizer: Featurizer,
    fallback: Option<Fallback>,
    members: Members,
}

impl Bundle {
    /// A head on the features of `featurizer`.
    pub fn of_head(featurizer: &Featurizer, weights: &HeadWeights, provenance: Provenance) -> Result<Self> {
        Self::of_head_over(Vec::new(), &Members::default(), featurizer, weights, provenance)
    }

    /// A head whose logits are added to the vote of `members`, which are `opened`.
    pub fn of_head_over(
        members: Vec<Self>,
        opened: &Members,
        featurizer: &Featurizer,
        weights: &HeadWeights,
        provenance: Provenance,
    ) -> Result<Self> {
        let (file, is_linear) = (weights.to_bytes()?, weights.hidden.is_none());
        let components = Components::Head(HeadComponents {
            encoder: featurizer.encoder().id().clone(),
            reading: featurizer.reading(),
            weights_sha256: digest::sha256(&file),
            members: members.iter().map(|member| member.card.components.clone()).collect_vec(),
        });
        let mut bundle =
            Self::new(if is_linear { LINEAR } else { FIRST_TOKEN }, components, file, provenance)?;
        bundle.card.capabilities.highlights = is_sum_over_tokens(weights, featurizer, opened);
        bundle.card.capabilities.pictures = members.iter().any(|member| member.card.capabilities.pictures);
        let unlimited = featurizer.clone().limited_to(usize::MAX);
        bundle.with_members(members)?.with_probes(|text| {
            let features = unlimited.features(text, &CancellationToken::new())?;
            Ok(weights.probabilities_over(opened.prior(text, usize::MAX)?.as_ref(), &features))
        })
    }

    /// `None` for a detector of another kind.
    pub fn head(&self) -> Result<Option<(&EncoderId, ReadingOptions, HeadWeights)>> {
        let Components::Head(HeadComponents { encoder, reading, .. }) = &self.card.components else {
            return Ok(None);
        };
        let weights = HeadWeights::from_bytes(&self.weights)?;
        self.card.ensure_label_count(weights.label_count())?;
        Ok(Some((encoder, *reading, weights)))
    }
}

impl Scorer for Head {
    type Components = HeadComponents;

    fn names() -> &'static [&'static str] {
        &[LINEAR, FIRST_TOKEN]
    }

    fn manifest(components: &HeadComponents) -> Manifest<'_> {
        Manifest {
            weights_sha256: Some(&components.weights_sha256),
            encoder: Some(&components.encoder),
            base_model: &components.encoder.source,
            members: &components.members,
            repairs_text: components.reading.repair
                && components.members.iter().all(Components::repairs_text),
            // Rounding errors even out in an average.
            tolerates_rounding: components.reading.pooling == Pooling::Mean,
        }
    }

    fn open(components: &HeadComponents, resources: Resources) -> Result<Self> {
        let weights = HeadWeights::from_bytes(resources.weights)?;
        let encoder = resources.encoder.context("The card names no encoder")?;
        resources.card.ensure_label_count(weights.label_count())?;
        ensure!(
            resources.card.domains.len() == weights.domains.len(),
            "The card and the weights disagree on the number of domains"
        );
        ensure!(components.members.len() == resources.members.len(), "The members do not match the card");
        ensure!(encoder.width() == weights.input_width(), "The head does not fit its encoder");
        let featurizer = Featurizer::new(encoder, components.reading, usize::MAX)?;
        Ok(Self { weights, featurizer, fallback: resources.fallback, members: Members(resources.members) })
    }

    fn score(&self, card: &Card, request: Request) -> Result<Score> {
        let prepared = self.featurizer_for(request).prepare(request.post.text)?;
        let (.., score) = self.read_and_score(card, request, prepared, |featurizer, prepared, windows| {
            let pooled = featurizer.pooled(prepared, windows, request.cancel)?;
            Ok(pooled.into_iter().map(|pooled| Arc::new(Pass { pooled, runs: Vec::new() })).collect())
        })?;
        Ok(score)
    }

    fn explain(&self, card: &Card, request: Request, grain: Grain) -> Result<Option<(Score, Highlights)>> {
        if !is_sum_over_tokens(&self.weights, &self.featurizer, &self.members) {
            return Ok(None);
        }
        self.highlights(card, request, grain).map(Some)
    }

    fn seen_texts(&self) -> Vec<u64> {
        self.members.seen_texts().chain(self.weights.seen.iter().copied()).collect()
    }

    fn embedding(&self) -> Option<Embedding> {
        Some(Embedding::Bert(self.featurizer.encoder().clone()))
    }
}

fn is_sum_over_tokens(weights: &HeadWeights, featurizer: &Featurizer, members: &Members) -> bool {
    weights.hidden.is_none() && featurizer.reading().pooling == Pooling::Mean && members.is_empty()
}

impl Head {
    fn featurizer_for(&self, request: Request) -> Featurizer {
        request
            .cache_dir
            .into_iter()
            .fold(self.featurizer.clone().limited_to(request.max_tokens), Featurizer::cached_in)
    }

    fn scope_of(&self, card: &Card, domain: Option<usize>) -> (Scope, Option<&FeatureStatistics>) {
        match domain {
            Some(index) => (card.domains[index].scope, Some(&self.weights.domains[index].typical)),
            None => (card.scope, self.weights.typical.as_ref()),
        }
    }

    fn score_features(&self, card: &Card, features: &Features, prior: Option<&Array1<f32>>) -> Score {
        let (weights, vector) = (&self.weights, features.vector.view());
        let domain = weights.domain_of(vector, features.prepared.tokens.len());
        let (scope, typical) = self.scope_of(card, domain);
        // These screens never saw a domain's texts, and its gate keeps out what is not news.
        let fires = |screen: &Option<Dense>| {
            domain.is_none() && screen.as_ref().is_some_and(|screen| screen.is_positive(vector))
        };
        let is_unfamiliar = typical
            .zip(scope.farthest)
            .is_some_and(|(typical, farthest)| typical.distance(vector) > farthest);
        let is_corrected = weights.corrections.class_of(&features.prepared.tokens).is_some();
        Score {
            probabilities: weights.probabilities_over(prior, features),
            bag_of_words: weights.bag_probabilities(features),
            out_of_scope: (scope.doubt(&features.prepared.text))
                .or(fires(&weights.not_news).then_some(Doubt::NotNews))
                .or(is_unfamiliar.then_some(Doubt::Unfamiliar))
                .filter(|_| !is_corrected),
            is_rewritten: fires(&weights.rewritten),
            domain,
            is_corrected,
            words: features.prepared.words,
            coverage: features.prepared.coverage(),
            tampering: features.prepared.tampering.clone(),
            rounding: Rounding::default(),
        }
    }
}
