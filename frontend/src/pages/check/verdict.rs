use leptos::{html::Section, prelude::*};
use wolfcheck_shared::{
    api::{DetectorSummary, Verdict},
    repair::{Tampering, TamperingKind},
    wording::{self, Reading, WORDING_NOT_FACTS},
};

use crate::components::{Gauge, marked_text, tone};

const FEW_WORDS: usize = 40;

#[component]
pub fn VerdictReport(verdict: Verdict, text: String, detector: DetectorSummary) -> impl IntoView {
    let reading = Reading::of(&verdict, &detector.deceptive);
    // Focus scrolls the verdict into view, and has a screen reader say it.
    let section = NodeRef::<Section>::new();
    section.on_load(|section| drop(section.focus()));

    let probability = match reading.deceptive {
        Some(deceptive) => view! {
            <p>"Probability that the wording is deceptive: " <strong class="probability">{wording::percent(deceptive)}</strong></p>
            <div>
                <Gauge deceptive />
                <div class="row apart note" aria-hidden="true"><span>"Ordinary"</span><span>"Deceptive"</span></div>
            </div>
        }
        .into_any(),
        None => {
            let share = verdict.probabilities.get(&verdict.label).copied().unwrap_or_default();
            view! { <p>"Probability: " <strong class="probability">{wording::percent(share)}</strong></p> }.into_any()
        }
    };
    let is_short = text.split_whitespace().nth(FEW_WORDS).is_none();
    let shares =
        verdict.probabilities.iter().map(|(label, &share)| format!("{label} {}", wording::percent(share)));
    let details = [
        ("Probabilities", shares.collect::<Vec<_>>().join(", ")),
        ("Detector", format!("{}. {}", detector.id, detector.description)),
        ("Encoder", detector.encoder),
    ];
    let tampering = wording::tampering_summary(&verdict.tampering, detector.repairs_text);
    let (quiet_finding, tampering_report) = if verdict.tampering.is_empty() {
        (Some(tampering), None)
    } else {
        (None, Some(view! { <TamperingReport summary=tampering text tampering=verdict.tampering /> }))
    };

    view! {
        <section id="verdict" class=format!("card stack verdict {}", tone(reading.leaning)) tabindex="-1" aria-labelledby="headline" node_ref=section>
            <h2 id="headline" class="headline">{reading.headline}</h2>
            {probability}
            <p class="caveat">
                {WORDING_NOT_FACTS} " A false story can be soberly written, and a true one shrill."
                {is_short.then_some(" This text is also very short, so there is little to go on.")}
            </p>
            <p class="note">{wording::coverage(verdict.coverage)} " " {quiet_finding}</p>
            <details>
                <summary>"About this verdict"</summary>
                <table><tbody>{details.map(|(name, value)| view! { <tr><th scope="row">{name}</th><td>{value}</td></tr> })}</tbody></table>
            </details>
            <p><a href="/attack">"See whether the verdict survives a disguise →"</a></p>
        </section>
        {tampering_report}
    }
}

#[component]
fn TamperingReport(summary: String, text: String, tampering: Vec<Tampering>) -> impl IntoView {
    let mark = |text: String, kind: TamperingKind| {
        let class = match kind {
            TamperingKind::Homograph => "homograph",
            TamperingKind::Styled => "styled",
            TamperingKind::Invisible => "invisible",
        };
        let codes: Vec<String> = text
            .chars()
            .filter(|c| !c.is_ascii_graphic())
            .take(6)
            .map(|c| format!("U+{:04X}", c as u32))
            .collect();
        let title = format!("{}: {}", wording::tampering_name(kind), codes.join(" "));
        view! { <mark class=class title=title>{text}</mark> }.into_any()
    };
    let spans = tampering.iter().map(|span| (span.start..span.end, span.kind));
    view! {
        <section id="tampering" class="card stack">
            <h2>"This text has disguised characters"</h2>
            <p>{summary} " Such characters are often used to slip past filters."</p>
            {marked_text("The article, with tampering marked", &text, spans, mark)}
            <p class="row key note">
                <span><mark>"a"</mark> " look-alike"</span>
                <span><mark class="styled">"a"</mark> " styled"</span>
                <span><mark class="invisible"></mark> " invisible"</span>
            </p>
        </section>
    }
}
