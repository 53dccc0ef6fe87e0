//! The `wolfcheck` binary.

mod archive;
mod backup;
mod bucket;
mod catalog;
mod cli;
mod datasets;
mod documents;
mod records;
mod runtime;
mod search;
mod server;
mod settings;
mod shelf;
mod study;
mod telemetry;
mod worker;

use std::process::ExitCode;

fn main() -> ExitCode {
    match cli::run() {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            error.chain().skip(1).for_each(|cause| eprintln!("  cause: {cause}"));
            ExitCode::FAILURE
        }
    }
}
