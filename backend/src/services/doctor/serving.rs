//! Times checks over HTTP, against a server of the generated detector that lives in this process.

use std::{thread, time::Instant};

use anyhow::{Result, anyhow, ensure};
use clap::{Args, Command, FromArgMatches};
use reqwest::blocking::Client;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;
use wolfcheck_shared::limits::Limits;

use super::workload::{DETECTOR, Workload};
use crate::{
    App, Config,
    http::{Server, ServerConfig},
    runtime::block_on,
};

/// Medians, in seconds.
#[derive(Deserialize)]
pub struct Times {
    pub many: f64,
    pub one: f64,
}

/// Each of `groups` is one request, and so is each text of `alone`.
pub fn time_requests(
    app: &App,
    workload: &Workload,
    groups: &[Vec<String>],
    alone: &[String],
) -> Result<Times> {
    let config = Config {
        data_dir: workload.path("data"),
        cache_dir: workload.scratch.path().into(),
        database_url: None,
        files_url: None,
        max_batch: workload.sizes.articles_a_request,
        max_chars: Limits::DEFAULT.max_chars,
        max_tokens: Limits::DEFAULT.max_tokens,
        ..app.config.clone()
    };
    let app = App::new(config, app.program.clone());
    app.detector_store()?.prepare(Some(DETECTOR))?;
    app.detector_store()?.save(&workload.bundle)?;
    app.detectors()?.get(Some(DETECTOR))?;
    let flags = ServerConfig::augment_args(Command::new("serve"));
    let flags = flags.try_get_matches_from(["serve", "--listen", "127.0.0.1:0"])?;
    let server = Server::listen(&app, &ServerConfig::from_arg_matches(&flags)?)?;

    let (url, stop) = (format!("http://{}/api/v1", server.address), CancellationToken::new());
    thread::scope(|scope| {
        let _stop = stop.clone().drop_guard();
        scope.spawn(|| block_on(server.answer(stop.clone())));
        let client = Client::builder().no_proxy().timeout(None).build()?;
        let time = |path: &str, mut body: Value| {
            body["detector"] = DETECTOR.into();
            let start = Instant::now();
            let response = client.post(format!("{url}/{path}")).json(&body).send()?;
            let (status, text) = (response.status(), response.text()?);
            ensure!(status.is_success(), "The server answered {status}: {text}");
            Ok(start.elapsed().as_secs_f64())
        };
        Ok(Times {
            many: median(groups.iter().map(|texts| time("check/batch", json!({"texts": texts}))))?,
            one: median(alone.iter().map(|text| time("check", json!({"text": text}))))?,
        })
    })
}

fn median(times: impl Iterator<Item = Result<f64>>) -> Result<f64> {
    let mut times = times.collect::<Result<Vec<_>>>()?;
    times.sort_by(f64::total_cmp);
    times.get(times.len() / 2).copied().ok_or_else(|| anyhow!("Nothing was timed"))
}
