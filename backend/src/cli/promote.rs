//! `promote` and `roll-back`. Whoever can open the data folder acts as an administrator.

use std::path::PathBuf;

use anyhow::{Result, bail};
use clap::Args;
use serde_json::json;
use tokio_util::sync::CancellationToken;
use wolfcheck_datasets::Content;
use wolfcheck_hub::progress::Progress;
use wolfcheck_shared::{
    gate::{GateOutcome, GateReport},
    team::{Live, PromotionRequest},
};

use super::{Output, dataset::DatasetArgs, members::operator, output::warn_of};
use crate::{
    App,
    services::{
        detectors::live::{self, PromotionStopped, Rollback},
        gate::{self, Options, TestSet},
    },
};

#[derive(Args)]
pub struct PromoteArgs {
    /// The candidate
    id: String,
    /// Only run the gate, and fail if it would stop the promotion
    #[arg(long)]
    dry_run: bool,
    /// Promote despite a clear loss. The reason is kept, and shown on the Detectors page
    #[arg(long, value_name = "TEXT", conflicts_with = "dry_run")]
    override_reason: Option<String>,
    /// A file of labelled texts to compare on, beside the team's regression sets
    #[arg(long, value_name = "FILE")]
    regression_set: Vec<PathBuf>,
    #[command(flatten)]
    reading: DatasetArgs,
}

pub fn run(app: &App, args: PromoteArgs, output: Output) -> Result<()> {
    let PromoteArgs { id, dry_run, override_reason, regression_set, reading } = args;
    let mut options = Options::new(&CancellationToken::new());
    if !regression_set.is_empty() {
        for dataset in reading.open_all(&regression_set, Content::Labelled, app)? {
            warn_of(&dataset.warnings);
            options.extra_sets.push(TestSet::regression_set(&dataset.name, &dataset, &reading.deceptive));
        }
    }
    let mut bar = None::<Progress>;
    options.on_progress = Box::new(move |done, total| {
        let start = || Progress::start("Scoring both detectors".to_owned(), total as u64);
        bar.get_or_insert_with(start).set(done as u64);
    });

    let (report, is_promoted) = if dry_run {
        (Some(gate::check(app, &id, options)?), false)
    } else {
        let request = PromotionRequest { detector: id.clone(), override_reason, replaces: None };
        match live::promote(app, &request, &operator(), options) {
            Ok((_, report)) => (report, true),
            Err(error) => (Some(*error.downcast::<PromotionStopped>()?.0), false),
        }
    };
    let live = live::stored(app)?;
    let mut lines = report.as_ref().map(describe).unwrap_or_default();
    lines.push(describe_live(&live));
    output.print(&json!({"promoted": is_promoted, "live": live, "gate": report}), lines)?;
    if !is_promoted && report.is_some_and(|report| report.outcome == GateOutcome::Worse) {
        bail!("The gate stops {id}, since it is clearly worse. To promote it anyway, give --override-reason");
    }
    Ok(())
}

pub fn roll_back(app: &App, expected: &Rollback, output: Output) -> Result<()> {
    let live = live::roll_back(app, expected, &operator())?;
    output.print(&live, [describe_live(&live)])
}

fn describe_live(live: &Live) -> String {
    format!("The live detector is {}.", live.detector)
}

fn describe(report: &GateReport) -> Vec<String> {
    let mut lines = Vec::new();
    for set in &report.sets {
        lines.push(format!("{}. {}", set.name, set.describe_rows()));
        lines.extend(
            set.findings.iter().map(|each| format!("  {:<9}  {}", each.outcome.name(), each.describe())),
        );
        let examples = set.worse.examples.iter().filter(|_| set.outcome() == GateOutcome::Worse);
        lines.extend(
            examples.map(|row| format!("    Was {}, now {}: {}", row.live, row.candidate, row.opening)),
        );
    }
    lines.extend([String::new(), report.left_out()]);
    lines.extend(report.warnings.iter().cloned());
    lines.push(format!("{}. {}", report.headline(), report.explanation()));
    lines
}
