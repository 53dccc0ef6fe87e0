//! What the gate finds of a candidate, and the promotion that follows.

use leptos::prelude::*;
use wolfcheck_shared::{
    gate::{ChangedRow, ChangedRows, GateFinding, GateOutcome, GateReport, GateSet},
    limits::thousands,
    team::{Live, PromotionRequest},
};

use crate::{
    api,
    app::Session,
    components::forms::{badge, note, on_submit},
    remote::Remote,
    task::Task,
};

#[component]
pub fn Gate(id: StoredValue<String>, live: Memo<Option<Live>>) -> impl IntoView {
    let session: Session = expect_context();
    // A report holds for one live detector, so the gate runs again when that changes.
    let rival =
        Memo::new(move |_| live.get().map(|live| live.detector).filter(|live| *live != id.get_value()));
    let is_rival_broken = Memo::new(move |_| live.get().is_some_and(|live| live.fault.is_some()));
    let report = Remote::new(move || {
        rival.get().filter(|_| !is_rival_broken.get()).map(|_| api::gate(id.get_value()))
    });
    let (task, reason) = (Task::default(), RwSignal::new(String::new()));
    let promote = move |override_reason: Option<String>| {
        let request =
            PromotionRequest { detector: id.get_value(), override_reason, replaces: rival.get_untracked() };
        // A refusal may mean that the page is out of date.
        let request = async move { api::promote(request).await.inspect_err(|_| session.server.reload()) };
        task.run("Checking once more, and promoting…", request, move |_| session.server.reload())
    };

    let actions = move |outcome: GateOutcome| {
        let again = (!is_rival_broken.get()).then(|| view! { <button type="button" on:click=move |_| { task.clear_error(); report.reload() }>"Run again"</button> });
        if !session.is_administrator() {
            view! { <div class="row">{again} {note("Only an administrator can promote it.")}</div> }
                .into_any()
        } else if outcome == GateOutcome::Worse {
            view! {
                <form class="row bottom override" on:submit=on_submit(move || promote(Some(reason.get_untracked())))>
                    <label class="field">"Reason to override, which is kept"<input type="text" autocomplete="off" bind:value=reason /></label>
                    <button type="submit">"Promote anyway"</button>
                    {again}
                </form>
            }
            .into_any()
        } else {
            let words = format!("Promote {}", id.get_value());
            view! { <div class="row"><button type="button" class="primary" on:click=move |_| promote(None)>{words}</button> {again}</div> }.into_any()
        }
    };
    let result = move || {
        if is_rival_broken.get() {
            return Some(view! { <div class="gate stack"><p>"The gate cannot run, since the live detector cannot be opened."</p> {move || actions(GateOutcome::Worse)} {task.status()}</div> }.into_any());
        }
        let report = report.value().filter(|_| !report.is_loading())?;
        let outcome = report.outcome;
        Some(
            view! { <div class="gate stack" data-outcome=outcome.name()>{findings(report)} {move || actions(outcome)} {task.status()}</div> }.into_any(),
        )
    };
    let progress = move || {
        report.is_loading().then(|| view! { <p class="waiting">"Scoring both detectors on the same rows. The first time can take minutes…"</p> })
    };
    view! { <div role="status" class="optional">{progress}</div> {report.problem()} {result} }
}

fn findings(report: GateReport) -> AnyView {
    let list = |title: &'static str, outcome: GateOutcome| {
        let sentences = report.sentences(outcome);
        (!sentences.is_empty()).then(|| {
            let items = sentences.into_iter().map(|sentence| view! { <li>{sentence}</li> }).collect_view();
            view! { <div class="stack close"><h4>{title}</h4><ul>{items}</ul></div> }
        })
    };
    let (losses, gains) =
        (list("What got worse", GateOutcome::Worse), list("What got better", GateOutcome::Better));
    let (headline, explanation, left_out) = (report.headline(), report.explanation(), report.left_out());
    let first_loss = report.sets.iter().position(|set| set.outcome() == GateOutcome::Worse);
    let sets =
        report.sets.into_iter().enumerate().map(|(place, set)| details(set, first_loss == Some(place)));
    let warnings = report.warnings.into_iter().map(|warning| view! { <p class="warning">{warning}</p> });
    view! {
        <div class="stack close"><h3>{headline}</h3><p>{explanation}</p></div>
        {losses}
        {gains}
        {warnings.collect_view()}
        <p class="note left-out">{left_out}</p>
        {sets.collect_view()}
    }
    .into_any()
}

fn details(set: GateSet, is_open: bool) -> AnyView {
    let (mark, about) =
        (if set.rows == 0 { badge("no rows") } else { badge(set.outcome().name()) }, set.describe_rows());
    let GateSet { name, findings, worse, better, .. } = set;
    view! {
        <details class="gate-set" open=is_open>
            <summary>{name} " " {mark}</summary>
            <div class="stack">
                {note(about)}
                {findings.into_iter().map(measure).collect_view()}
                {examples("Verdicts that got worse", worse)}
                {examples("Verdicts that got better", better)}
            </div>
        </details>
    }
    .into_any()
}

fn measure(finding: GateFinding) -> AnyView {
    let ([live, candidate], change, title) = (finding.values(), finding.change(), finding.measure.title());
    let mark = (finding.outcome != GateOutcome::Undecided).then(|| badge(finding.outcome.name()));
    view! {
        <div class="stack close">
            <div class="row"><h4>{title}</h4>{mark}</div>
            <p class="scores"><span>"Live: " <strong>{live}</strong></span><span>"Candidate: " <strong>{candidate}</strong></span><span>{change}</span></p>
        </div>
    }
    .into_any()
}

fn examples(title: &str, ChangedRows { rows, examples }: ChangedRows) -> Option<AnyView> {
    let title = format!("{title}: {}", thousands(rows));
    let quotes = examples.into_iter().map(|ChangedRow { opening, label, live, candidate }| {
        let verdicts = note(format!(
            "Should be “{label}”. The live detector says “{live}”, and the candidate “{candidate}”."
        ));
        view! { <div class="stack close"><blockquote dir="auto">{opening}</blockquote>{verdicts}</div> }
    });
    (rows > 0).then(|| view! { <h4>{title}</h4> {quotes.collect_view()} }.into_any())
}
