//! The `wolfcheck` binary.

mod archive;
mod catalog;
mod cli;
mod datasets;
mod documents;
mod records;
mod search;
mod server;
mod settings;
mod shelf;
mod study;
mod worker;

use std::{
    io::{self, IsTerminal},
    process::ExitCode,
};

use tracing_subscriber::EnvFilter;

fn main() -> ExitCode {
    // ONNX Runtime's failures come back as errors, so its own log would only repeat them.
    let filter = EnvFilter::try_from_env("WOLFCHECK_LOG")
        .unwrap_or_else(|_| EnvFilter::new("info,ort=off,apalis_core=warn,sqlx=error"));
    let log = tracing_subscriber::fmt().with_env_filter(filter).with_writer(io::stderr);
    log.with_ansi(io::stderr().is_terminal()).with_target(false).without_time().init();

    match cli::run() {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            error.chain().skip(1).for_each(|cause| eprintln!("  cause: {cause}"));
            ExitCode::FAILURE
        }
    }
}
