//! Checks an unpacked backup, before anything is taken from it.

use std::{
    fs::{self, File},
    io::BufReader,
    path::Path,
};

use anyhow::{Context, Result, ensure};
use itertools::Itertools;
use wolfcheck_detectors::bundle::Bundle;
use wolfcheck_hub::digest::sha256_of_file;
use wolfcheck_store::Snapshot;

use super::{
    CONTENTS, Contents, FILE_FOLDERS, ROWS,
    archive::{Digests, NOT_WHOLE},
};
use crate::services::detectors::ensure_valid_id;

/// Half of a disk's block, since a lost block may be shared between two files.
const LOST_BLOCK_BYTES: usize = 2048;
/// Parquet and Excel 97, which may hold any number of zeros.
const PADDED_FORMATS: [&[u8]; 2] = [b"PAR1", b"\xD0\xCF\x11\xE0"];

pub fn verify(folder: &Path, mut found: Digests) -> Result<Contents> {
    found.remove(CONTENTS).context(NOT_WHOLE)?;
    let list = fs::read(folder.join(CONTENTS))?;
    let mut contents: Contents = serde_json::from_slice(&list)
        .context("Its list of contents is damaged, or it needs a newer Wolfcheck")?;
    let names = found.keys().chain(contents.sha256.keys()).unique();
    if contents.sha256.is_empty() {
        let advice =
            "This backup has no digests, so only some kinds of damage could be ruled out. Make a new one";
        contents.warnings.push(advice.to_owned());
    } else {
        ensure_none_damaged(names.filter(|&name| found.get(name) != contents.sha256.get(name)).collect())?;
    }
    ensure!(lists_exactly(&contents, &found), "Its list of contents is damaged");
    if contents.sha256.is_empty() {
        let looks_damaged =
            |name: &&String| fs::read(folder.join(name)).is_ok_and(|bytes| has_lost_a_block(&bytes));
        let files = found.keys().filter(|name| name.starts_with("files/") && !name.ends_with(".safetensors"));
        ensure_none_damaged(files.filter(looks_damaged).collect())?;
    }
    for id in &contents.detectors {
        ensure_valid_id(id)?;
        read_detector(&folder.join("detectors").join(id))
            .with_context(|| format!("The detector {id} is damaged"))?;
    }
    Snapshot::verify(BufReader::new(File::open(folder.join(ROWS)).ok().context(NOT_WHOLE)?))?;
    Ok(contents)
}

fn ensure_none_damaged(names: Vec<&String>) -> Result<()> {
    ensure!(names.is_empty(), "It is damaged in {}. Use another backup", names.iter().take(5).join(", "));
    Ok(())
}

/// Whether the lists name what was unpacked. Only then may a listed name become part of a path.
fn lists_exactly(contents: &Contents, found: &Digests) -> bool {
    let under = |folder: &'static str| found.keys().filter_map(move |name| name.strip_prefix(folder));
    let is_listed = |listed: &[String], names: Vec<&str>| {
        listed.iter().map(String::as_str).sorted().eq(names.into_iter().sorted().dedup())
    };
    let folders = |folder| under(folder).filter_map(|name| name.split('/').next()).collect_vec();
    is_listed(&contents.files, under("files/").collect())
        && is_listed(&contents.library, under("library/").collect())
        && is_listed(&contents.detectors, folders("detectors/"))
        && is_listed(&contents.studies, folders("studies/"))
        && contents
            .files
            .iter()
            .all(|key| key.split_once('/').is_some_and(|(top, _)| FILE_FOLDERS.contains(&top)))
}

/// Neither text nor compressed data has a long run of zeros.
fn has_lost_a_block(bytes: &[u8]) -> bool {
    !PADDED_FORMATS.iter().any(|mark| bytes.starts_with(mark))
        && bytes.split(|&byte| byte != 0).any(|zeros| zeros.len() >= LOST_BLOCK_BYTES)
}

/// Its card has the digests of its weights and of its own encoder.
pub fn read_detector(folder: &Path) -> Result<Bundle> {
    let bundle = Bundle::read(folder)?;
    for (_, part) in bundle.parts() {
        if let (Some(files), Some(id)) = (&part.encoder_files, part.card.components.encoder()) {
            for name in wolfcheck_models::encoder::FILES {
                let found = sha256_of_file(&files.join(name)).ok();
                ensure!(
                    found.as_ref() == id.sha256.get(name),
                    "Its encoder's {name} does not match its card"
                );
            }
        }
    }
    Ok(bundle)
}
