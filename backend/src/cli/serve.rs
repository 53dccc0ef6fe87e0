//! `serve` and `worker`.

use std::{io, process, sync::Arc, thread, time::Duration};

use anyhow::Result;
use clap::Args;
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;

use crate::{
    App,
    http::{Server, ServerConfig},
    jobs,
    runtime::block_on,
};

const WANTED_FILES: u64 = 8_192;

#[derive(Args)]
pub struct WorkerArgs {
    /// Stop when standard input closes, as it does when the server that started this worker dies
    #[arg(long)]
    until_input_closes: bool,
}

pub fn serve(app: &Arc<App>, config: &ServerConfig) -> Result<()> {
    // The usual soft limit of 1,024 files leaves room for few connections. They keep within whatever it is.
    let _ = rlimit::increase_nofile_limit(WANTED_FILES);
    let server = Server::bind(app, config)?;
    crate::services::storage::upkeep::start(app);
    block_on(async {
        let (mut interrupt, mut terminate) =
            (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
        if let Some(secret) = &server.set_up_secret {
            tracing::info!(
                "To train detectors, create the first account at http://{}/join#{secret}",
                server.address
            );
        }
        let unused_gpu = app.encoders()?.runtime().unused_gpu();
        let advice = unused_gpu.map_or(String::new(), |advice| format!(". The GPU is not in use. {advice}"));
        tracing::info!(
            "Wolfcheck is ready at http://{} (inference on {}){advice}",
            server.address,
            app.provider()?
        );
        if !config.no_worker {
            jobs::keep_a_worker_running(app.clone());
        }
        let stop = CancellationToken::new();
        let deadline = async {
            tokio::select! {
                _ = interrupt.recv() => {}
                _ = terminate.recv() => {}
            }
            tracing::info!("Finishing the requests under way");
            stop.cancel();
            // A second Ctrl-C ends the wait.
            let _ = tokio::time::timeout(Duration::from_secs(config.drain_seconds), interrupt.recv()).await;
        };
        tokio::select! {
            outcome = server.run(stop.clone()) => outcome,
            () = deadline => Ok(()),
        }
    })
}

pub fn work(app: &Arc<App>, args: &WorkerArgs) -> Result<()> {
    if args.until_input_closes {
        thread::spawn(|| {
            let _ = io::copy(&mut io::stdin(), &mut io::sink());
            process::exit(0);
        });
    }
    // A server's own worker leaves this to the server.
    if !args.until_input_closes {
        crate::services::storage::upkeep::start(app);
    }
    jobs::work(app, &CancellationToken::new())
}
