//! The six checks that a GPU must pass, the most important first. They also run on the CPU, with small models.

use std::{path::Path, time::Instant};

use anyhow::{Result, ensure};
use itertools::Itertools;
use ndarray::Array2;
use wolfcheck_llm::{embedded::Embedded, in_parallel};
use wolfcheck_models::{
    CUDA_BATCH_TOKENS, Precision, Provider, Runtime,
    doctor::{article, examine_memory, examine_placement},
};
use wolfcheck_shared::chat::{Llm, Request};
use wolfcheck_training::{TIMED_BATCH, examine_step};

use super::{
    Check, Finding, peer,
    serving::time_requests,
    workload::{Sizes, Workload},
};
use crate::{App, Config, services::llm};

const TURNS: usize = 5;
const TIMED_ALONE: usize = 9;
/// Of a probability: from fp32's, and from the same text's in another batch.
const ROUNDING_TOLERANCE: f32 = 0.02;
const PADDING_TOLERANCE: f32 = 0.01;
const SEQUENCES: usize = 16;

pub fn examine(app: &App, cpu: &Runtime, provider: Provider, python: &Path) -> Result<Vec<Check>> {
    let (runtime, workload) =
        (cpu.on(provider)?.with_batch_tokens(CUDA_BATCH_TOKENS), Workload::new(cpu, Sizes::on(provider))?);
    // No text comes twice, or it would be answered from memory.
    let (mut texts, count) = ((workload.samples.len()..).map(article), workload.sizes.articles_a_request);
    let groups = (0..TURNS).map(|_| texts.by_ref().take(count).collect_vec()).collect_vec();
    let alone = texts.take(TIMED_ALONE).collect_vec();
    tracing::info!("Timing transformers and PyTorch");
    let peer = peer::time(python, provider, &workload, &groups, &alone)
        .map_err(|error| format!("The comparison was skipped: {error:#}."));

    let serving = || {
        let (ours, shape) = (time_requests(app, &workload, &groups, &alone)?, &workload.sizes.encoder);
        let beside = peer.as_ref().map_or_else(String::clone, |peer| {
            let (many, one) = (peer.serving.many, 1e3 * peer.serving.one);
            format!(
                "transformers does {:.0}, and one in {one:.1} ms: {:.2}× its rate.",
                count as f64 / many,
                many / ours.many
            )
        });
        let (rate, one) = (count as f64 / ours.many, 1e3 * ours.one);
        Ok(format!("With {shape}, {rate:.0} articles a second, and one in {one:.1} ms. {beside}"))
    };
    let tuning = || {
        let (shape, [texts, tokens]) = (&workload.sizes.tuned, TIMED_BATCH);
        let step = examine_step(app.program.engines()?.training(), app.accelerator(provider)?, shape)?;
        let beside = peer
            .as_ref()
            .map_or_else(String::clone, |peer| format!("PyTorch takes {:.0} ms.", 1e3 * peer.step));
        Ok(format!("With {shape} and {texts} × {tokens} tokens, {step} {beside}"))
    };
    let checks: [(&str, &dyn Fn() -> Result<String>); 6] = [
        ("Operators", &|| examine_placement(&runtime, &workload.encoder, workload.scratch.path())),
        ("fp16", &|| rounding(&runtime, &workload)),
        ("HTTP", &serving),
        ("Fine-tuning", &tuning),
        ("LLM speed", &|| tokens_a_second(app, &workload)),
        ("Full memory", &|| examine_memory(&runtime)),
    ];
    let run = |(name, check): (&'static str, &dyn Fn() -> Result<String>)| {
        tracing::info!("Checking: {name}");
        Check { name, finding: Finding::of(check()) }
    };
    Ok(checks.map(run).into())
}

fn rounding(runtime: &Runtime, workload: &Workload) -> Result<String> {
    let probabilities = |vectors: &Array2<f32>| {
        let log_odds = vectors.dot(&workload.head.weight.row(0)) + workload.head.bias[0];
        log_odds.mapv(|log_odds| 1.0 / (1.0 + (-log_odds).exp()))
    };
    let padded = workload.vectors_in(Precision::Fp16, runtime)?;
    let alone = workload.vectors_in(Precision::Fp16, &runtime.clone().with_batch_tokens(0))?;
    ensure!(
        padded.iter().chain(&alone).all(|value| value.is_finite()),
        "fp16 gave a value that is no number"
    );
    let [exact, padded, alone] = [&workload.exact, &padded, &alone].map(probabilities);
    let [moved, swayed] =
        [&exact, &alone].map(|other| (other - &padded).abs().fold(0.0_f32, |a, &b| a.max(b)));
    let changed =
        exact.iter().zip(&padded).filter(|&(&exact, &padded)| (exact > 0.5) != (padded > 0.5)).count();
    let detail = format!(
        "Against fp32 on the CPU, {changed} of {} verdicts differ, and a probability moves by {moved:.1e} at most. \
         A padded batch moves one by {swayed:.1e}.",
        exact.len()
    );
    ensure!(changed == 0 && moved <= ROUNDING_TOLERANCE && swayed <= PADDING_TOLERANCE, detail);
    Ok(detail)
}

fn tokens_a_second(app: &App, workload: &Workload) -> Result<String> {
    let (engines, folder, (width, layers)) =
        (app.program.engines()?, tempfile::tempdir()?, workload.sizes.llm);
    let model = engines.write_random_llm(width, layers, folder.path())?;
    let wide =
        App::new(Config { llm_concurrency: Some(SEQUENCES), ..app.config.clone() }, app.program.clone());
    let client = llm::embedded(&wide, &model.to_string_lossy());
    // The first of each loads the model or its kernels.
    let [_, _, alone, together] =
        [1, SEQUENCES, 1, SEQUENCES].map(|sequences| rate(&client, sequences, workload.sizes.reply_tokens));
    let device = if engines.llm_uses_cuda() { "CUDA" } else { "the CPU" };
    Ok(format!(
        "On {device}, a model of depth {layers} and width {width} writes {:.0} tokens a second for one sequence, and {:.0} for {SEQUENCES}.",
        alone?, together?
    ))
}

fn rate(client: &Embedded, sequences: usize, tokens: u32) -> Result<f64> {
    // The grammar keeps random weights from ending a reply early. Each letter is a token.
    let request = |seed| Request {
        user: "Well?".into(),
        grammar: Some(format!("root ::= [A-Z]{{{tokens}}}")),
        temperature: 1.0,
        seed,
        max_tokens: tokens,
        ..Request::default()
    };
    let (requests, start) = ((0..sequences as u32).map(request).collect_vec(), Instant::now());
    let replies =
        in_parallel(sequences, &requests, |_| Ok(()), |request| Ok(client.complete(request, None)?))?;
    let letters: usize = replies.iter().map(|reply| reply.text.len()).sum();
    ensure!(letters == sequences * tokens as usize, "{sequences} replies hold only {letters} tokens");
    Ok(letters as f64 / start.elapsed().as_secs_f64())
}
