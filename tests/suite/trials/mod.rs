//! Long trials of what docs/results.md claims. Run them with `./run trial [NAME]`.

mod faults;
mod kills;
mod schemathesis;
mod service;
