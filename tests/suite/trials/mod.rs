//! Long trials of what docs/resilience.md claims. Run them with `./run trial [NAME]`.

mod faults;
mod schemathesis;
