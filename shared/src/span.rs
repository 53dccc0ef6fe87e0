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
pub fn pieces<M>(text: &str, marks: impl IntoIterator<Item = (Range<usize>, M)>) -> Vec<(&str, Option<M>)> {
    let (mut rest, mut offset) = (text, 0);
    let mut take = |characters: usize| {
        let piece;
        (piece, rest) = rest.split_at(rest.char_indices().nth(characters).map_or(rest.len(), |(at, _)| at));
        piece
    };
    let mut pieces = Vec::new();
    for (span, mark) in marks {
        if span.start > offset {
            pieces.push((take(span.start - offset), None));
        }
        pieces.push((take(span.len()), Some(mark)));
        offset = span.end;
    }
    if !rest.is_empty() {
        pieces.push((rest, None));
    }
    pieces
}

/// The same spans, in bytes.
pub fn byte_spans(text: &str, spans: impl IntoIterator<Item = Range<usize>>) -> Vec<Range<usize>> {
    let bytes: Vec<usize> = text.char_indices().map(|(byte, _)| byte).chain([text.len()]).collect();
    spans.into_iter().map(|span| bytes[span.start]..bytes[span.end]).collect()
}
