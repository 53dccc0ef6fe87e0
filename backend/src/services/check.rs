//! Verdicts on texts.

use anyhow::Result;
use base64::prelude::*;
use tokio_util::sync::CancellationToken;
use wolfcheck_detectors::{Detector, Post};
use wolfcheck_evidence::cues;
use wolfcheck_llm::in_parallel;
use wolfcheck_models::Turn;
use wolfcheck_shared::{api::Verdict, limits::PictureError};

use crate::App;

/// One is tokenized while the other is encoded.
const TEXTS_AT_ONCE: usize = 2;

/// The live detector answers when none is named.
pub fn check(app: &App, detector: Option<&str>, post: Post, cancel: &CancellationToken) -> Result<Verdict> {
    app.config.limits().admit(post.text)?;
    verdict_with_cues(&*app.detectors()?.get(detector)?, post, cancel)
}

/// In order. Where windows share batches, enough texts are checked at once to fill them.
pub fn check_all(
    app: &App,
    detector: Option<&str>,
    texts: &[String],
    cancel: &CancellationToken,
) -> Result<Vec<Verdict>> {
    // Chosen once, so that a promotion cannot split the batch between two detectors.
    let detector = app.detectors()?.get(detector)?;
    let (runtime, turn) = (app.encoders()?.runtime(), Turn::current());
    let threads = if runtime.batch_tokens() > 0 { runtime.checks_at_once() } else { TEXTS_AT_ONCE };
    in_parallel(
        threads,
        texts,
        |_| Ok(()),
        |text| turn.share(|| verdict_with_cues(&detector, text.into(), cancel)),
    )
}

fn verdict_with_cues(detector: &Detector, post: Post, cancel: &CancellationToken) -> Result<Verdict> {
    let verdict = detector.check(post, cancel)?;
    Ok(Verdict { cues: cues::find(post.text), ..verdict })
}

/// From a request's field.
pub fn decode_picture(base64: Option<&str>) -> Result<Option<Vec<u8>>, PictureError> {
    base64.map(|file| BASE64_STANDARD.decode(file)).transpose().map_err(|_| PictureError::Unreadable)
}
