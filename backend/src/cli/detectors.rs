//! `detectors`.

use anyhow::Result;
use clap::Args;

use super::{Output, lines};
use crate::settings::Settings;

#[derive(Args)]
pub struct DetectorsArgs {
    /// Print this detector's card
    id: Option<String>,
}

pub fn run(args: DetectorsArgs, settings: &Settings, output: Output) -> Result<()> {
    if let Some(id) = args.id {
        return Output { json: true }.print(&settings.shelf()?.load(&id)?.card, String::new());
    }
    let list = settings.shelf()?.list(&settings.live_detector()?)?;
    let entries = list.detectors.iter().map(|detector| {
        let default = if detector.default { " (default)" } else { "" };
        let limits: String = detector.limits.iter().map(|limit| format!("\n    - {limit}")).collect();
        format!(
            "{}{default}: {}\n    {}{limits}",
            detector.id,
            detector.labels.join(", "),
            detector.description
        )
    });
    output.print(&list, lines(entries))
}
