//! What a study will cost, if no LLM reply is stored yet and its methods share none.

use std::collections::HashSet;

use anyhow::Result;
use itertools::Itertools;
use serde_json::json;
use wolfcheck_datasets::labels;
use wolfcheck_shared::{
    chat::estimate_tokens,
    recipe::{Depth, Estimate, Recipe},
    study::{RewriteAttack, Study},
};
use wolfcheck_training::{
    Pace, estimate,
    estimate::{JUDGED_TOKENS, mean_tokens, plain_cost, reading_cost},
    methods,
};

use crate::{
    OpenStart,
    split::{OpenDataset, ScoredRows, Split},
};

/// A subject reads at most `max_tokens` of a test row.
pub fn estimate_cost(
    study: &Study,
    open: OpenDataset,
    open_start: OpenStart,
    pace: Pace,
    max_tokens: usize,
) -> Result<Estimate> {
    let (train, test) = Split::open_both(study, open, HashSet::new())?;
    let scored = ScoredRows::open(study, &test, open)?;
    // The clean texts stand in for those that an attack has yet to write. Attacked files often share texts.
    let came_attacked = scored.all.texts().into_iter().skip(test.rows.len()).unique();
    let mut texts = test.texts().repeat(1 + study.paired_attacks().len());
    texts.extend(came_attacked);
    let (length, mut parts) = (mean_tokens(texts.iter().copied()), attacks_cost(study, &test, pace));
    for judge in &study.llms {
        // Without examples, every run sends the same requests.
        let runs = if judge.examples > 0 { study.runs } else { 1 };
        let examples = ((judge.examples * test.labels.len()) as f64 * length).min(JUDGED_TOKENS);
        parts.push(pace.of_judgements(runs * texts.len(), length.min(JUDGED_TOKENS) + examples));
    }

    // A frozen encoder's vectors are cached, so it reads each set of rows once.
    let (mut frozen_encoders, mut rows_read, mut readers) =
        (HashSet::new(), HashSet::new(), study.detectors.len());
    let defences = study.defences.iter().flat_map(|defence| defence.members()).unique().collect_vec();
    for (encoder, train) in study.encoders.iter().cartesian_product(&train) {
        let (method, start) =
            (methods::find(encoder.method())?, encoder.recipe.from.as_deref().map(open_start).transpose()?);
        let data = train.training_data(
            &method.info,
            start.as_ref(),
            train.dataset(train.texts()),
            &study.deceptive,
        )?;
        let recipe = start.map_or_else(|| encoder.recipe.clone(), |start| start.recipe(&encoder.recipe));
        let reader = json!([recipe.encoder, recipe.layers, recipe.window_tokens, recipe.head]).to_string();
        let (is_frozen, is_sampled) =
            (recipe.depth == Depth::Head, recipe.sample.is_some() || recipe.share < 1.0);
        for (seed, defence) in study.seeds().cartesian_product(&defences) {
            let recipe = Recipe { seed, ..recipe.clone() };
            let mut cost = estimate(method, &recipe, &data.corpus, pace)?.cost;
            let sample =
                is_sampled.then_some((recipe.sample, recipe.share, recipe.rows_seed.unwrap_or(seed)));
            if is_frozen && !rows_read.insert(json!([reader, defence, sample]).to_string()) {
                cost.seconds = cost.seconds.saturating_sub(plain_cost(&recipe, &data.corpus).seconds);
            }
            readers += usize::from(!is_frozen || frozen_encoders.insert(reader.clone()));
            parts.push(cost);
        }
    }
    let tokens = texts.iter().map(|text| estimate_tokens(text).min(max_tokens as u64)).sum::<u64>();
    parts.push(reading_cost(readers as f64 * tokens as f64));
    Ok(parts.into_iter().sum())
}

fn attacks_cost(study: &Study, test: &Split, pace: Pace) -> Vec<Estimate> {
    let (rows, length) = (test.rows.len(), mean_tokens(test.texts().into_iter()));
    let deceptive = labels::deceptive(&test.labels, &study.deceptive).unwrap_or_default();
    // The label-aware attacks are made of the same four rewrites as the label-blind ones.
    let in_outlets_styles = test.rows.iter().map(|row| {
        let outlets = study.llm_attacks().filter_map(RewriteAttack::outlets);
        let styles = outlets.map(|outlets| outlets[usize::from(!deceptive.contains(&row.label))].key);
        styles.filter(|style| !row.rewrites.contains_key(style)).unique().count()
    });
    let rewrites = in_outlets_styles.sum::<usize>()
        + rows * study.llm_attacks().filter(|attack| attack.outlets().is_none()).count();
    let clues = if study.llm_attacks().contains(&RewriteAttack::Adversarial) { rows } else { 0 };
    let judged = length.min(JUDGED_TOKENS);
    vec![
        pace.of_rewrites(rewrites, length),
        pace.of_judgements(rewrites, 2.0 * judged),
        pace.of_judgements(clues, judged),
    ]
}
