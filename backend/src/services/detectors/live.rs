//! Promotions, which pass the gate, and rollbacks. The old detector answers until the new one is open.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};
use itertools::Itertools;
use serde::Deserialize;
use wolfcheck_detectors::Detector;
use wolfcheck_shared::{
    api::STARTER_HARDENED,
    gate::{GateOutcome, GateRecord, GateReport, LONGEST_REASON},
    limits::is_blank,
    team::{Live, LiveFault, PromotionRequest},
};
use wolfcheck_store::{Refusal, StorageFault};

use crate::{
    App,
    runtime::block_on,
    services::{blame_input, gate},
};

/// What kept a live detector from opening may pass, as a failed download does.
const RETRY_INTERVAL: Duration = Duration::from_secs(30);

/// A live detector that could not be opened.
#[derive(Clone)]
pub(super) struct Fault {
    detector: String,
    tried: Instant,
    report: LiveFault,
}

/// What the caller takes to be the live detector, and the one before it. What is absent is not checked.
#[derive(Deserialize, clap::Args)]
pub struct Rollback {
    /// Refuse unless this detector is the live one
    #[arg(long, value_name = "ID")]
    pub from: Option<String>,
    /// Refuse unless the rollback returns to this detector
    #[arg(long, value_name = "ID")]
    pub to: Option<String>,
}

#[derive(Debug, thiserror::Error)]
#[error("{}", objection(.0))]
pub struct PromotionStopped(pub Box<GateReport>);

fn objection(report: &GateReport) -> String {
    format!(
        "{} was not promoted, since it is clearly worse than {}. {} To promote it anyway, give a reason to override the gate.",
        report.candidate,
        report.live,
        report.sentences(GateOutcome::Worse).join(" ")
    )
}

/// What the database says. It creates none where there is none.
pub fn stored(app: &App) -> Result<Live> {
    Ok(live_of(&lineage(app)?, None))
}

/// The same, and whether this server has failed to open the live detector.
pub fn current(app: &App) -> Result<Live> {
    let fault = app.detectors()?.switching.lock().clone();
    Ok(live_of(&lineage(app)?, fault))
}

/// The live detector, and then those to which rollbacks would return. It is never empty.
fn lineage(app: &App) -> Result<Vec<String>> {
    let is_in_use = app.config.location().is_in_use();
    let mut promoted = if is_in_use { block_on(app.store()?.promoted())? } else { Vec::new() };
    promoted.push(STARTER_HARDENED.to_owned());
    Ok(promoted)
}

fn live_of(lineage: &[String], fault: Option<Fault>) -> Live {
    let fault = fault.filter(|fault| fault.detector == lineage[0]).map(|fault| fault.report);
    Live { detector: lineage[0].clone(), previous: lineage.get(1).cloned(), fault }
}

/// The one way for a new detector to become live. There is no report if it is live already, or if the gate could
/// not run and was overridden.
pub fn promote(
    app: &App,
    request: &PromotionRequest,
    member: &str,
    options: gate::Options,
) -> Result<(Live, Option<GateReport>)> {
    let (id, reason) =
        (&request.detector, request.override_reason.as_deref().map(checked_reason).transpose()?);
    app.detectors()?.close_changed();
    let (candidate, live) = (open(app, id)?, stored(app)?.detector);
    if live == *id {
        return Ok((refresh(app)?, None));
    }
    ensure!(
        request.replaces.as_ref().is_none_or(|expected| *expected == live),
        Refusal::Conflict(format!("{id} was not promoted, since the live detector is now {live}."))
    );
    let cancel = options.cancel.clone();
    let (record, report) = match gate::compare(app, &candidate, &live, options) {
        Ok(report) if report.outcome == GateOutcome::Worse && reason.is_none() => {
            return Err(PromotionStopped(Box::new(report)).into());
        }
        Ok(report) => (report.record(), Some(report)),
        // A live detector that is broken must not keep its replacement out.
        Err(error) if reason.is_some() && !cancel.is_cancelled() && StorageFault::of(&error).is_none() => {
            let objection = format!("The gate could not run. {error:#}");
            tracing::warn!("{objection}");
            (GateRecord { live, outcome: None, sets: Vec::new(), objections: vec![objection] }, None)
        }
        Err(error) => return Err(error),
    };
    app.detectors()?.close_changed();
    ensure!(
        open(app, id)?.card().components == candidate.card().components,
        Refusal::Conflict(format!("{id} was replaced while the gate ran. Try again."))
    );
    block_on(app.store()?.promote(id, member, &record, reason.as_deref()))?;
    Ok((refresh(app)?, report))
}

fn checked_reason(reason: &str) -> Result<String> {
    let reason = reason.split_whitespace().join(" ");
    ensure!(
        !is_blank(&reason) && reason.chars().count() <= LONGEST_REASON && !reason.contains(char::is_control),
        Refusal::Invalid(format!(
            "To override the gate, give a reason in words, of up to {LONGEST_REASON} characters."
        ))
    );
    Ok(reason)
}

/// It needs no gate, since it can only return to a detector that was live before.
pub fn roll_back(app: &App, expected: &Rollback, member: &str) -> Result<Live> {
    let Live { detector: from, previous, .. } = stored(app)?;
    let to = previous.context(Refusal::Conflict(format!(
        "There is no promotion to roll back. The live detector is {from}."
    )))?;
    ensure!(
        expected.from.as_ref().is_none_or(|id| *id == from)
            && expected.to.as_ref().is_none_or(|id| *id == to),
        Refusal::Conflict(format!(
            "Nothing was rolled back. The live detector is now {from}, and a rollback would return to {to}."
        ))
    );
    app.detectors()?.close_changed();
    // A broken detector may follow only a broken one, or two in a row would block the way back.
    if let Err(error) = open(app, &to)
        && open(app, &from).is_ok()
    {
        return Err(error);
    }
    block_on(app.store()?.roll_back(&from, &to, member))?;
    refresh(app)
}

/// Follows the database, and so also other servers' promotions, rollbacks and deletions.
pub fn refresh(app: &App) -> Result<Live> {
    let detectors = app.detectors()?;
    detectors.close_changed();
    loop {
        // Opening can take long, so it is done outside the lock that every other switch needs.
        let opened = lineage(app)?;
        let fault = open_or_replace(app, &opened)?;
        let mut known_fault = detectors.switching.lock();
        if lineage(app)? == opened {
            detectors.set_live(fault.as_ref().map_or(&opened[0], |fault| &fault.report.stand_in))?;
            known_fault.clone_from(&fault);
            return Ok(live_of(&opened, fault));
        }
    }
}

/// Opens the live detector, or else a stand-in. It fails only if not even the starter opens.
fn open_or_replace(app: &App, lineage: &[String]) -> Result<Option<Fault>> {
    let (detectors, live, earlier) = (app.detectors()?, &lineage[0], &lineage[1..]);
    let known = detectors.switching.lock().clone();
    let known = known.filter(|fault| fault.detector == *live && earlier.contains(&fault.report.stand_in));
    if known.as_ref().is_some_and(|fault| fault.tried.elapsed() < RETRY_INTERVAL) {
        return Ok(known);
    }
    let Err(error) = detectors.get(Some(live.as_str())) else { return Ok(None) };
    let Some(stand_in) = earlier.iter().find(|id| detectors.get(Some(id.as_str())).is_ok()) else {
        return Err(error);
    };
    let report = LiveFault { cause: format!("{error:#}"), stand_in: stand_in.clone() };
    if known.is_none() {
        tracing::error!(
            "{}. Until it is mended or rolled back, {stand_in} answers in its place",
            report.cause
        );
    }
    Ok(Some(Fault { detector: live.clone(), tried: Instant::now(), report }))
}

/// A detector that cannot be opened is refused, with the cause.
fn open(app: &App, id: &str) -> Result<Arc<Detector>> {
    app.detectors()?.get(Some(id)).map_err(blame_input)
}
