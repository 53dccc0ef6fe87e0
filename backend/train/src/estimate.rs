//! What an AdStyle run will cost, if no reply is in the store yet.

use anyhow::Result;
use wolfcheck_lab::{adstyle::Split, corpus::Corpus};
use wolfcheck_shared::{
    chat::estimate_tokens,
    recipe::{Depth, Estimate, Recipe},
};

const INSTRUCTION_TOKENS: f64 = 50.0;
/// What a style adds to a text.
const FLOURISH_TOKENS: f64 = 25.0;
const PROPOSAL_TOKENS: (f64, f64) = (300.0, 20.0);
/// Tokens a second on two cores, for a base-sized encoder: read by ONNX Runtime, and trained at each depth.
const READING_SPEED: f64 = 1_000.0;
const TRAINING_SPEED: [(Depth, f64); 2] = [(Depth::Top, 250.0), (Depth::Full, 100.0)];

/// How fast the LLM works, with all its concurrent requests together.
#[derive(Clone, Copy)]
pub struct Pace {
    seconds_for_call: f64,
    read_in_second: f64,
    written_in_second: f64,
}

impl Pace {
    /// The default model on two cores.
    pub const EMBEDDED: Self = Self { seconds_for_call: 0.0, read_in_second: 60.0, written_in_second: 14.0 };

    /// A guess at a hosted model. A running job goes by the clock.
    pub fn remote(concurrency: usize) -> Self {
        let at_once = concurrency as f64;
        Self {
            seconds_for_call: 0.5 / at_once,
            read_in_second: 3_000.0 * at_once,
            written_in_second: 60.0 * at_once,
        }
    }
}

pub fn estimate(recipe: &Recipe, corpus: &Corpus, pace: Pace) -> Result<Estimate> {
    let split = Split::new(corpus, recipe)?;
    let mean_tokens = |rows: &[usize]| {
        rows.iter().map(|&row| estimate_tokens(&corpus.examples[row].text)).sum::<u64>() as f64
            / rows.len() as f64
    };
    let (own, length) = (split.own_rewrites(corpus).len(), mean_tokens(&split.rewritten));

    let proposals = recipe.rounds * recipe.candidates;
    let rewrites = recipe.rewrites_needed(split.rewritten.len(), split.attacked.len(), own > 0);
    let calls = [
        (rewrites, (INSTRUCTION_TOKENS + length, FLOURISH_TOKENS + length)),
        (proposals * split.probe.len(), (INSTRUCTION_TOKENS + 2.0 * length, 2.0)),
        (proposals, PROPOSAL_TOKENS),
    ];
    let llm_calls: usize = calls.iter().map(|(count, _)| count).sum();
    let read: f64 = calls.iter().map(|&(count, (read, _))| count as f64 * read).sum();
    let written: f64 = calls.iter().map(|&(count, (_, written))| count as f64 * written).sum();
    let llm_seconds = llm_calls as f64 * pace.seconds_for_call
        + read / pace.read_in_second
        + written / pace.written_in_second;

    let text_tokens = mean_tokens(&split.train).min((recipe.train_tokens()) as f64);
    let texts_read = split.train.len() + split.validation.len() + own + rewrites;
    let warm_texts = split.train.len() + own.max(4 * split.rewritten.len());
    let texts_trained = recipe.warm_epochs * warm_texts
        + recipe.rounds * (split.train.len() + recipe.select * split.rewritten.len());
    let training_speed = TRAINING_SPEED
        .iter()
        .find(|(depth, _)| *depth == recipe.depth)
        .map_or(f64::INFINITY, |&(_, speed)| speed);
    let network_seconds =
        text_tokens * (texts_read as f64 / READING_SPEED + texts_trained as f64 / training_speed);
    Ok(Estimate {
        llm_calls: llm_calls as u64,
        llm_tokens: (read + written) as u64,
        seconds: (llm_seconds + network_seconds) as u64,
    })
}
