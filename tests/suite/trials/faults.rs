//! Kills, outages and a full disk, under jobs whose calm results are known.

use std::{fs, path::PathBuf, process::Command, thread, time::Duration};

use rand::{RngExt, SeedableRng, rngs::ChaCha8Rng};
use serde_json::{Value, json};
use wolfcheck_tests::{Cluster, Server};

use crate::{
    api::check_error,
    jobs::{is_finished, rounds, team_sandbox, upload, watch},
    mock_llm::MockLlm,
    training::THEMES,
};

const KILLS: usize = 50;

/// Gives its path, if the server accepted it.
pub fn submit(server: &Server, dataset: &Value, seed: usize) -> Option<String> {
    let recipe = json!({"encoder": "encoder", "depth": "top", "rounds": 3, "candidates": 3, "probe": 4, "select": 2, "rewrite_rows": 6, "judge": "llm", "seed": seed});
    let job: Value =
        server.send("/api/v1/jobs", &json!({"dataset": dataset, "recipe": recipe})).json().unwrap();
    Some(format!("/api/v1/jobs/{}", job["id"].as_str()?))
}

/// Waits for the job, which must need no help. Gives its rounds and its detector's scores.
pub fn outcome(server: &Server, job: &str) -> Value {
    let events = watch(server, job, 0).until(is_finished);
    assert!(events.iter().map(|event| event["number"].as_u64().unwrap()).eq(1..=events.len() as u64));
    let saved: Vec<_> = events.iter().filter(|event| event["type"] == "saved").collect();
    assert_eq!(saved.len(), 1);
    let verdict = server.post("/api/v1/check", json!({"text": THEMES[0], "detector": saved[0]["detector"]}));
    json!([rounds(&events), verdict["probabilities"]])
}

pub fn calm_outcomes(seeds: impl Iterator<Item = usize>) -> Vec<Value> {
    let llm = MockLlm::start();
    let server = team_sandbox(&llm).spawn_server().signed_in();
    let dataset = upload(&server, 0..200);
    seeds.map(|seed| outcome(&server, &submit(&server, &dataset, seed).unwrap())).collect()
}

#[test]
#[ignore = "a long trial"]
fn kills_on_several_machines() {
    let (cluster, llm, mut rng) = (Cluster::start(), MockLlm::start(), ChaCha8Rng::seed_from_u64(0));
    llm.ledger().delay = Duration::from_millis(200);
    let mut servers = [(); 2].map(|()| cluster.attach(team_sandbox(&llm)).spawn_server().signed_in());
    let mut workers = [(); 2].map(|()| cluster.attach(team_sandbox(&llm)).work());
    let (dataset, mut jobs, mut worker_kills) = (upload(&servers[0], 0..200), Vec::new(), 0);
    for kill in 0..KILLS {
        if kill % 4 == 0 {
            jobs.extend(submit(&servers[rng.random_range(0..2)], &dataset, kill).map(|job| (kill, job)));
        }
        thread::sleep(Duration::from_millis(rng.random_range(0..5_000)));
        let which = rng.random_range(0..2);
        if rng.random() {
            servers[which].stop();
            servers[which] = servers[which].sandbox.clone().spawn_server().signed_in();
        } else {
            worker_kills += 1;
            workers[which].signal("KILL");
            workers[which] = workers[which].sandbox.work();
        }
        if kill == 17 {
            cluster.stop_database();
            thread::sleep(Duration::from_secs(15));
            cluster.start_database();
        } else if kill == 33 {
            llm.ledger().script.extend(vec![(503, json!({"error": {"message": "Down"}})); 10_000]);
            thread::sleep(Duration::from_secs(15));
            llm.ledger().script.clear();
        }
    }
    let found: Vec<_> = jobs.iter().map(|(_, job)| outcome(&servers[0], job)).collect();
    assert_eq!(found, calm_outcomes(jobs.iter().map(|(seed, _)| *seed)));
    let takeovers: usize = jobs.iter().map(|(_, job)| count_takeovers(&servers[1], job)).sum();
    println!(
        "{KILLS} kills, {worker_kills} of them of a worker. {} jobs ended as calm ones do, after {takeovers} takeovers.",
        jobs.len()
    );
}

fn count_takeovers(server: &Server, job: &str) -> usize {
    let mut socket = watch(server, job, 0);
    let messages = std::iter::repeat_with(|| socket.message().to_string());
    messages
        .take_while(|event| !event.contains(r#""state":"finished""#))
        .filter(|event| event.contains("Its worker stopped"))
        .count()
}

#[test]
#[ignore = "a long trial, which needs the right to mount"]
fn full_disk() {
    struct Mounted(PathBuf);
    impl Drop for Mounted {
        fn drop(&mut self) {
            let _ = Command::new("umount").arg("--lazy").arg(&self.0).status();
        }
    }
    let llm = MockLlm::start();
    let sandbox = team_sandbox(&llm);
    let disk = Mounted(sandbox.path("data"));
    fs::create_dir(&disk.0).unwrap();
    assert!(
        Command::new("mount")
            .args(["-t", "tmpfs", "-o", "size=64m", "none"])
            .arg(&disk.0)
            .status()
            .unwrap()
            .success()
    );

    llm.ledger().delay = Duration::from_millis(200);
    let server = sandbox.clone().spawn_server().signed_in();
    let job = submit(&server, &upload(&server, 0..200), 0).unwrap();
    for round in 1..=3 {
        watch(&server, &job, 0).until(|event| event["type"] == "candidate" && event["round"] == round);
        assert!(fs::write(disk.0.join("ballast"), vec![1; 64 << 20]).is_err());
        check_error(
            server.upload("/api/v1/datasets", "text,label\n".repeat(999)),
            507,
            "disk_full",
            "Nothing was saved",
        );
        server.post("/api/v1/check", json!({"text": THEMES[0]}));
        thread::sleep(Duration::from_secs(10));
        fs::remove_file(disk.0.join("ballast")).unwrap();
    }
    assert_eq!(outcome(&server, &job), calm_outcomes(0..1).remove(0));
}
