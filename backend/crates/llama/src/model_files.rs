//! Finds the embedded model's GGUF file, downloading and converting on first use.

use std::{
    collections::BTreeSet,
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use wolfcheck_hub::{Hub, ModelFolder, digest, is_repository_name};

use crate::convert::{self, CONFIG_FILES, Config, TEMPLATE_FILE, WEIGHTS};

const INDEX: &str = "model.safetensors.index.json";
/// Version 0.1 deleted the downloaded weights after converting them to this file, so it stands in for them.
const CONVERTED_BY_VERSION_0_1: &str = "converted-v1.gguf";

/// `source` is a GGUF file, a folder of safetensors, a repository of them, or `owner/repository/file.gguf`.
///
/// Of a GGUF in several parts it may name any. The first is given, beside which llama.cpp finds the others.
pub fn provide_gguf(source: &str, hub: &Hub, cache_dir: &Path) -> Result<PathBuf> {
    let llms = cache_dir.join("llms");
    if Path::new(source).is_file() {
        let parts = parts_of(source);
        for part in &parts {
            ensure!(
                Path::new(part).is_file(),
                "This model comes in {} parts, and {part} is missing",
                parts.len()
            );
        }
        return Ok(PathBuf::from(&parts[0]));
    } else if let Ok(local) = fs::canonicalize(source) {
        return converted(&local, &ModelFolder::lock(hub, &llms, &local.to_string_lossy())?);
    }
    // Large models have a folder of the repository for each size.
    let slash = source.match_indices('/').take(2).last().filter(|_| source.ends_with(".gguf"));
    let published = slash.map(|(at, _)| (&source[..at], &source[at + 1..]));
    let (repository, name) = published.unwrap_or((source, CONVERTED_BY_VERSION_0_1));
    ensure!(is_repository_name(repository), "{source} is neither a file, a folder nor a name on the hub");
    let mut folder = ModelFolder::lock(hub, &llms, repository)?;
    let path = folder.path.clone();
    let advice = |name: &str| {
        format!(
            "Could not download {name} of {repository}. Without a network, give a GGUF file or a folder with --llm-model"
        )
    };
    let provide =
        |folder: &mut ModelFolder, name: &str| folder.provide(name, None).with_context(|| advice(name));
    if published.is_some() || path.join(name).exists() {
        let parts = parts_of(name);
        parts.iter().try_for_each(|part| provide(&mut folder, part))?;
        return Ok(path.join(&parts[0]));
    }

    // The small files come first, and each is checked as soon as it can be.
    let [config, tokenizer_files @ ..] = CONFIG_FILES;
    provide(&mut folder, config)?;
    Config::read(&path)?;
    tokenizer_files.into_iter().try_for_each(|name| provide(&mut folder, name))?;
    if convert::chat_template(&path).is_none() {
        folder.provide_if_present(TEMPLATE_FILE).with_context(|| advice(TEMPLATE_FILE))?;
    }
    convert::describe(&path)?;
    if !path.join(INDEX).exists() {
        provide(&mut folder, WEIGHTS).or_else(|error| provide(&mut folder, INDEX).or(Err(error)))?;
    }
    weight_files(&path)?.iter().try_for_each(|name| provide(&mut folder, name))?;
    converted(&path, &folder)
}

/// Every part, if the name is like `model-00002-of-00003.gguf`. Otherwise the name alone.
fn parts_of(name: &str) -> Vec<String> {
    let number = |digits: &str| digits.parse::<u32>().ok().filter(|&number| digits.len() == 5 && number > 0);
    let split = || {
        let (rest, count) = name.strip_suffix(".gguf")?.rsplit_once("-of-")?;
        let (stem, part) = rest.rsplit_once('-')?;
        let parts = 1..=number(part).and(number(count))?;
        Some(parts.map(|part| format!("{stem}-{part:05}-of-{count}.gguf")).collect())
    };
    split().unwrap_or_else(|| vec![name.to_owned()])
}

/// The file is named after its inputs' sizes and dates and the converter's source, so a change converts again.
fn converted(source: &Path, folder: &ModelFolder) -> Result<PathBuf> {
    let weights = weight_files(source)?;
    let names = weights.iter().map(String::as_str).chain(CONFIG_FILES).chain([TEMPLATE_FILE]);
    let stamp =
        |name| fs::metadata(source.join(name)).map(|file| (name, file.len(), file.modified().ok())).ok();
    let key = digest::sha256(serde_json::to_vec(&(names.map(stamp).collect::<Vec<_>>(), convert::SOURCE))?);
    let gguf = folder.path.join(format!("converted-{}.gguf", &key[..16]));
    if !gguf.exists() {
        convert::to_gguf(source, &weights, &gguf)?;
    }
    Ok(gguf)
}

fn weight_files(folder: &Path) -> Result<BTreeSet<String>> {
    let Ok(index) = fs::read(folder.join(INDEX)) else { return Ok([WEIGHTS.to_owned()].into()) };
    let index: serde_json::Value = serde_json::from_slice(&index)?;
    let names = index["weight_map"].as_object().into_iter().flat_map(|map| map.values());
    Ok(names.filter_map(|name| name.as_str().filter(|name| !name.contains('/')).map(str::to_owned)).collect())
}
