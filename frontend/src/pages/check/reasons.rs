//! The passages that moved the score.

use leptos::prelude::*;
use wolfcheck_shared::{articles::opening, span::byte_spans, wording::Leaning};

use super::Checked;
use crate::components::{Mark, marked_text};

/// Without reasons, the article is still needed in a printed report.
pub fn reasons(checked: &Checked) -> AnyView {
    let text = &checked.text;
    let Some(highlights) = checked.verdict.highlights.as_ref().filter(|_| checked.has_meaningful_score())
    else {
        return view! { <section class="printed stack"><h2>"The text"</h2><div class="article">{text.clone()}</div></section> }.into_any();
    };
    let [(towards, leaning), (against, _)] =
        [&highlights.towards, &highlights.against].map(|label| checked.label_in_words(label));
    let side = move |weight: f64| if weight >= 0.0 { "towards" } else { "against" };
    let signed = |weight: f64| format!("{weight:+.2}").replace('-', "−");

    let mark =
        |_: &str, weight| Mark::Noted { class: side(weight), attribute: "data-weight", note: signed(weight) };
    let passages = &highlights.passages;
    let article = marked_text(
        "The article, with the passages that weighed most",
        text,
        passages.iter().map(|passage| (passage.start..passage.end, passage.weight)),
        mark,
    );

    let spans = byte_spans(text, passages.iter().map(|passage| passage.start..passage.end));
    let total = passages.iter().map(|passage| passage.weight).sum::<f64>() + highlights.rest;
    let rows =
        (spans.into_iter().zip(passages).map(|(span, passage)| (opening(&text[span]), passage.weight)))
            .chain([
                ("The rest of the text".to_owned(), highlights.rest),
                ("The score, as log-odds".to_owned(), total),
            ])
            .map(|(words, weight)| view! { <tr><td>{words}</td><td>{signed(weight)}</td></tr> });

    view! {
        <section id="reasons" class="card stack" class:unnamed={leaning != Leaning::Deceptive}>
            <div>
                <h2>"What moved the score"</h2>
                <p class="note">"These passages weighed most. It is their wording that counted, not whether they are true."</p>
            </div>
            {article}
            <p class="row key note">
                <span><mark class="towards">"+"</mark> " towards " {towards}</span>
                <span><mark class="against">"−"</mark> " towards " {against}</span>
            </p>
            <details class="unprinted">
                <summary>"How they add up"</summary>
                <table class="sum figures"><thead><tr><th>"Passage"</th><th>"Weight"</th></tr></thead><tbody>{rows.collect_view()}</tbody></table>
            </details>
        </section>
    }
    .into_any()
}
