//! Opens the LLMs that the settings name: a server's, or an embedded one in a child process.

use anyhow::{Context, Result};
use wolfcheck_llm::{
    Remote,
    embedded::{self, Embedded},
};
use wolfcheck_shared::chat::Llm;
use wolfcheck_training::Pace;

use crate::App;

const REMOTE_CONCURRENCY: usize = 4;
/// As many as a server takes at once, so that no rewrite waits behind others that hang.
const VISITORS_CONCURRENCY: usize = 8;

pub struct ConfiguredLlm {
    pub client: Box<dyn Llm>,
    /// Absent for the embedded one.
    pub host: Option<String>,
    pub pace: Pace,
}

/// An embedded model's memory is given back when this is dropped.
pub fn open(app: &App) -> Result<ConfiguredLlm> {
    connect(
        app,
        &app.config.llm_url,
        app.config.llm_model.as_deref(),
        &app.config.llm_key,
        REMOTE_CONCURRENCY,
    )
}

/// The one that the process keeps open.
pub fn open_for_visitors(app: &App) -> Result<ConfiguredLlm> {
    connect(
        app,
        &app.config.llm_url,
        app.config.llm_model.as_deref(),
        &app.config.llm_key,
        VISITORS_CONCURRENCY,
    )
}

/// The second LLM, for a study that attacks with another than it trains with.
pub fn open_attacker(app: &App) -> Result<ConfiguredLlm> {
    let model = app.config.attacker_model.as_deref();
    let model = model.context("The study asks for another attacker. Name it with --attacker-model")?;
    connect(app, &app.config.attacker_url, Some(model), &app.config.attacker_key, REMOTE_CONCURRENCY)
}

fn connect(
    app: &App,
    url: &Option<String>,
    model: Option<&str>,
    key: &Option<String>,
    default_concurrency: usize,
) -> Result<ConfiguredLlm> {
    let Some(url) = url else {
        let client = Box::new(embedded(app, model.unwrap_or(embedded::DEFAULT_MODEL)));
        return Ok(ConfiguredLlm { client, host: None, pace: Pace::EMBEDDED });
    };
    let model = model.context("--llm-url needs --llm-model, the name of a model on that server")?;
    let concurrency = app.config.llm_concurrency;
    let remote = Remote::new(url, model.to_owned(), key.clone(), concurrency.unwrap_or(default_concurrency))?;
    // Estimates are of jobs, whoever asks.
    let pace = Pace::remote(concurrency.unwrap_or(REMOTE_CONCURRENCY));
    Ok(ConfiguredLlm { host: Some(remote.host()), client: Box::new(remote), pace })
}

pub fn embedded(app: &App, model: &str) -> Embedded {
    let (program, variables, source) = (app.program.clone(), app.config.variables.clone(), model.to_owned());
    let concurrency =
        app.config.llm_concurrency.unwrap_or(embedded::DEFAULT_CONCURRENCY).min(embedded::MAX_CONCURRENCY);
    Embedded::new(model, concurrency, move || {
        let mut command = program.command(&["embedded-llm", "--", &source, &concurrency.to_string()]);
        command.envs(variables.clone());
        Ok(command)
    })
}
