//! Deletes what an administrator names.

use std::time::Duration;

use anyhow::{Context, Result, bail};
use wolfcheck_shared::{
    audit::Action,
    storage::{Deletable, Freed, StorageDeletion, StorageKind, size},
};
use wolfcheck_store::Refusal;

use super::{StudyFiles, caches, leftovers::Leftovers, usage};
use crate::{App, runtime::block_on};

pub fn delete(app: &App, StorageDeletion { kind, id }: &StorageDeletion, member: &str) -> Result<Freed> {
    let refusal = |what: &str| Refusal::Invalid(format!("“{}” {what}", kind.name()));
    let bytes = match (kind.deletable(), id) {
        (Deletable::OneByOne, Some(id)) => delete_one(app, *kind, id, member)?,
        (Deletable::AllAtOnce, None) => {
            let bytes = delete_all(app, *kind)?;
            audit(app, member, kind.title(), bytes)?
        }
        (Deletable::OneByOne, None) => bail!(refusal("are deleted one by one. Give an id.")),
        (Deletable::AllAtOnce, Some(_)) => bail!(refusal("are deleted all at once. Give no id.")),
        (Deletable::No, _) => bail!(refusal("cannot be deleted from here.")),
    };
    Ok(Freed { bytes })
}

/// Datasets, detectors and jobs write their own entries in the audit log.
fn delete_one(app: &App, kind: StorageKind, id: &str, member: &str) -> Result<u64> {
    let item = usage::items(app, kind)?
        .into_iter()
        .find(|item| item.id == id || kind == StorageKind::Models && item.name == id);
    let (store, bytes) = (app.store()?, item.as_ref().map_or(0, |item| item.bytes));
    match kind {
        StorageKind::Datasets => drop(block_on(store.delete_dataset(id, member))?),
        StorageKind::Jobs => drop(block_on(store.delete_job(id, member))?),
        StorageKind::Detectors => app.detector_store()?.delete(id, store, member)?,
        _ => {
            let model = item.context(Refusal::Missing("model"))?;
            caches::delete_model(app, &model.id)?;
            audit(app, member, &model.name, bytes)?;
        }
    }
    Ok(bytes)
}

fn delete_all(app: &App, kind: StorageKind) -> Result<u64> {
    match kind {
        StorageKind::Studies => StudyFiles::of(app)?.delete()?.with_context(|| {
            Refusal::Conflict("A study or a backup is running. Wait for it to end.".to_owned())
        }),
        StorageKind::Replies => {
            let bytes = block_on(app.store()?.reply_bytes())?;
            block_on(app.store()?.delete_replies()).map(|()| bytes)
        }
        StorageKind::Graphs => caches::clear_graphs(app, Duration::ZERO),
        StorageKind::Features => caches::clear_features(app, Duration::ZERO),
        _ => Leftovers::find(app)?.remove(app),
    }
}

fn audit(app: &App, member: &str, what: &str, bytes: u64) -> Result<u64> {
    block_on(app.store()?.audit(member, Action::FreedSpace, &format!("{what}, {}", size(bytes))))?;
    Ok(bytes)
}
