//! What a printed verdict needs to stand as a record.

use leptos::prelude::*;
use wolfcheck_shared::{articles::digest, wording};

use super::Checked;

pub fn particulars(checked: &Checked) -> AnyView {
    let Checked { text, verdict, detector, date, .. } = checked;
    let probabilities =
        checked.has_meaningful_score().then(|| ("Probabilities", wording::probabilities(verdict)));
    let facts = [
        ("Detector", format!("{}, on {}", detector.id, detector.encoder)),
        ("Checked", date.clone()),
        ("SHA-256 of the text", digest(text)),
    ];
    let rows = facts.into_iter().chain(probabilities);
    let rows = rows.map(|(name, value)| view! { <tr><th scope="row">{name}</th><td>{value}</td></tr> });
    view! { <table><tbody>{rows.collect_view()}</tbody></table> }.into_any()
}

pub fn printed_heading(checked: &Checked) -> AnyView {
    view! { <div id="report" class="printed stack"><h1>"Wolfcheck report"</h1>{particulars(checked)}</div> }
        .into_any()
}
