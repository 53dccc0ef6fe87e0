//! The command line. Each command parses its flags, calls a service, and prints the result.

mod article;
mod backup;
mod dataset;
mod detectors;
mod doctor;
mod evaluate;
mod fact_checks;
mod head_options;
mod hugging_face;
mod many;
mod members;
mod output;
mod promote;
mod reasons;
mod recipe;
mod serve;
mod source;
mod storage;
mod stress;
mod study;
mod train;

use std::{
    env,
    ffi::OsString,
    io::{self, Write},
    path::PathBuf,
    process::ExitCode,
};

use anyhow::Result;
use clap::{
    Arg, ArgAction, Args, CommandFactory, FromArgMatches, Parser, Subcommand, builder::BoolishValueParser,
};

use self::output::Output;
use crate::{
    App, Config, Engines, Program, http::ServerConfig, program::exec_full_binary, services, telemetry,
};

/// Tells whether an article's claims have been fact-checked, and whether it reads like deceptive news.
#[derive(Parser)]
#[command(name = "wolfcheck", version)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
    /// Print one JSON document
    #[arg(long, global = true)]
    json: bool,
    #[command(flatten)]
    pub config: Config,
}

#[derive(Subcommand)]
pub enum Command {
    /// Serve the pages and the API
    Serve(ServerConfig),
    /// Run queued training jobs and studies; `serve` starts one itself
    Worker(serve::WorkerArgs),
    /// Give an article's fact-checks, the verdict on its wording, and what to verify
    Check(article::CheckArgs),
    /// Give the verdicts and fact-checks of a file of many articles, as CSV
    CheckMany(many::ManyArgs),
    /// Print the article that a web page or a document holds
    Extract(source::Source),
    /// See whether a verdict holds under a battery of attacks
    Stress(stress::StressArgs),
    /// Disguise an article
    Attack(article::AttackArgs),
    /// Match a text to published fact-checks, and manage their archive
    #[command(subcommand)]
    FactChecks(fact_checks::FactChecksCommand),
    /// Work with dataset files
    #[command(subcommand)]
    Dataset(dataset::DatasetCommand),
    /// Train a detector
    Train(Box<train::TrainArgs>),
    /// Measure a detector on labelled texts
    Evaluate(evaluate::EvaluateArgs),
    /// Compare detectors, methods and defences under attack, and write a report
    Study(Box<study::StudyArgs>),
    /// List the detectors, or print the card of one
    Detectors(detectors::DetectorsArgs),
    /// Make a detector of a sequence classifier from the Hugging Face hub or a folder
    Import(hugging_face::ImportArgs),
    /// Write a detector as a folder that transformers loads, with a model card and an ONNX file
    Export(hugging_face::ExportArgs),
    /// Compare a detector with the live one, and make it live unless it is clearly worse
    Promote(promote::PromoteArgs),
    /// Undo the last promotion
    RollBack(crate::services::detectors::live::Rollback),
    /// Write the team's accounts, datasets, jobs, detectors and fact-checks to one file; servers may keep running
    Backup {
        /// The tar file to write
        file: PathBuf,
    },
    /// Verify a backup, and fill a new data folder or database from it
    Restore {
        /// The tar file that `backup` wrote
        file: PathBuf,
    },
    /// End a member's password and sessions, and print a link that sets a new password
    ResetPassword {
        /// The member's name
        name: String,
    },
    /// Show what takes the space, or free it
    Storage(storage::StorageArgs),
    /// Check inference, training and the embedded LLM, with no network
    Doctor(doctor::DoctorArgs),
    #[command(hide = true)]
    EmbeddedLlm { model: String, concurrency: usize },
    #[command(hide = true)]
    ReadDocument,
    #[command(hide = true)]
    ReadFactChecks { name: String, page_url: Option<String> },
}

pub fn main(engines: Option<&'static dyn Engines>) -> ExitCode {
    let cli = Cli::from_arguments(env::args_os()).unwrap_or_else(|error| error.exit());
    telemetry::start(cli.config.log_format);
    let outcome = if engines.is_none() && cli.command.needs_engines() {
        exec_full_binary()
    } else {
        cli.run(Program { binary: None, engines }, &mut io::stdout())
    };
    let Err(error) = outcome else { return ExitCode::SUCCESS };
    eprintln!("error: {error}");
    error.chain().skip(1).for_each(|cause| eprintln!("  cause: {cause}"));
    ExitCode::FAILURE
}

impl Command {
    fn needs_engines(&self) -> bool {
        matches!(
            self,
            Self::Worker(_) | Self::Train(_) | Self::Study(_) | Self::Doctor(_) | Self::EmbeddedLlm { .. }
        )
    }
}

impl Cli {
    /// Every command and flag, each flag with its variable.
    pub fn definition() -> clap::Command {
        with_variables(Self::command())
    }

    /// The first argument is the program's name.
    pub fn from_arguments(arguments: impl IntoIterator<Item = OsString>) -> Result<Self, clap::Error> {
        let matches = Self::definition().try_get_matches_from(arguments)?;
        let as_variable = |arg: &Arg| {
            let values: Vec<_> = matches.get_raw(arg.get_id().as_str())?.collect();
            Some((variable_of(arg.get_long()?), values.join(",".as_ref())))
        };
        let mut cli = Self::from_arg_matches(&matches)?;
        cli.config.variables =
            Config::augment_args(clap::Command::default()).get_arguments().filter_map(as_variable).collect();
        Ok(cli)
    }

    pub fn run(self, program: Program, writer: &mut dyn Write) -> Result<()> {
        let (app, output) = (&App::new(self.config, program), Output { json: self.json, writer });
        // A child process may not have its parent's settings.
        let is_child = matches!(
            self.command,
            Command::EmbeddedLlm { .. } | Command::ReadDocument | Command::ReadFactChecks { .. }
        );
        if !is_child && let Err(error) = services::backup::undo_interrupted_restore(app) {
            tracing::warn!("{error:#}");
        }
        match self.command {
            Command::Serve(config) => serve::serve(app, &config),
            Command::Worker(args) => serve::work(app, &args),
            Command::Check(args) => article::check(app, args, output),
            Command::CheckMany(args) => many::run(app, args, output),
            Command::Extract(source) => article::extract(app, &source, output),
            Command::Stress(args) => stress::run(app, args, output),
            Command::Attack(args) => article::attack(app, args, output),
            Command::Dataset(command) => dataset::run(app, command, output),
            Command::FactChecks(command) => fact_checks::run(app, command, output),
            Command::Train(args) => train::run(app, *args, output),
            Command::Evaluate(args) => evaluate::run(app, args, output),
            Command::Study(args) => study::run(app, *args, output),
            Command::Detectors(args) => detectors::run(app, args, output),
            Command::Promote(args) => promote::run(app, args, output),
            Command::RollBack(expected) => promote::roll_back(app, &expected, output),
            Command::Import(args) => hugging_face::import(app, args, output),
            Command::Export(args) => hugging_face::export(app, args, output),
            Command::Backup { file } => backup::back_up(app, &file, output),
            Command::Restore { file } => backup::restore(app, &file, output),
            Command::ResetPassword { name } => members::reset_password(app, &name, output),
            Command::Storage(args) => storage::run(app, args, output),
            Command::Doctor(args) => doctor::run(app, &args, output),
            Command::EmbeddedLlm { model, concurrency } => {
                app.program.engines()?.serve_llm(app, &model, concurrency)
            }
            Command::ReadDocument => services::documents::serve_parent(),
            Command::ReadFactChecks { name, page_url } => {
                services::fact_checks::serve_parent(&name, page_url.as_deref())
            }
        }
    }
}

/// `--data-dir` has `WOLFCHECK_DATA_DIR`.
fn variable_of(flag: &str) -> String {
    format!("WOLFCHECK_{}", flag.replace('-', "_").to_uppercase())
}

fn with_variables(command: clap::Command) -> clap::Command {
    command.mut_subcommands(with_variables).mut_args(|arg| {
        let Some(variable) = arg.get_long().map(variable_of) else { return arg };
        let arg = arg.env(variable).hide_env_values(true);
        if matches!(arg.get_action(), ArgAction::SetTrue) {
            arg.value_parser(BoolishValueParser::new())
        } else {
            arg
        }
    })
}
