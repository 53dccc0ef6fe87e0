//! `storage`.

use anyhow::{Result, ensure};
use clap::{
    Args, Subcommand,
    builder::{PossibleValuesParser, TypedValueParser},
};
use strum::VariantNames;
use wolfcheck_shared::storage::{StorageDeletion, StorageGroup, StorageKind, size};

use super::{Output, members::operator};
use crate::{
    App,
    services::storage::{self, upkeep},
};

#[derive(Args)]
pub struct StorageArgs {
    #[command(subcommand)]
    command: Option<StorageCommand>,
}

#[derive(Subcommand)]
enum StorageCommand {
    /// Delete one dataset, detector, job or model, or all of another kind
    Delete {
        /// What to delete
        #[arg(value_parser = PossibleValuesParser::new(StorageKind::VARIANTS).try_map(|kind| kind.parse::<StorageKind>()))]
        kind: StorageKind,
        /// The id that `storage` lists
        id: Option<String>,
    },
    /// Remove what has expired, as servers and workers do every six hours
    Expire,
}

pub fn run(app: &App, args: StorageArgs, output: Output) -> Result<()> {
    let data_dir = &app.config.data_dir;
    ensure!(
        app.config.location().is_shared() || data_dir.exists(),
        "There is no data in {}",
        data_dir.display()
    );
    let freed = match args.command {
        Some(StorageCommand::Delete { kind, id }) => {
            storage::delete(app, &StorageDeletion { kind, id }, &operator())?
        }
        Some(StorageCommand::Expire) => upkeep::expire(app)?,
        None => {
            let report = storage::report(app)?;
            let free = format!("{:>7}  free on the data folder's disk", size(report.free_bytes));
            return output.print(&report, report.groups.iter().flat_map(lines).chain([free]));
        }
    };
    output.print(&freed, [format!("Freed {}.", size(freed.bytes))])
}

fn lines(StorageGroup { kind, bytes, items, more }: &StorageGroup) -> Vec<String> {
    let mut lines = vec![format!("{:>7}  {:<10} {}", size(*bytes), kind.name(), kind.description())];
    for item in items {
        let is_named = item.id != item.name && *kind != StorageKind::Models;
        let id = if is_named { format!("{}  ", item.id) } else { String::new() };
        lines.push(format!("{:>18}  {id}{}", size(item.bytes), item.name));
    }
    lines.extend((*more > 0).then(|| format!("{:>18}  and {more} smaller", "")));
    lines
}
