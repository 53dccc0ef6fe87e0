//! Datasets, training methods and metrics. Encoders and learners are seen only through traits.

pub mod adstyle;
pub mod corpus;
pub mod dataset;
pub mod folds;
pub mod labels;
pub mod metrics;
pub mod rewriting;
pub mod text_file;
pub mod vanilla;
