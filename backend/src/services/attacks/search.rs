//! The search for a flip, against a real detector.

use anyhow::{Context, Result, ensure};
use tokio_util::sync::CancellationToken;
use wolfcheck_attacks::search::{Importance, Victim, smallest_flip};
use wolfcheck_detectors::{Detector, Post};
use wolfcheck_shared::{
    api::Verdict,
    passages::Grain,
    span::byte_spans,
    stress::{LARGEST_BUDGET, SEARCH_REFUSED, SearchResult, admit_to_search},
    verdict::Highlights,
};
use wolfcheck_store::Refusal;

use super::swaps::with_swapper;
use crate::App;

/// `progress` hears the number of queries so far.
pub fn search(
    app: &App,
    detector: Option<&str>,
    post: Post,
    budget: usize,
    progress: &dyn Fn(usize),
    cancel: &CancellationToken,
) -> Result<SearchResult> {
    admit_to_search(post.text, app.config.limits()).context(SEARCH_REFUSED)?;
    ensure!(
        (1..=LARGEST_BUDGET).contains(&budget),
        Refusal::Invalid(format!("A search's budget is from 1 to {LARGEST_BUDGET} queries."))
    );
    let victim =
        DetectorVictim { detector: &*app.detectors()?.get(detector)?, picture: post.picture, cancel };
    with_swapper(app, post.text, cancel, |swapper| {
        smallest_flip(&victim, post.text, swapper, budget, progress)
    })
}

struct DetectorVictim<'a> {
    detector: &'a Detector,
    picture: Option<&'a [u8]>,
    cancel: &'a CancellationToken,
}

impl Victim for DetectorVictim<'_> {
    fn verdict(&self, text: &str) -> Result<Verdict> {
        self.detector.predict(Post { text, picture: self.picture }, self.cancel)
    }

    fn explained(&self, text: &str) -> Result<(Verdict, Option<Vec<Importance>>)> {
        let (verdict, words) =
            self.detector.explain(Post { text, picture: self.picture }, Grain::Words, self.cancel)?;
        let importance = words.map(|Highlights { towards, passages, .. }| {
            let sign = if towards == verdict.band.label { 1.0 } else { -1.0 };
            let spans = byte_spans(text, passages.iter().map(|word| word.start..word.end));
            spans.into_iter().zip(passages.iter().map(|word| sign * word.weight)).collect()
        });
        Ok((verdict, importance))
    }

    fn repairs_text(&self) -> bool {
        self.detector.card().components.repairs_text()
    }

    fn texts_at_once(&self) -> usize {
        self.detector.texts_at_once()
    }

    fn verdicts(&self, texts: &[String]) -> Result<Vec<Verdict>> {
        self.detector.side_by_side(texts, |text| self.verdict(text))
    }
}
