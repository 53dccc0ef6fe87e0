//! The running program: what it was linked with, and how it starts its child processes.

use std::{
    env,
    os::unix::process::CommandExt,
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use anyhow::{Context, Result};
use rlimit::Resource;
use wolfcheck_training::Engine;

use crate::App;

const FULL_BINARY: &str = "wolfcheck-full";

/// What only the full binary has, since it takes long to compile.
pub trait Engines: Sync {
    fn training(&self) -> &dyn Engine;

    /// Answers the parent process's requests until standard input closes.
    fn serve_llm(&self, app: &App, model: &str, concurrency: usize) -> Result<()>;

    /// Writes a model with random weights, and gives its path. `width` is a multiple of 64.
    fn write_random_llm(&self, width: usize, layers: usize, folder: &Path) -> Result<PathBuf>;

    fn llm_uses_cuda(&self) -> bool;
}

#[derive(Clone)]
pub struct Program {
    /// What child processes run. It is this process's own binary when absent.
    pub binary: Option<PathBuf>,
    pub engines: Option<&'static dyn Engines>,
}

impl Program {
    pub fn engines(&self) -> Result<&'static dyn Engines> {
        self.engines.context("This build has neither the trainer nor the embedded LLM")
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let own = || env::current_exe().ok().filter(|path| path.exists());
        // After an upgrade has replaced the file, only the kernel's link still leads to this version.
        let mut command = Command::new(self.binary.clone().or_else(own).unwrap_or("/proc/self/exe".into()));
        command.args(arguments);
        command
    }

    /// For a child that parses a stranger's file. It gets none of the environment's keys and passwords.
    pub fn isolated_command(&self, arguments: &[&str]) -> Command {
        let mut command = self.command(arguments);
        command
            .env_clear()
            .envs(env::vars_os().filter(|(name, _)| name == "LD_LIBRARY_PATH"))
            .stderr(Stdio::null());
        command
    }
}

/// Caps this process's memory and processor time, and lets it leave no core dump.
pub fn limit_resources(bytes: u64, seconds: u64) -> Result<()> {
    // What is mapped already counts against the limit. In a build for CUDA, cuBLAS alone maps 200 MB.
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let mapped =
        status.lines().find_map(|line| line.strip_prefix("VmData:")?.split_whitespace().next()?.parse().ok());
    let bytes = bytes.saturating_add(mapped.map_or(0, |kilobytes: u64| kilobytes << 10));
    for (resource, most) in [(Resource::DATA, bytes), (Resource::CPU, seconds), (Resource::CORE, 0)] {
        let most = most.min(resource.get_hard()?);
        resource.set(most, most)?;
    }
    Ok(())
}

/// Replaces this process with the full binary, which the launcher builds first if it must. It returns only a failure.
pub fn exec_full_binary() -> Result<()> {
    let mut command = match env::var_os("WOLFCHECK_FULL_LAUNCHER") {
        Some(launcher) => {
            let mut command = Command::new(launcher);
            command.arg(FULL_BINARY);
            command
        }
        None => Command::new(env::current_exe()?.with_file_name(FULL_BINARY)),
    };
    Err(command.args(env::args_os().skip(1)).exec()).with_context(|| {
        format!("This command needs {FULL_BINARY}, which could not be started. `./run build` builds it")
    })
}

/// Whether it has been built at all. The launcher may still find it out of date.
pub fn is_full_binary_built() -> bool {
    env::current_exe().is_ok_and(|own| own.with_file_name(FULL_BINARY).exists())
}
