//! The digest of all that shapes a training run. A run goes on only from checkpoints that have the same.

use std::path::Path;

use anyhow::Result;
use serde_json::json;
use sha2::{Digest, Sha256};
use wolfcheck_datasets::corpus::Example;
use wolfcheck_experiments::digests_of_folder;
use wolfcheck_shared::method::FieldKind;
use wolfcheck_training::{Data, Start, methods};

use super::training::TrainingPlan;
use crate::App;

/// Rows and models count by their contents, so it does not matter how they were read or where they lie.
pub fn digest(app: &App, plan: &TrainingPlan) -> Result<String> {
    // Each field is named, so that a new one cannot be forgotten.
    let TrainingPlan { method, recipe, head_options, data, start, name: _, description: _ } = plan;
    let Data { corpus, deceptive, files: _ } = data;
    let (encoders, mut values) = (app.encoders()?, json!(recipe));
    for field in methods::catalog().fields().filter(|field| field.kind == FieldKind::Model) {
        let source = values[&field.name].take();
        let Some(source) = source.as_str().filter(|_| method.info.fields.contains(field)) else { continue };
        values[&field.name] = if encoders.is_folder(source) {
            json!(digests_of_folder(Path::new(source))?)
        } else {
            json!(source)
        };
    }
    if !start.as_ref().is_some_and(Start::has_head) {
        values["encoder"] = json!(encoders.identify(&recipe.encoder, recipe.layers)?.sha256);
    }
    let llm = method.info.uses_llm.then(|| app.llm()).transpose()?.map(|llm| llm.client.name());
    let start = start.as_ref().map(Start::identity);
    let settings = json!([method.info.name, values, head_options, corpus.labels, deceptive, llm, start]);

    let mut digest = Sha256::new_with_prefix(settings.to_string());
    for Example { text, class, file, corpus, original, style, attributions, group } in &corpus.examples {
        digest.update(json!([text, class, file, corpus, original, style, attributions, group]).to_string());
    }
    Ok(hex::encode(digest.finalize()))
}
