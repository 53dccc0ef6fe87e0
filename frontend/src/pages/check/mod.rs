//! The Check page: paste an article, get a verdict.

mod verdict;

use leptos::{ev::SubmitEvent, prelude::*};
use wolfcheck_shared::{api::DetectorSummary, examples};

use self::verdict::VerdictReport;
use crate::{api, app::Session, components::ArticleInput, remote::Remote};

#[component]
pub fn CheckPage() -> impl IntoView {
    super::set_title("Check");
    let session: Session = expect_context();
    // The live detector, until the reader picks another.
    let detector = RwSignal::new(None::<String>);
    let submitted = RwSignal::new(None::<String>);
    // A verdict is shown only beside the very text that it is about.
    let is_current = Memo::new(move |_| submitted.read().as_ref() == Some(&*session.article.read()));

    let checked = Remote::new(move || {
        let text = submitted.get().filter(|text| is_current.get() && session.limits().admit(text).is_ok())?;
        let detector = detector.get();
        Some(async move {
            let verdict = api::check(text.clone(), detector).await?;
            // It may have been promoted since this page was loaded.
            if untrack(|| session.detector(&verdict.detector)).is_none() {
                session.server.reload();
            }
            Ok((verdict, text))
        })
    });
    let report = move || {
        let (verdict, text) = checked.value().filter(|_| !checked.is_loading())?;
        let detector = session.detector(&verdict.detector)?;
        Some(view! { <VerdictReport verdict text detector /> })
    };
    let submit = move |event: SubmitEvent| {
        event.prevent_default();
        submitted.set(Some(session.article.get()));
    };
    let options = move || {
        let option = |known: DetectorSummary| {
            let is_chosen = detector.get_untracked().map_or(known.default, |id| id == known.id);
            view! { <option value=known.id.clone() selected=is_chosen>{known.id.clone()}</option> }
        };
        session.detectors().into_iter().map(option).collect_view()
    };
    let examples = examples::clean().into_iter().chain([examples::tampered()]).collect();

    view! {
        <div class="page narrow">
            <div>
                <h1>"Does it read like deceptive news?"</h1>
                <p class="lede">"Paste an article. Wolfcheck undoes hidden tampering, then weighs how it is worded. It checks no facts."</p>
            </div>
            <form class="stack" on:submit=submit>
                <ArticleInput rows=10 examples is_required=is_current />
                <div class="row apart">
                    <div class="row">
                        <button class="primary" type="submit">"Check article"</button>
                        <span role="status">{move || checked.is_loading().then(|| view! { <span class="waiting">"Reading…"</span> })}</span>
                    </div>
                    <div class="row note">
                        <label for="detector">"Detector"</label>
                        <select id="detector" on:change:target=move |event| detector.set(Some(event.target().value()))>{options}</select>
                    </div>
                </div>
            </form>
            {checked.problem()}
            {report}
        </div>
    }
}
