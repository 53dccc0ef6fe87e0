//! Studies of robustness, from their file to their report. In the order of a study:
//!
//! 1. `file` reads and checks it, `split` opens its rows, and `cost` estimates what it will cost.
//! 2. `runner` opens each subject as a `victim`, and shares out the cells through a `scheduler`.
//! 3. In a cell, `training` applies a defence, `attacks` change the test rows, and `scoring` collects the
//!    answers. Detectors and answers are cached in `artifacts`.
//! 4. `analysis` turns the answers into figures with intervals, and `report` turns those into files.

pub mod analysis;
mod artifacts;
pub mod attacks;
mod classifier;
mod cost;
mod file;
mod folder;
mod llm_classifier;
mod report;
mod runner;
mod scheduler;
mod scoring;
mod split;
mod training;
mod victim;

pub use wolfcheck_hub::rename_unless_present;

pub use self::{
    analysis::Report,
    artifacts::{ArtifactCache, ArtifactStore, TRAINED_DETECTORS_FILE, TrainedDetector},
    classifier::ClassifierClient,
    cost::estimate_cost,
    file::{check_study, read_study, stored_detectors},
    folder::{StudyFolder, digests_of_folder},
    report::{REPORT_FILES, ReportFile},
    runner::{DetectorSource, Environment, ExperimentRunner, OpenStart, StudyOutcome},
    scheduler::{CellScheduler, SingleWorker},
    scoring::{Answer, AnswerSet},
    split::{OpenDataset, Split},
};
