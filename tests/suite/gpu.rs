//! What a GPU relies on, as far as a machine without one can show it.

use std::{
    env, fs,
    os::unix::fs::PermissionsExt,
    path::Path,
    sync::{Arc, Condvar, Mutex},
    time::Duration,
};

use serde_json::Value;
use tokio_util::sync::CancellationToken;
use wolfcheck_hub::Hub;
use wolfcheck_models::{
    Pooling,
    doctor::{Generated, article},
    encoder::{Encoder, Encoders},
};
use wolfcheck_tests::Sandbox;

use crate::{parity::on_each_provider, training};

/// Its `nvidia-smi` does this, and CUDA cannot start, also where there is a real GPU.
fn with_nvidia_smi(script: &str) -> Sandbox {
    let sandbox = Sandbox::default();
    sandbox.write("nvidia-smi", format!("#!/bin/sh\n{script}\n"));
    fs::set_permissions(sandbox.path("nvidia-smi"), PermissionsExt::from_mode(0o755)).unwrap();
    let path = format!("{}:{}", sandbox.path("").display(), env::var("PATH").unwrap());
    sandbox.with("PATH", &path).with("CUDA_VISIBLE_DEVICES", "-1").with("WOLFCHECK_PROVIDER", "auto")
}

pub fn with_unusable_gpu() -> Sandbox {
    with_nvidia_smi("echo 'GPU 0: Stand-in (UUID: GPU-0)'")
}

#[test]
fn a_gpu_that_is_not_used_is_explained_at_start_up_in_the_status_and_by_doctor() {
    let sandbox = with_unusable_gpu();
    let mut server = sandbox.clone().spawn_server();
    let status = server.read("/api/v1/status");
    let advice = status["unused_gpu"].as_str().unwrap();
    assert_eq!(status["provider"], "cpu");
    let cures = ["install its CUDA package", "Install version 575", "Unset that variable"];
    assert!(cures.iter().any(|cure| advice.contains(cure)), "{advice}");
    let log = server.stop().unwrap();
    assert!(log.lines().any(|line| line.contains("is ready at") && line.contains(advice)), "{log}");

    let doctor = sandbox.run("doctor");
    assert!(!doctor.status.success() && String::from_utf8_lossy(&doctor.stdout).contains(advice));
    sandbox.write("post.txt", "Rain due Friday.");
    sandbox.check_fails("check post.txt --provider cuda", advice);
}

#[test]
fn nothing_is_said_of_a_gpu_that_is_absent_or_was_declined() {
    let mut sandboxes = vec![with_unusable_gpu().with("WOLFCHECK_PROVIDER", "cpu")];
    if !Path::new("/dev/nvidiactl").exists() {
        sandboxes.push(with_nvidia_smi("echo 'No devices were found'; exit 6"));
    }
    for sandbox in sandboxes {
        let mut server = sandbox.spawn_server();
        assert_eq!(server.read("/api/v1/status")["unused_gpu"], Value::Null);
        assert!(!server.stop().unwrap().contains("GPU"));
    }
}

#[test]
fn the_six_checks_of_a_gpu_pass_on_the_cpu_with_no_network_and_leave_nothing() {
    let sandbox = Sandbox::default().with("WOLFCHECK_CACHE_DIR", "cache").with("HF_HUB_OFFLINE", "1");
    let output = sandbox.run("doctor --thorough --provider cpu --python absent --json");
    let report: Value = serde_json::from_slice(&output.stdout).unwrap();
    let checks = report["thorough"].as_array().unwrap();
    assert!(output.status.success() && checks.iter().all(|check| check["status"] == "ok"), "{report:#}");
    let found =
        ["ran on CPU", "0 of 8 verdicts", "comparison was skipped", "loss fell", "for 16", "was split"];
    assert_eq!(checks.len(), found.len());
    for (check, words) in checks.iter().zip(found) {
        assert!(check["detail"].as_str().unwrap().contains(words), "{check}");
    }
    assert!(!sandbox.path("cache").exists() && !sandbox.path("data").exists());
}

/// On each provider: one that runs windows alone, and one that shares batches.
fn alone_and_batched(model_type: &'static str, sandbox: &Sandbox) -> Vec<[Arc<Encoder>; 2]> {
    let (folder, cache) = (sandbox.path(model_type), sandbox.path("cache"));
    Generated { model_type, width: 64, layers: 2 }.write(&folder).unwrap();
    let open = |encoders: &Encoders, tokens| {
        Encoders::new(encoders.runtime().clone().with_batch_tokens(tokens), Hub::new(None, &cache), &cache)
            .open_source(&folder.to_string_lossy(), Some(2))
            .unwrap()
    };
    on_each_provider().iter().map(|encoders| [0, 4_096].map(|tokens| open(encoders, tokens))).collect()
}

#[test]
fn pooling_in_the_graph_gives_each_padded_window_its_own_means() {
    let sandbox = Sandbox::default();
    for encoders in
        ["bert", "roberta", "modernbert"].into_iter().flat_map(|kind| alone_and_batched(kind, &sandbox))
    {
        let tokens = encoders[0].tokenize(&article(0)).unwrap();
        let windows = [
            (&tokens[..1], vec![]),
            (&tokens[..90], vec![1, 80, 9]),
            (&tokens[9..99], vec![90]),
            (&tokens[40..70], vec![]),
        ];
        for pooling in [Pooling::Mean, Pooling::FirstToken, Pooling::MeanOfAll] {
            let [alone, batched] = encoders
                .each_ref()
                .map(|each| each.passes(&windows, pooling, &CancellationToken::new()).unwrap());
            for ((alone, batched), (_, runs)) in alone.iter().zip(batched).zip(&windows) {
                assert_eq!(batched.runs.len(), runs.len());
                let pairs = alone.runs.iter().zip(&batched.runs).chain([(&alone.pooled, &batched.pooled)]);
                assert!(pairs.flat_map(|(a, b)| a - b).all(|error| error.abs() < 1e-4), "{pooling:?}");
            }
        }
        let states =
            encoders.each_ref().map(|each| each.states_of_each(&[&tokens[..5], &tokens[..9]]).unwrap());
        assert!((&states[0][0] - &states[1][0]).iter().all(|error| error.abs() < 1e-4));
    }
}

#[test]
fn enough_texts_to_fill_a_batch_run_at_once_and_keep_their_order() {
    let [alone, batched] = alone_and_batched("bert", &Sandbox::default()).pop().unwrap();
    assert_eq!([alone.texts_at_once(), batched.texts_at_once()], [1, 32]);
    let (items, arrived, changed) = (Vec::from_iter(0..32), Mutex::new(0), Condvar::new());
    let meet = |&item: &usize| {
        let mut count = arrived.lock().unwrap();
        *count += 1;
        changed.notify_all();
        let (_count, wait) =
            changed.wait_timeout_while(count, Duration::from_secs(60), |count| *count < 32).unwrap();
        anyhow::ensure!(!wait.timed_out(), "They did not run at once");
        Ok(item)
    };
    assert_eq!(batched.side_by_side(&items, meet).unwrap(), items);
}

#[test]
fn training_and_evaluation_give_the_same_in_shared_batches() {
    let [alone, batched] = ["0", "4096"].map(|tokens| {
        let sandbox = training::sandbox(&["fake", "real"])
            .with("WOLFCHECK_BATCH_TOKENS", tokens)
            .with("WOLFCHECK_PRECISION", "fp32");
        sandbox.write("many.csv", training::dataset(&["fake", "real"], 1_000..1_075));
        sandbox.json("train --train train.csv --name mine");
        sandbox.json("evaluate --detector mine --data many.csv")
    });
    assert_eq!((&batched["rows"], &batched["verdicts"]), (&75.into(), &alone["verdicts"]));
    let [alone, batched] = [alone, batched].map(|report| report["calibration_error"].as_f64().unwrap());
    assert!((alone - batched).abs() < 1e-3, "{alone} {batched}");
}
