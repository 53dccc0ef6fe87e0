//! A verdict in words, the same on the pages and on the command line.

use crate::{
    api::Verdict,
    repair::{Tampering, TamperingKind},
};

pub const WORDING_NOT_FACTS: &str =
    "Wolfcheck judges wording, not facts. It has not checked any claim in this text.";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Leaning {
    Deceptive,
    Honest,
    Neither,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Reading {
    pub headline: String,
    pub leaning: Leaning,
    /// The probability of the deceptive labels together, where the detector knows which they are.
    pub deceptive: Option<f64>,
}

impl Reading {
    pub fn of(verdict: &Verdict, deceptive_labels: &[String]) -> Self {
        let shares = deceptive_labels.iter().filter_map(|label| verdict.probabilities.get(label).copied());
        let deceptive = shares.reduce(|sum, share| sum + share);
        let (headline, leaning) = match deceptive.filter(|_| verdict.probabilities.len() == 2) {
            Some(0.8..) => ("Reads like deceptive news".to_owned(), Leaning::Deceptive),
            Some(0.6..) => ("Leans towards deceptive news".to_owned(), Leaning::Deceptive),
            Some(0.4..) => ("Too close to call".to_owned(), Leaning::Neither),
            Some(0.2..) => ("Leans towards ordinary news".to_owned(), Leaning::Honest),
            Some(_) => ("Reads like ordinary news".to_owned(), Leaning::Honest),
            None => {
                let leaning = if deceptive_labels.contains(&verdict.label) {
                    Leaning::Deceptive
                } else {
                    Leaning::Neither
                };
                (format!("Reads most like “{}”", verdict.label), leaning)
            }
        };
        Self { headline, leaning, deceptive }
    }
}

/// Never says 0% or 100%, which no detector has earned.
pub fn percent(probability: f64) -> String {
    match (probability * 100.0).round() as u32 {
        0 => "under 1%".to_owned(),
        100 => "over 99%".to_owned(),
        whole => format!("{whole}%"),
    }
}

pub fn coverage(share: f64) -> String {
    if share < 1.0 {
        format!("{}% of the text was read, in passages spread over it.", ((share * 100.0) as u32).max(1))
    } else {
        "The whole text was read.".to_owned()
    }
}

pub fn tampering_name(kind: TamperingKind) -> &'static str {
    match kind {
        TamperingKind::Homograph => "look-alike letters",
        TamperingKind::Styled => "styled letters",
        TamperingKind::Invisible => "invisible characters",
    }
}

pub fn tampering_summary(tampering: &[Tampering], repairs_text: bool) -> String {
    if !repairs_text {
        return "This detector does not look for disguised characters.".to_owned();
    }
    let found: Vec<String> = [TamperingKind::Homograph, TamperingKind::Styled, TamperingKind::Invisible]
        .into_iter()
        .filter_map(|kind| match tampering.iter().filter(|span| span.kind == kind).count() {
            0 => None,
            1 => Some(format!("{} in 1 place", tampering_name(kind))),
            count => Some(format!("{} in {count} places", tampering_name(kind))),
        })
        .collect();
    if found.is_empty() {
        "No disguised characters were found.".to_owned()
    } else {
        format!("Found and undone before judging: {}.", found.join(", "))
    }
}

/// An AUC or the like, to three places.
pub fn score(value: Option<f64>) -> String {
    value.map_or("undefined".to_owned(), |value| format!("{value:.3}"))
}

pub fn duration(seconds: u64) -> String {
    match seconds {
        ..90 => "about a minute".to_owned(),
        90..5_400 => format!("about {} minutes", (seconds + 30) / 60),
        _ => format!("about {} hours", (seconds + 1_800) / 3_600),
    }
}
