//! A run that was killed ends as a calm one does, and buys again only the replies that were in flight.

use std::{
    fs, mem, thread,
    time::{Duration, Instant},
};

use serde_json::Value;
use wolfcheck_tests::eventually;

use super::{Killer, calmly};
use crate::{
    jobs::{team_sandbox, upload},
    mock_llm::MockLlm,
    training::dataset,
    trials::faults::{outcome, submit},
};

const TRAIN: &str = "train --method adstyle --encoder encoder --train train.csv --name mine --depth top --rounds 2 \
    --candidates 3 --probe 4 --select 2 --rewrite-rows 6 --judge llm";
const IN_FLIGHT: usize = 4;

fn bought(llm: &MockLlm) -> usize {
    mem::take(&mut llm.ledger().requests).len()
}

pub fn of_a_command(killer: &mut Killer) {
    let llm = MockLlm::start();
    let sandbox = team_sandbox(&llm).with("WOLFCHECK_CACHE_DIR", "cache");
    sandbox.write("train.csv", dataset(&["fake", "real"], 0..30));
    // Loading a detector checks its files against its card, which holds their digests.
    let take_result = || {
        let card = sandbox.json("detectors mine");
        ["data", "cache"].into_iter().for_each(|folder| fs::remove_dir_all(sandbox.path(folder)).unwrap());
        ["components", "results", "calibration", "probes"].map(|part| card[part].clone())
    };
    let calm = calmly(sandbox.command(TRAIN));
    let (expected, needed) = (take_result(), bought(&llm));
    while !killer.is_done() {
        let before = killer.kills;
        while !sandbox.path("data/detectors/mine").exists() {
            if killer.is_done() {
                calmly(sandbox.command(TRAIN));
            } else {
                killer.run(sandbox.command(TRAIN), calm);
            }
        }
        assert_eq!(take_result(), expected);
        assert!(bought(&llm) <= needed + IN_FLIGHT * (killer.kills - before));
    }
}

pub fn of_a_job(killer: &mut Killer) {
    let llm = MockLlm::start();
    llm.ledger().delay = Duration::from_millis(20);
    let [calm, server] =
        [(); 2].map(|()| team_sandbox(&llm).with("WOLFCHECK_NO_WORKER", "true").serve().signed_in());
    let [calm_rows, rows]: [Value; 2] = [&calm, &server].map(|server| upload(server, 0..30));
    let (_calm_worker, mut worker) = (calm.sandbox.work(), server.sandbox.work());
    for seed in 0.. {
        if killer.is_done() {
            break;
        }
        let start = Instant::now();
        let expected = outcome(&calm, &submit(&calm, &calm_rows, seed).unwrap());
        let (duration, needed, before) = (start.elapsed(), bought(&llm), killer.kills);
        let job = submit(&server, &rows, seed).unwrap();
        let has_ended = || !["queued", "running"].contains(&server.read(&job)["state"].as_str().unwrap());
        let id = job.rsplit('/').next().unwrap();
        while !killer.is_done() && !has_ended() {
            eventually("the worker to take the job", || worker.log().contains(id) || has_ended());
            thread::sleep(killer.moment_within(duration));
            drop(worker);
            killer.kills += usize::from(!has_ended());
            worker = server.sandbox.work();
        }
        assert_eq!(outcome(&server, &job), expected);
        assert!(bought(&llm) <= needed + IN_FLIGHT * (killer.kills - before));
    }
}
