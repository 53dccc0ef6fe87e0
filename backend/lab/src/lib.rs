//! Datasets, training methods and metrics. Encoders and learners are seen only through traits.

pub mod adstyle;
pub mod bootstrap;
pub mod calibration;
pub mod corpora;
pub mod corpus;
pub mod course;
pub mod dataset;
pub mod experts;
pub mod folds;
pub mod labels;
pub mod metrics;
pub mod rewriting;
pub mod rivals;
pub mod search;
pub mod study;
pub mod text_file;
pub mod vanilla;
pub mod word_lists;
