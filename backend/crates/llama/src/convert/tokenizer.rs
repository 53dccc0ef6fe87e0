//! A model's tokenizer and chat template, as a GGUF file describes them.

use std::{fs, path::Path};

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use super::{TEMPLATE_FILE, read};
use crate::gguf::Gguf;

pub fn describe(folder: &Path, size: usize, gguf: &mut Gguf) -> Result<()> {
    const NORMAL: i32 = 1;
    const CONTROL: i32 = 3;
    const USER_DEFINED: i32 = 4;
    const UNUSED: i32 = 5;
    let tokenizer = read(folder, "tokenizer.json")?;
    let settings = read(folder, "tokenizer_config.json")?;
    let steps = tokenizer["pre_tokenizer"].to_string();
    ensure!(steps.contains("ByteLevel"), "Only byte-level BPE tokenizers are converted. Give a GGUF file");
    let known =
        [("Digits", "smollm"), ("{1,3}", "llama-bpe")].into_iter().find(|(sign, _)| steps.contains(sign));
    let pre_tokenizer = known.map_or("gpt-2", |(_, name)| name);

    let mut tokens: Vec<String> = (0..size).map(|id| format!("[PAD{id}]")).collect();
    let mut kinds = vec![UNUSED; size];
    let mut set = |id: &Value, token: &str, kind| {
        let id = id.as_u64().filter(|&id| id < size as u64).context("A token lies outside the vocabulary")?;
        (tokens[id as usize], kinds[id as usize]) = (token.to_owned(), kind);
        anyhow::Ok(())
    };
    for (token, id) in tokenizer["model"]["vocab"].as_object().into_iter().flatten() {
        set(id, token, NORMAL)?;
    }
    for added in tokenizer["added_tokens"].as_array().into_iter().flatten() {
        let kind = if added["special"] == true { CONTROL } else { USER_DEFINED };
        set(&added["id"], added["content"].as_str().unwrap_or_default(), kind)?;
    }
    // Older files write a merge as "a b", and newer ones as ["a", "b"].
    let merge = |merge: &Value| match merge.as_str() {
        Some(pair) => pair.to_owned(),
        None => [&merge[0], &merge[1]].map(|part| part.as_str().unwrap_or_default()).join(" "),
    };
    let merges: Vec<String> =
        tokenizer["model"]["merges"].as_array().into_iter().flatten().map(merge).collect();

    gguf.set_string("tokenizer.ggml.model", "gpt2")?;
    gguf.set_string("tokenizer.ggml.pre", pre_tokenizer)?;
    gguf.set_strings("tokenizer.ggml.tokens", &tokens)?;
    gguf.set_i32s("tokenizer.ggml.token_type", &kinds)?;
    gguf.set_strings("tokenizer.ggml.merges", &merges)?;
    for role in ["bos_token", "eos_token"] {
        let token = settings[role].as_str().or(settings[role]["content"].as_str());
        let id = tokens.iter().rposition(|each| Some(each.as_str()) == token);
        let id = id.with_context(|| format!("The tokenizer names no {role}"))?;
        gguf.set_u32(&format!("tokenizer.ggml.{role}_id"), id)?;
    }
    let template =
        chat_template(folder).context("The model has no chat template. Give one that was tuned to chat")?;
    gguf.set_string("tokenizer.chat_template", &template)
}

pub fn chat_template(folder: &Path) -> Option<String> {
    fs::read_to_string(folder.join(TEMPLATE_FILE)).ok().or_else(|| {
        let settings = read(folder, "tokenizer_config.json").ok()?;
        let template = &settings["chat_template"];
        // A model with several lists them by name.
        let named = template.as_array().into_iter().flatten().find(|each| each["name"] == "default");
        named.map_or(template, |each| &each["template"]).as_str().map(str::to_owned)
    })
}
