//! What a detector of any kind finds in a text, and the verdict that its card makes of that.

use wolfcheck_shared::{
    repair::Tampering,
    verdict::{Band, Calibration, Doubt, Strength, UNSURE, Verdict, likeliest},
};

use crate::bundle::Card;

/// In standard deviations of the rounding error, how near a threshold a text is read again in fp32.
/// The errors have heavy tails, and a small sample may understate them by a third.
pub(crate) const MARGIN: f32 = 6.0;
/// The most that rounding may move a probability.
pub(crate) const MOST_MOVE: f64 = 0.05;

#[derive(Clone, Default)]
pub struct Score {
    /// By the card's labels.
    pub probabilities: Vec<f64>,
    /// What the bag of words would say alone.
    pub bag_of_words: Option<Vec<f64>>,
    pub out_of_scope: Option<Doubt>,
    pub is_rewritten: bool,
    /// A place in the card's `domains`.
    pub domain: Option<usize>,
    /// The team gave this text its label, so no threshold or record applies.
    pub is_corrected: bool,
    pub words: usize,
    pub tampering: Vec<Tampering>,
    /// The share of the text that was read.
    pub coverage: f64,
    pub rounding: Rounding,
}

/// What int8 or fp16 did to a score. All is zero in fp32.
#[derive(Clone, Copy, Default)]
pub struct Rounding {
    /// The standard deviation to expect of the error in the likeliest label's log-odds.
    pub spread: f64,
    pub windows_read_again: usize,
}

impl Score {
    fn calibration<'a>(&self, card: &'a Card) -> Option<&'a Calibration> {
        let domain = self.domain.and_then(|index| card.domains.get(index));
        domain.map_or(&card.calibration, |domain| &domain.calibration).as_ref().filter(|_| !self.is_corrected)
    }

    /// What would be said of this text if its likeliest class had this probability.
    pub(crate) fn answer(
        &self,
        card: &Card,
        class: usize,
        probability: f64,
        is_rewritten: bool,
    ) -> (Strength, Option<Doubt>) {
        let calibration = self.calibration(card);
        let strength_at = |words: usize| {
            calibration
                .map_or(Some(Strength::DEFAULT_THRESHOLD), |known| {
                    known.threshold(&card.labels[class], words)
                })
                .map_or(Strength::Borderline, |threshold| Strength::of(probability, threshold))
        };
        let strength = strength_at(self.words);
        let needs_more_text =
            strength == Strength::Borderline && strength_at(usize::MAX) != Strength::Borderline;
        let rewrite_threshold =
            calibration.and_then(|known| known.answers_rewrites_from).filter(|_| is_rewritten);
        let doubt = (self.out_of_scope)
            .or(needs_more_text.then_some(Doubt::LittleText))
            .or((strength == Strength::Borderline).then_some(Doubt::Borderline))
            .or(rewrite_threshold
                .is_some_and(|threshold| probability < threshold)
                .then_some(Doubt::Rewritten));
        (strength, doubt)
    }

    /// Whether the likeliest label, its strength, the doubt and the domain are all the same.
    pub(crate) fn has_the_verdict_of(&self, other: &Self, card: &Card) -> bool {
        let [own, other] = [self, other].map(|score| {
            let class = likeliest(&score.probabilities);
            (class, score.domain, score.answer(card, class, score.probabilities[class], score.is_rewritten))
        });
        own == other
    }

    pub(crate) fn verdict(self, card: &Card) -> Verdict {
        let class = likeliest(&self.probabilities);
        let (strength, doubt) = self.answer(card, class, self.probabilities[class], self.is_rewritten);
        let label = &card.labels[class];
        let record = (self.calibration(card))
            .and_then(|known| known.record(label, strength, self.words))
            .filter(|_| doubt.is_none_or(|doubt| doubt == Doubt::Borderline));
        Verdict {
            label: if doubt.is_some() { UNSURE } else { label }.to_owned(),
            probabilities: card.labels.iter().cloned().zip(self.probabilities).collect(),
            unsure: doubt.map(Into::into),
            band: Band { label: label.clone(), strength, record },
            highlights: None,
            cues: None,
            tampering: self.tampering,
            coverage: self.coverage,
            detector: card.id.clone(),
        }
    }
}
