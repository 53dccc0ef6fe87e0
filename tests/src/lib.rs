//! Runs Wolfcheck in a folder of its own, for tests and benchmarks.

mod cluster;
pub mod load;
mod process;
mod sandbox;
mod server;
mod target;

use std::{
    thread,
    time::{Duration, Instant},
};

pub use self::{
    cluster::Cluster,
    process::{Worker, peak_memory_mb, signal},
    sandbox::Sandbox,
    server::Server,
    target::Target,
};

pub const MEMBER: &str = "ada";
pub const PASSWORD: &str = "a long enough password";

#[track_caller]
pub fn eventually(what: &str, mut is_so: impl FnMut() -> bool) {
    let start = Instant::now();
    while !is_so() {
        assert!(start.elapsed() < Duration::from_secs(180), "Waited in vain for {what}");
        thread::sleep(Duration::from_millis(50));
    }
}
