//! A detector against the live one, on a dataset of the member's choice.

use leptos::prelude::*;
use wolfcheck_shared::{team::Comparison, wording::score};

use crate::{
    api,
    components::forms::{button, table},
    remote::Remote,
};

/// Gives the button and the result. `test_set` is a dataset's id, and `live` that of the live detector.
pub fn comparison(
    id: StoredValue<String>,
    test_set: Memo<Option<String>>,
    live: Memo<Option<String>>,
) -> (AnyView, AnyView) {
    // A result holds for one dataset and one live detector, so a change of either ends it.
    let asked = RwSignal::new(false);
    Effect::watch(move || (test_set.track(), live.track()), move |_, _, _| asked.set(false), false);
    let result = Remote::new(move || {
        let test_set = asked.get().then(|| test_set.get_untracked())??;
        Some(api::compare(id.get_value(), test_set))
    });
    let offer = move || {
        let is_offered = test_set.get().is_some() && live.get().is_some_and(|live| live != id.get_value());
        (is_offered && !asked.get()).then(|| button("Compare with the live one", move || asked.set(true)))
    };
    let shown = move || {
        if result.is_loading() {
            return Some(view! { <p class="waiting" role="status">"Scoring both on the same rows. This can take minutes…"</p> }.into_any());
        }
        result.value().map(describe)
    };
    (offer.into_any(), view! { {shown} {result.problem()} }.into_any())
}

fn describe(comparison: Comparison) -> AnyView {
    let (conclusion, Comparison { rows, seen_in_training, candidate, live, .. }) =
        (comparison.conclusion(), comparison);
    let scores = [candidate, live].map(|each| [each.detector, score(each.auc), score(Some(each.macro_f1))]);
    let note = format!(
        "On the same {rows} rows. Rows left out because either was trained on them: {seen_in_training}."
    );
    view! { <div class="comparison stack"><p>{conclusion}</p>{table(["Detector", "AUC", "Macro-F1"], scores)}<p class="note">{note}</p></div> }.into_any()
}
