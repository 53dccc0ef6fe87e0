//! All of Wolfcheck in one binary. Packages ship it as `wolfcheck`.

use std::{env, process::ExitCode};

/// From the binary's folder, in a package.
const CUDA_HEADERS: &str = "../lib/wolfcheck/cuda";

fn main() -> ExitCode {
    // burn compiles its kernels as it trains, and finds their headers only by this variable.
    if let Some(headers) = env::current_exe().ok().map(|own| own.with_file_name(CUDA_HEADERS))
        && headers.is_dir()
    {
        // SAFETY: no other thread has started.
        unsafe { env::set_var("CUDA_PATH", headers) };
    }
    wolfcheck::cli::main(Some(&wolfcheck_full::BurnAndLlama))
}
