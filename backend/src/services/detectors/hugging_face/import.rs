//! Makes a detector of a sequence classifier. It reads text as it would in transformers, so that attacks meet it as it is.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde_json::json;
use wolfcheck_detectors::{
    Cuts, Detector, Featurizer, ReadingOptions,
    bundle::{Bundle, Card, Provenance, Training},
    scope::{DomainLimits, Scope},
};
use wolfcheck_models::encoder::classifier::{Classifier, Published, Source};
use wolfcheck_shared::hugging_face::ModelLabels;

use super::{head, labels::LabelMap};
use crate::{
    App,
    services::{detectors::store::LONGEST_ID, names},
};

/// A detector that is trained from the import inherits it, so what training mends is in the description.
const LIMIT: &str =
    "The imported model's training texts are not known, so an evaluation cannot leave them out.";

pub struct ImportOptions {
    pub name: Option<String>,
    /// Old and new names of labels.
    pub renames: Vec<(String, String)>,
    pub deceptive: Vec<String>,
    pub window_tokens: Option<usize>,
}

/// Downloads the config alone.
pub fn published_labels(app: &App, source: &Source) -> Result<ModelLabels> {
    let published = Published::find(app.encoders()?, source).with_context(|| refusal(source))?;
    Ok(ModelLabels { architecture: published.class_name().to_owned(), labels: published.labels().to_vec() })
}

pub fn import(app: &App, source: &Source, options: &ImportOptions) -> Result<Card> {
    let (store, encoders) = (app.detector_store()?, app.encoders()?);
    let published = Published::find(encoders, source).with_context(|| refusal(source))?;
    let labels = LabelMap::new(published.labels(), &options.renames, &options.deceptive);
    let (labels, name) = (labels.with_context(|| refusal(source))?, model_name(source));
    let id = options.name.clone().unwrap_or_else(|| default_id(&name));
    let _reservation = names::reserve(app, &id)?;

    let scratch = store.scratch()?;
    let classifier = published.fetch(scratch.path(), app.config.max_archive_bytes);
    let Classifier { encoder, head, max_tokens } = classifier.with_context(|| refusal(source))?;
    let reading = ReadingOptions {
        repair: false,
        window_tokens: options.window_tokens.unwrap_or(max_tokens),
        later_share: 0.0,
        pooling: head.pooling,
        cuts: Cuts::Tokens,
        neutralise: false,
        verbatim: true,
    };
    let weights = head::stored(&head, &labels.outputs);
    let featurizer = Featurizer::new(encoder, reading, usize::MAX)?;
    let mut bundle =
        Bundle::of_head(&featurizer, &weights, provenance(id, &name, &published, labels, reading))?;
    ensure!(
        bundle.card.probes.iter().flat_map(|probe| &probe.probabilities).all(|share| share.is_finite()),
        "{}: its weights give scores that are not numbers",
        refusal(source)
    );
    bundle.encoder_files = Some(scratch.path().to_owned());
    bundle.card.limits = vec![LIMIT.to_owned()];
    bundle.card.domains =
        vec![DomainLimits { scope: Scope::default(), calibration: None }; weights.domains.len()];
    Detector::open(bundle.clone(), encoders, app.config.max_tokens)?;
    store.save(&bundle)?;
    Ok(bundle.card)
}

fn refusal(source: &Source) -> String {
    match source {
        Source::Folder(folder) => format!("{} cannot be imported", folder.display()),
        Source::Hub { repository, .. } => format!("{repository:.200} cannot be imported"),
    }
}

/// Everyone can read a detector's description, so a folder goes by its last name.
fn model_name(source: &Source) -> String {
    let last_name =
        |folder: &Path| Some(folder.canonicalize().ok()?.file_name()?.to_string_lossy().into_owned());
    match source {
        Source::Folder(folder) => last_name(folder).unwrap_or_default(),
        Source::Hub { repository, .. } => repository.clone(),
    }
}

fn default_id(model: &str) -> String {
    let name =
        model.rsplit('/').next().unwrap_or(model).trim_start_matches(|c: char| !c.is_ascii_alphanumeric());
    let allowed = |c: char| if c.is_ascii_alphanumeric() || "_.".contains(c) { c } else { '-' };
    name.chars().map(allowed).take(LONGEST_ID).collect()
}

fn provenance(
    id: String,
    model: &str,
    published: &Published,
    map: LabelMap,
    reading: ReadingOptions,
) -> Provenance {
    let old_names = map.outputs.iter().map(|&output| json!(published.labels()[output]));
    let old_names: serde_json::Map<_, _> = map.labels.iter().cloned().zip(old_names).collect();
    Provenance {
        id: Some(id),
        description: format!(
            "Imported from {model}. It reads the first {} tokens of any text, undoes no disguises, and is not \
             calibrated.",
            reading.window_tokens
        ),
        labels: map.labels,
        deceptive: map.deceptive,
        training: Training {
            method: "imported".to_owned(),
            date: jiff::Timestamp::now().strftime("%F").to_string(),
            seed: 0,
            settings: json!({"model": model, "architecture": published.class_name(), "published_labels": old_names}),
            data: Vec::new(),
            prompts: Vec::new(),
        },
    }
}
