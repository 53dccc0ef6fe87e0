//! A text with some of its spans highlighted.

use std::ops::Range;

use html_escape::{encode_double_quoted_attribute, encode_text};
use leptos::prelude::*;
use wolfcheck_shared::{limits::thousands, span::pieces};

/// More marks than this make the page slow, and tell the reader nothing new.
const MAX_MARKS: usize = 2_000;

pub enum Mark<'a> {
    /// A highlight, whose `attribute` holds a `note`.
    Noted { class: &'static str, attribute: &'static str, note: String },
    /// New wording, after this struck-out original.
    Replacing(&'a str),
}

impl Mark<'_> {
    pub fn titled(class: &'static str, title: impl Into<String>) -> Self {
        Self::Noted { class, attribute: "title", note: title.into() }
    }

    fn write_around(&self, text: &str, html: &mut String) {
        let text = &*encode_text(text);
        match self {
            Self::Noted { class, attribute, note } => {
                let note = &*encode_double_quoted_attribute(note);
                html.push_str("<mark ");
                if !class.is_empty() {
                    html.extend(["class=\"", class, "\" "]);
                }
                html.extend([attribute, "=\"", note, "\">", text, "</mark>"]);
            }
            Self::Replacing(old) => html.extend(["<del>", &encode_text(old), "</del><ins>", text, "</ins>"]),
        }
    }
}

/// The whole text, with `mark` saying how each span is drawn.
pub fn marked_text<'a, Kind>(
    label: impl Into<String>,
    text: &str,
    spans: impl ExactSizeIterator<Item = (Range<usize>, Kind)>,
    mark: impl Fn(&str, Kind) -> Mark<'a>,
) -> AnyView {
    let count = spans.len();
    // One string of HTML takes one call to the browser. Each line is a block, so that only visible ones are laid out.
    let mut html = "<div>".to_owned();
    for (text, kind) in pieces(text, spans.take(MAX_MARKS)) {
        match kind {
            Some(kind) => mark(text, kind).write_around(text, &mut html),
            None => html.push_str(&encode_text(text).replace('\n', "\n</div><div>")),
        }
    }
    html.push_str("</div>");
    let overflow = (count > MAX_MARKS)
        .then(|| format!("The first {} of {} places are marked.", thousands(MAX_MARKS), thousands(count)));
    view! {
        <div class="article" role="region" aria-label=label.into() tabindex="0" inner_html=html></div>
        {overflow.map(|note| view! { <p class="note">{note}</p> })}
    }
    .into_any()
}
