use std::ops::Range;

use leptos::prelude::*;
use wolfcheck_shared::{limits::thousands, span::pieces};

/// More marks than this make the page slow, and tell the reader nothing new.
const MOST_MARKS: usize = 2_000;

/// The whole text, with `mark` drawing each span.
pub fn marked_text<M, F: Fn(String, M) -> AnyView>(
    label: impl Into<String>,
    text: &str,
    spans: impl ExactSizeIterator<Item = (Range<usize>, M)>,
    mark: F,
) -> AnyView {
    let count = spans.len();
    let parts = pieces(text, spans.take(MOST_MARKS)).into_iter().map(|(text, span)| match span {
        Some(span) => mark(text, span),
        None => text.into_any(),
    });
    let overflow = (count > MOST_MARKS)
        .then(|| format!("The first {} of {} places are marked.", thousands(MOST_MARKS), thousands(count)));
    view! {
        <div class="article" role="region" aria-label=label.into() tabindex="0">{parts.collect_view()}</div>
        {overflow.map(|note| view! { <p class="note">{note}</p> })}
    }
    .into_any()
}
