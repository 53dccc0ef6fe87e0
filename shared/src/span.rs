//! Stretches of text, counted in Unicode scalar values.

use std::ops::Range;

use unicode_segmentation::UnicodeSegmentation;

/// The offsets at which a text's graphemes begin, and its length.
pub struct GraphemeBounds(Vec<usize>);

impl GraphemeBounds {
    pub fn of(text: &str) -> Self {
        let ends = text.graphemes(true).scan(0, |offset, grapheme| {
            *offset += grapheme.chars().count();
            Some(*offset)
        });
        Self(std::iter::once(0).chain(ends).collect())
    }

    /// The smallest run of whole graphemes that holds `span`.
    pub fn widen(&self, span: Range<usize>) -> Range<usize> {
        let first = self.0.partition_point(|&bound| bound <= span.start) - 1;
        let last = self.0.partition_point(|&bound| bound < span.end);
        self.0[first]..self.0[last]
    }
}

/// Cuts `text` into its marked spans, which are in order, and the unmarked text between them.
pub fn pieces<M>(text: &str, marks: impl IntoIterator<Item = (Range<usize>, M)>) -> Vec<(String, Option<M>)> {
    let mut rest = text.chars();
    let mut offset = 0;
    let mut pieces = Vec::new();
    for (span, mark) in marks {
        if span.start > offset {
            pieces.push((rest.by_ref().take(span.start - offset).collect(), None));
        }
        pieces.push((rest.by_ref().take(span.len()).collect(), Some(mark)));
        offset = span.end;
    }
    if !rest.as_str().is_empty() {
        pieces.push((rest.collect(), None));
    }
    pieces
}

/// The same spans, in bytes.
pub fn byte_spans(text: &str, spans: impl IntoIterator<Item = Range<usize>>) -> Vec<Range<usize>> {
    let bytes: Vec<usize> = text.char_indices().map(|(byte, _)| byte).chain([text.len()]).collect();
    spans.into_iter().map(|span| bytes[span.start]..bytes[span.end]).collect()
}
