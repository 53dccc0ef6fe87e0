//! Says, before a study is launched, how many of its test rows were trained on.

use leptos::prelude::*;
use wolfcheck_shared::{
    limits::thousands,
    team::{Overlap, OverlapRequest},
};

use crate::{
    api,
    components::forms::problem,
    remote::{Remote, settle},
};

pub fn overlap_notice(request: Memo<OverlapRequest>) -> AnyView {
    let overlap = Remote::new(move || {
        let request = request.get();
        (request.train.is_some() || !request.detectors.is_empty()).then_some(async move {
            settle().await;
            api::overlap(request).await
        })
    });
    let notice = move || {
        let Overlap { rows, seen_in_training } = overlap.value().filter(|_| !overlap.is_loading())?;
        if seen_in_training == rows {
            return Some(problem("Every test row is also a training row, so none is left to score. Choose another dataset to test on.".to_owned()));
        }
        let [seen, left, all] = [seen_in_training, rows - seen_in_training, rows].map(thousands);
        let words = format!(
            "Of the {all} test rows, {seen} are also training rows. The study leaves those out, and tests on the other {left}."
        );
        (seen_in_training > 0).then(|| view! { <p class="caveat">{words}</p> }.into_any())
    };
    view! { <div id="overlap" role="status" class="optional">{notice}</div> {overlap.problem()} }.into_any()
}
