//! `study`.

use std::{
    fs,
    net::{Ipv4Addr, Ipv6Addr},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, anyhow};
use clap::Args;
use tokio_util::sync::CancellationToken;
use wolfcheck_datasets::Content;
use wolfcheck_experiments::{
    ClassifierClient, REPORT_FILES, SingleWorker, StudyFolder, estimate_cost, read_study,
};
use wolfcheck_extract::{Allowed, IpNetwork};
use wolfcheck_shared::study::{KeepRequest, Study};

use super::{
    Output,
    dataset::DatasetArgs,
    output::{describe_cost, event_printer, warn_of},
};
use crate::{
    App, runtime,
    services::{
        names,
        storage::{RunStorage, prepare_folder},
        studies::{self, StudyContext},
        training::open_start,
    },
};

#[derive(Args)]
pub struct StudyArgs {
    /// The study's TOML file. Run it again to go on where it stopped
    file: PathBuf,
    /// Where the study's paths start [default: the file's folder]
    #[arg(long, value_name = "DIR")]
    files: Option<PathBuf>,
    /// Where the report goes [default: the file's name, with -report for .toml]
    #[arg(long, value_name = "DIR")]
    output_dir: Option<PathBuf>,
    /// Do this many runs, whatever the file says
    #[arg(long)]
    runs: Option<usize>,
    /// Only say what its LLM calls and its training would cost
    #[arg(long)]
    estimate: bool,
    /// Store one of its detectors, such as GloVe:ensemble_c=my-ensemble; may be repeated
    #[arg(long, value_name = "METHOD:DEFENCE=ID")]
    keep: Vec<KeepRequest>,
    /// Sent to outside classifiers as a bearer token. Prefer the variable, since other users can see flags
    #[arg(long)]
    classifier_key: Option<String>,
    #[command(flatten)]
    reading: DatasetArgs,
}

pub fn run(app: &App, args: StudyArgs, output: Output) -> Result<()> {
    let study = args.read().with_context(|| format!("Could not use {}", args.file.display()))?;
    let mut reservations = Vec::new();
    for request in &args.keep {
        study.check_keep(request).map_err(|reason| anyhow!(reason))?;
        reservations.push(names::reserve(app, &request.name)?);
    }
    let folder_of = |file: &Path| file.parent().unwrap_or(file).to_owned();
    let folder = args.files.clone().unwrap_or_else(|| folder_of(&args.file));
    let open_dataset = &|name: &str, content: Content| {
        let mut dataset = args.reading.open(&folder.join(name), content, app)?;
        name.clone_into(&mut dataset.name);
        Ok((dataset, folder_of(&folder.join(name))))
    };
    if args.estimate {
        let cost = estimate_cost(
            &study,
            open_dataset,
            &|id| open_start(app, id),
            app.llm()?.pace,
            app.config.max_tokens,
        )?;
        return output.print(&cost, [describe_cost("The study", &cost)]);
    }
    let stem = args.file.file_stem().unwrap_or_default().to_string_lossy();
    let destination = args.output_dir.clone().unwrap_or_else(|| format!("{stem}-report").into());
    prepare_folder(&destination)?;

    // Whoever has the command line can reach these networks anyway.
    let anywhere =
        Allowed(vec![IpNetwork::new(Ipv4Addr::UNSPECIFIED, 0)?, IpNetwork::new(Ipv6Addr::UNSPECIFIED, 0)?]);
    let outcome = studies::run(
        app,
        &study,
        StudyContext {
            id: &study.name,
            folder: StudyFolder::Unconfined(folder.clone()),
            open_dataset,
            classifier_client: ClassifierClient::new(
                anywhere,
                args.classifier_key.clone(),
                runtime::handle(),
            )?,
            storage: &RunStorage::for_command(app, study.token_budget),
            scheduler: &SingleWorker,
            watcher: &event_printer(),
            cancel: &CancellationToken::new(),
        },
    )?;
    let outcome = outcome.context("The study made no report")?;

    for file in REPORT_FILES {
        let path = destination.join(file.name);
        fs::write(&path, (file.render)(&outcome.report))
            .with_context(|| format!("Could not write {}", path.display()))?;
    }
    let mut lines = outcome.report.summary();
    for request in &args.keep {
        studies::keep(app, &outcome.trained, request)?;
        lines.push(format!("Saved the detector {}", request.name));
    }
    warn_of(&outcome.report.warnings);
    lines.push(format!("The report is {}", destination.join(REPORT_FILES[0].name).display()));
    output.print(&outcome.report, lines)
}

impl StudyArgs {
    fn read(&self) -> Result<Study> {
        let mut study = read_study(&self.file)?;
        study.runs = self.runs.unwrap_or(study.runs);
        study.deceptive.extend(self.reading.deceptive.clone());
        Ok(studies::complete(study)?)
    }
}
