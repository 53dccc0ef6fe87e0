//! Checks a new detector in int8 or fp16 against itself in fp32.

use anyhow::Result;
use tokio_util::sync::CancellationToken;
use wolfcheck_models::Precision;
use wolfcheck_shared::verdict::likeliest;

use super::Detector;
use crate::{
    Score,
    bundle::RoundingCheck,
    kinds::Request,
    score::{MARGIN, MOST_MOVE},
};

/// Keeps the log-odds of a certain score finite.
const LEAST_PROBABILITY: f64 = 1e-300;

impl Detector {
    /// `exact` is the same detector in fp32. Gives `None` if this one is in fp32 too.
    pub fn check_rounding(
        &self,
        exact: &Self,
        texts: &[&str],
        cancel: &CancellationToken,
    ) -> Result<Option<RoundingCheck>> {
        let Some(encoder) =
            self.encoder().filter(|each| each.precision() != Precision::Fp32 && !texts.is_empty())
        else {
            return Ok(None);
        };
        let rows = encoder.side_by_side(texts, |text| {
            let request = self.request(*text, cancel);
            let unguarded = self.score(Request { may_rerun: false, ..request })?;
            let (served, exact) = (self.score(request)?, exact.score(exact.request(*text, cancel))?);
            let class = likeliest(&unguarded.probabilities);
            let error = (log_odds(&unguarded, class) - log_odds(&exact, class)).abs();
            // A text that changed its domain was read by another head, so that its error says nothing.
            let is_comparable = unguarded.domain == exact.domain && unguarded.rounding.spread > 0.0;
            Ok(Row {
                ratio: if is_comparable { error / unguarded.rounding.spread } else { 0.0 },
                served,
                exact,
            })
        })?;

        let moves = rows.iter().flat_map(|row| row.served.probabilities.iter().zip(&row.exact.probabilities));
        let largest_move = moves.map(|(served, exact)| (served - exact).abs()).fold(0.0, f64::max);
        let differing =
            rows.iter().filter(|row| !row.served.has_the_verdict_of(&row.exact, &self.card)).count();
        let error_ratio = (rows.iter().map(|row| row.ratio.powi(2)).sum::<f64>() / rows.len() as f64).sqrt();
        let margin = f64::from(MARGIN) * error_ratio.max(1.0);
        Ok(Some(RoundingCheck {
            precision: encoder.precision().to_string(),
            rows: rows.len(),
            read_again: rows.iter().filter(|row| row.served.rounding.windows_read_again > 0).count(),
            differing,
            largest_move,
            error_ratio,
            is_faithful: differing == 0
                && largest_move <= MOST_MOVE
                && rows.iter().all(|row| row.ratio <= margin),
        }))
    }
}

struct Row {
    served: Score,
    exact: Score,
    /// Its error in log-odds, in units of the spread that was expected.
    ratio: f64,
}

fn log_odds(score: &Score, class: usize) -> f64 {
    let others = score.probabilities.iter().enumerate().filter(|&(other, _)| other != class);
    let against: f64 = others.map(|(_, probability)| probability).sum();
    score.probabilities[class].max(LEAST_PROBABILITY).ln() - against.max(LEAST_PROBABILITY).ln()
}
