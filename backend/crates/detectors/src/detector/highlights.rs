//! Highlights for a detector whose score is no sum over tokens, and the choice of those to show.

use anyhow::{Context, Result};
use itertools::Itertools;
use wolfcheck_shared::{
    limits::TextError,
    passages::{Grain, passages},
    span::byte_spans,
    verdict::{Highlights, Passage},
};

use super::Detector;
use crate::{Score, bundle::Card, kinds::Request};

/// Those that follow are not scored, which bounds the time of a check.
const MOST_SCORED: usize = 64;
const MOST_SHOWN: usize = 5;
/// Of the heaviest passage's weight.
const LEAST_SHOWN_SHARE: f64 = 0.25;

impl Detector {
    /// Shares out the log-odds of `whole` by the sentences' lengths and by how each reads alone.
    ///
    /// That reads the text once more, where leaving out each sentence in turn would read it once for each.
    pub(super) fn score_sentences(&self, request: Request, whole: &Score) -> Result<Highlights> {
        let [towards, against] = two_likeliest_classes(&self.card, &whole.probabilities)?;
        let log_odds = |score: &Score| {
            let log = |class: usize| score.probabilities[class].max(f64::MIN_POSITIVE).ln();
            log(towards) - log(against)
        };
        let (text, total) = (request.post.text, log_odds(whole));
        let mut spans = passages(text, Grain::Sentences);
        let read_up_to = whole.coverage * text.chars().count() as f64;
        spans.truncate(spans.partition_point(|span| (span.start as f64) < read_up_to).max(1));
        let read_length = spans.iter().map(ExactSizeIterator::len).sum::<usize>().max(1) as f64;
        spans.truncate(MOST_SCORED);

        let mut scored = Vec::new();
        for (span, bytes) in spans.iter().zip(byte_spans(text, spans.clone())) {
            let alone = match self.score(Request { post: (&text[bytes]).into(), may_rerun: false, ..request })
            {
                // Such as a dateline, of which nothing is read.
                Err(error) if error.is::<TextError>() => continue,
                score => log_odds(&score?),
            };
            scored.push((span, span.len() as f64 / read_length, alone));
        }
        let shares = scored.iter().map(|(_, share, _)| share).sum::<f64>().max(f64::MIN_POSITIVE);
        let mean = scored.iter().map(|(_, share, alone)| share * alone).sum::<f64>() / shares;
        let passages = scored
            .into_iter()
            .map(|(span, share, alone)| Passage {
                start: span.start,
                end: span.end,
                weight: share * (total + alone - mean),
            })
            .collect_vec();
        let rest = total - passages.iter().map(|passage| passage.weight).sum::<f64>();
        let [towards, against] = [towards, against].map(|class| self.card.labels[class].clone());
        Ok(Highlights { towards, against, passages, rest })
    }
}

/// A deceptive one comes first, so that a weight's sign is easy to read.
pub(crate) fn two_likeliest_classes(card: &Card, probabilities: &[f64]) -> Result<[usize; 2]> {
    let ranked = (0..card.labels.len()).sorted_by(|&a, &b| probabilities[b].total_cmp(&probabilities[a]));
    let mut classes = ranked.take(2).collect_array().context("The detector has only one label")?;
    classes.sort_by_key(|&class| !card.deceptive.contains(&card.labels[class]));
    Ok(classes)
}

/// Keeps the few heaviest passages, in the order of the text, and sums the others.
pub(super) fn keep_heaviest(mut highlights: Highlights) -> Highlights {
    let passages = &mut highlights.passages;
    passages.sort_by(|a, b| b.weight.abs().total_cmp(&a.weight.abs()));
    let least = passages.first().map_or(0.0, |heaviest| LEAST_SHOWN_SHARE * heaviest.weight.abs());
    let kept = passages.iter().take(MOST_SHOWN).take_while(|passage| passage.weight.abs() >= least).count();
    highlights.rest += passages.drain(kept..).map(|passage| passage.weight).sum::<f64>();
    passages.sort_by_key(|passage| passage.start);
    highlights
}
