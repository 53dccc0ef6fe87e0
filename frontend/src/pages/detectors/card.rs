//! One detector on the Detectors page.

use leptos::prelude::*;
use serde_json::Value;
use wolfcheck_shared::{
    api::{DetectorSummary, STARTER_HARDENED, STARTER_PLAIN},
    team::Live,
    victim,
    wording::score,
};

use super::{comparison::comparison, gate::Gate};
use crate::{
    api,
    app::Session,
    components::{
        deletion,
        forms::{badge, button, table},
        limits, track_records, transformers_link,
    },
    remote::Remote,
};

/// A candidate meets the gate as soon as it is shown.
#[component]
pub fn DetectorCard(
    is_candidate: bool,
    detector: DetectorSummary,
    test_set: Memo<Option<String>>,
    live: Memo<Option<Live>>,
) -> impl IntoView {
    let session: Session = expect_context();
    let id = StoredValue::new(detector.id.clone());
    let card = Remote::new(move || Some(api::card(id.get_value())));
    let live_id = Memo::new(move |_| live.get().map(|live| live.detector));
    let is_live = Memo::new(move |_| live_id.get() == Some(id.get_value()));
    let (comparing, compared) = comparison(id, test_set, live_id);

    let is_gate_open = RwSignal::new(is_candidate);
    let open_gate = move || {
        (live_id.get().is_some() && !is_live.get() && !is_gate_open.get())
            .then(|| button("Check it against the live detector", move || is_gate_open.set(true)))
    };
    Effect::new(move || {
        if is_live.get() {
            is_gate_open.set(false);
        }
    });
    let removal = move || {
        let can_delete =
            !is_live.get() && ![STARTER_HARDENED, STARTER_PLAIN].contains(&id.read_value().as_str());
        can_delete.then(|| deletion("Delete", "detectors", id.get_value(), move || session.server.reload()))
    };
    let details = move || {
        let card = card.value()?;
        let cells = |result: &Value| {
            let data = result["data"].as_str().unwrap_or_default().to_owned();
            let macro_f1 = result["macro_f1"].as_f64().map(|f1| score(Some(f1))).unwrap_or_default();
            [data, result["rows"].to_string(), score(result["auc"].as_f64()), macro_f1]
        };
        let rows = card["results"].as_array().into_iter().flatten().map(cells);
        let results = table(["Measured on", "Rows", "AUC", "Macro-F1"], rows);
        Some(
            view! { {results} <details><summary>"As JSON"</summary><pre tabindex="0">{format!("{card:#}")}</pre></details> },
        )
    };

    let records = [limits(&detector), track_records(&detector)];

    view! {
        <section class="card stack detector" data-id=detector.id.clone()>
            <div class="row apart"><h2>{victim::marked(&detector.id)}</h2>{move || is_live.get().then(|| badge("live"))}</div>
            <p>{detector.version.map(|version| format!("Version {version}. "))}{detector.description}</p>
            <details>
                <summary>"Its card"</summary>
                <div class="stack">
                    <p class="note">{format!("Encoder: {}. Labels: {}.", detector.encoder, detector.labels.join(", "))}</p>
                    <ul>{detector.prompts.into_iter().map(|prompt| view! { <li>{prompt}</li> }).collect_view()}</ul>
                    {records}
                    {details}
                </div>
            </details>
            <div class="row">{open_gate} {comparing} <a class="button" href=format!("/api/v1/detectors/{}/archive", detector.id) download>"Export"</a> {move || transformers_link(&card.value()?)} {removal}</div>
            {compared}
            {move || (is_gate_open.get() && !is_live.get()).then(|| view! { <Gate id live /> })}
        </section>
    }
}
