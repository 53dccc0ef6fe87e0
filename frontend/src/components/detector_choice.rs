//! The list in which a reader picks a detector.

use leptos::prelude::*;
use wolfcheck_shared::{api::DetectorSummary, victim};

use super::watch_detectors;
use crate::app::Session;

/// `chosen` is absent until the reader picks another detector than the live one.
#[component]
pub fn DetectorChoice(chosen: RwSignal<Option<String>>) -> impl IntoView {
    let session: Session = expect_context();
    watch_detectors();
    let option = move |DetectorSummary { id, default, .. }: DetectorSummary| {
        let own = id.clone();
        let is_chosen = move || chosen.get().map_or(default, |id| id == own);
        view! { <option value=id.clone() prop:selected=is_chosen>{victim::marked(&id)}</option> }
    };
    view! {
        <div class="row note">
            <label for="detector">"Detector"</label>
            // Or Firefox would restore the choice after a reload.
            <select id="detector" autocomplete="off" on:change:target=move |event| chosen.set(Some(event.target().value()))>
                {move || session.detectors().into_iter().map(option).collect_view()}
            </select>
        </div>
    }
}

/// To stand beside a detector's verdicts. It is empty unless that is the demo's victim.
pub fn victim_warning(detector: &str) -> AnyView {
    victim::warning(detector).map(|warning| view! { <p id="victim" class="warning">{warning}</p> }).into_any()
}
