//! Keeps int8 and fp16 from changing a verdict: a text that lands near a threshold is read again in fp32.
//!
//! How near is too near follows from the encoder's sample of rounding errors. Each is added to the text's vector,
//! to see how far it moves what the verdict is decided by.

use std::{ops::Range, sync::Arc};

use anyhow::Result;
use itertools::{Itertools, iproduct};
use ndarray::{Array1, ArrayView1, Axis};
use wolfcheck_models::encoder::{Fallback, Pass};
use wolfcheck_shared::verdict::likeliest;

use super::{Dense, Head};
use crate::{
    Features, Featurizer, PreparedText, Rounding, Score,
    bundle::Card,
    kinds::Request,
    score::{MARGIN, MOST_MOVE},
};

/// How far a text is from each threshold that depends on its vector, or how far rounding moves that.
struct Distances {
    /// Of the likeliest label against all others.
    log_odds: f32,
    rewritten: Option<f32>,
    /// Where one of these changes its sign, so does the likeliest label, the domain or the scope.
    others: Vec<f32>,
}

impl Head {
    /// `read` gives the passes of some of the text's windows, with the featurizer's encoder.
    pub(super) fn read_and_score(
        &self,
        card: &Card,
        request: Request,
        mut prepared: PreparedText,
        read: impl Fn(&Featurizer, &PreparedText, Range<usize>) -> Result<Vec<Arc<Pass>>>,
    ) -> Result<(Features, Vec<Arc<Pass>>, Score)> {
        let (featurizer, prior) = (self.featurizer_for(request), self.members.prior_for(request)?);
        let (mut passes, mut exact) = (read(&featurizer, &prepared, 0..prepared.windows.len())?, 0);
        // The opening window weighs most, so reading that again often settles it.
        loop {
            let features = featurizer.average(prepared, passes.iter().map(|pass| &pass.pooled));
            let mut score = self.score_features(card, &features, prior.as_ref());
            score.rounding.windows_read_again = exact;
            let Some(fallback) = self.fallback.as_ref().filter(|_| exact < passes.len()) else {
                return Ok((features, passes, score));
            };
            let (distances, spreads) = self.distances_and_spreads(card, &features, &score, fallback, exact);
            score.rounding = Rounding { spread: spreads.log_odds.into(), ..score.rounding };
            if !request.may_rerun || is_settled(card, &score, &distances, &spreads) {
                return Ok((features, passes, score));
            }
            prepared = features.prepared;
            let again = featurizer.clone().with_encoder(fallback.exact()?);
            passes[exact] = read(&again, &prepared, exact..exact + 1)?.swap_remove(0);
            exact += 1;
        }
    }

    /// The spreads are standard deviations. The first `exact` windows add nothing to them.
    fn distances_and_spreads(
        &self,
        card: &Card,
        Features { prepared, vector }: &Features,
        score: &Score,
        fallback: &Fallback,
        exact: usize,
    ) -> (Distances, Distances) {
        let (weights, top) = (&self.weights, likeliest(&score.probabilities));
        let bag = weights.bag.as_ref().map(|bag| bag.apply(&prepared.tokens));
        let domains =
            weights.domains.iter().filter(|domain| domain.holds(vector.view(), prepared.tokens.len()));
        let domains = domains.collect_vec();
        let logits_at = |vector: ArrayView1<f32>| weights.logits_within(vector, bag.as_ref(), &domains);
        // The members' vote and a correction add to the logits, whatever the vector.
        let found =
            score.probabilities.iter().map(|probability| probability.max(f64::MIN_POSITIVE).ln() as f32);
        let added = found.collect::<Array1<f32>>() - logits_at(vector.view());

        let (scope, typical) = self.scope_of(card, score.domain);
        let distances_at = |vector: ArrayView1<f32>| {
            let mut others = leads(&(logits_at(vector) + &added), top);
            let least = others.iter().copied().fold(f32::INFINITY, f32::min);
            let log_odds = least - others.iter().map(|lead| (least - lead).exp()).sum::<f32>().ln();
            let screen = |screen: &Option<Dense>| {
                screen
                    .as_ref()
                    .filter(|_| score.domain.is_none())
                    .map(|screen| leads(&screen.apply(vector), 1)[0])
            };
            others.extend(screen(&weights.not_news));
            others.extend(
                typical.zip(scope.farthest).map(|(typical, farthest)| typical.distance(vector) - farthest),
            );
            let gates = weights.domains.iter().filter(|domain| prepared.tokens.len() <= domain.most_tokens);
            others.extend(
                gates.filter_map(|domain| leads(&domain.gate.apply(vector), 0).into_iter().reduce(f32::min)),
            );
            Distances { log_odds, rewritten: screen(&weights.rewritten), others }
        };

        let rounded = prepared.windows[exact..].iter().map(|window| (window.weight, window.tokens.len()));
        let scale = Fallback::scale(rounded) * card.error_ratio(self.featurizer.encoder().precision());
        let (distances, errors) = (distances_at(vector.view()), fallback.errors());
        let moved = errors
            .axis_iter(Axis(0))
            .map(|error| distances_at((&error * scale + vector).view()))
            .collect_vec();
        let spread = |of: &dyn Fn(&Distances) -> f32| {
            (moved.iter().map(|moved| (of(moved) - of(&distances)).powi(2)).sum::<f32>() / moved.len() as f32)
                .sqrt()
        };
        let spreads = Distances {
            log_odds: spread(&|each| each.log_odds),
            rewritten: distances.rewritten.map(|_| spread(&|each| each.rewritten.unwrap_or_default())),
            others: (0..distances.others.len()).map(|at| spread(&|each| each.others[at])).collect(),
        };
        (distances, spreads)
    }
}

/// By how much one output exceeds each of the others.
fn leads(outputs: &Array1<f32>, of: usize) -> Vec<f32> {
    (0..outputs.len()).filter(|&other| other != of).map(|other| outputs[of] - outputs[other]).collect()
}

/// Whether fp32 would give the same verdict and nearly the same probabilities. What is not a number is not settled.
fn is_settled(card: &Card, score: &Score, distances: &Distances, spreads: &Distances) -> bool {
    let is_clear = |(distance, spread): (&f32, &f32)| distance.abs() >= MARGIN * spread;
    let may_be_otherwise =
        distances.rewritten.as_ref().zip(spreads.rewritten.as_ref()).is_some_and(|both| !is_clear(both));
    let is_rewritten = [score.is_rewritten, score.is_rewritten ^ may_be_otherwise];
    let ends = [-MARGIN, MARGIN].map(|side| distances.log_odds + side * spreads.log_odds);
    let class = likeliest(&score.probabilities);
    let answer = score.answer(card, class, score.probabilities[class], score.is_rewritten);
    distances.others.iter().zip(&spreads.others).all(is_clear)
        && iproduct!(ends, is_rewritten).all(|(log_odds, is_rewritten)| {
            let probability = 1.0 / (1.0 + f64::from(-log_odds).exp());
            (probability - score.probabilities[class]).abs() <= MOST_MOVE
                && score.answer(card, class, probability, is_rewritten) == answer
        })
}
