//! Traces a linear head's score to the passages of its text.
//!
//! The logit is a sum over tokens, in both branches. The biases are shared out as the
//! encoder's average shares out its weight, so the passages' weights add up to the whole score.

use anyhow::Result;
use itertools::Itertools;
use ndarray::Array1;
use wolfcheck_shared::{
    passages::{Grain, letter_count, letter_offsets, passages},
    repair::{origins, repair},
    verdict::{Highlights, Passage},
};

use super::{Domain, Head};
use crate::{
    PreparedText, Score, bundle::Card, detector::two_likeliest_classes, kinds::Request, windows::Window,
};

impl Head {
    /// The text's score and each passage's part in the log-odds, from one pass of the encoder.
    pub(super) fn highlights(
        &self,
        card: &Card,
        request: Request,
        grain: Grain,
    ) -> Result<(Score, Highlights)> {
        let (text, weights) = (request.post.text, &self.weights);
        let (spans, prepared) = (passages(text, grain), self.featurizer_for(request).prepare(text)?);
        let passage_at = |offset: usize| spans.partition_point(|span| span.start <= offset).saturating_sub(1);
        let offsets = original_offsets(text, &prepared);
        let passage_of_token = offsets.into_iter().map(passage_at).collect_vec();

        // A run is the tokens that one window holds of one passage.
        let runs_of = |window: &Window| passage_of_token[window.tokens.clone()].iter().dedup_with_count();
        let (features, passes, score) =
            self.read_and_score(card, request, prepared, |featurizer, prepared, windows| {
                let windows = prepared.windows[windows].iter().map(|window| {
                    (
                        &prepared.tokens[window.tokens.clone()],
                        runs_of(window).map(|(length, _)| length).collect(),
                    )
                });
                featurizer.encoder().passes(
                    &windows.collect_vec(),
                    featurizer.reading().pooling,
                    request.cancel,
                )
            })?;

        let [towards, against] = two_likeliest_classes(card, &score.probabilities)?;
        let (vector, tokens) = (features.vector.view(), &features.prepared.tokens);
        let mixture = weights.mixture(vector);
        let direction = &mixture.row(towards) - &mixture.row(against);
        let mut slope: Array1<f32> = direction.dot(&weights.output.weight);
        let lift = weights.corrections.lift(tokens, weights.logits(vector, tokens).view());
        let mut bias = direction.dot(&weights.output.bias)
            + weights.bag.as_ref().map_or(0.0, |bag| direction.dot(&bag.bias))
            + (lift[towards] - lift[against]);
        for Domain { output, .. } in
            weights.domains.iter().filter(|domain| domain.holds(vector, tokens.len()))
        {
            slope += &(&output.weight.row(towards) - &output.weight.row(against));
            bias += output.bias[towards] - output.bias[against];
        }

        let mut passages =
            spans.iter().map(|span| Passage { start: span.start, end: span.end, weight: 0.0 }).collect_vec();
        for (window, pass) in features.prepared.windows.iter().zip(&passes) {
            for ((length, &passage), mean) in runs_of(window).zip(&pass.runs) {
                let share = window.weight * length as f32 / window.tokens.len() as f32;
                passages[passage].weight += f64::from(share * (slope.dot(mean) + bias));
            }
        }
        for (term, row) in weights.bag.iter().flat_map(|bag| bag.known(&features.prepared.tokens)) {
            let places = term.places.into_iter().flatten().collect_vec();
            let each = f64::from(term.value * direction.dot(&row)) / places.len() as f64;
            places.into_iter().for_each(|token| passages[passage_of_token[token]].weight += each);
        }
        let [towards, against] = [towards, against].map(|class| card.labels[class].clone());
        Ok((score, Highlights { towards, against, passages, rest: 0.0 }))
    }
}

/// For each token, the offset in `original` of its first letter. Punctuation goes with the word that it touches.
fn original_offsets(original: &str, prepared: &PreparedText) -> Vec<usize> {
    let letters = if prepared.tampering.is_empty() {
        letter_offsets(original)
    } else {
        let origins = origins(original);
        letter_offsets(&repair(original).text).into_iter().map(|offset| origins[offset]).collect()
    };
    let (text, mut counted_to, mut letters_before) = (&prepared.text, 0, 0);
    let offset_of = |start: usize| {
        let start = text.floor_char_boundary(start).max(counted_to);
        letters_before += letter_count(&text[counted_to..start]);
        counted_to = start;
        let opens = text[start..].starts_with(|c: char| c.is_alphanumeric() || c == ' ')
            || text[..start].ends_with(' ');
        let letter = letters_before.saturating_sub(usize::from(!opens));
        letters.get(letter).or(letters.last()).copied().unwrap_or(0)
    };
    prepared.token_starts.iter().copied().map(offset_of).collect()
}
