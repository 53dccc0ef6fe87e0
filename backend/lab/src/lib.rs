//! Datasets, training methods and metrics. Encoders and learners are seen only through traits.

pub mod corpus;
pub mod dataset;
mod folds;
pub mod labels;
pub mod metrics;
pub mod text_file;
pub mod vanilla;
