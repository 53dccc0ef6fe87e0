//! Rollbacks and promotions from stale pages, and a live detector that is broken.

use std::{fs, thread};

use serde_json::json;
use wolfcheck_shared::examples::WIRE_REPORT;
use wolfcheck_tests::Sandbox;

use crate::{
    api::check_error,
    training::{TINY_ENCODER, dataset},
};

/// Trains each, and promotes them in this order.
pub fn with_promoted(names: &[&str]) -> Sandbox {
    let sandbox = Sandbox::default().with("WOLFCHECK_NO_WORKER", "true");
    TINY_ENCODER.write(&sandbox.path("encoder")).unwrap();
    sandbox.write("train.csv", dataset(&["fake", "real"], 0..30));
    for name in names {
        sandbox.json(&format!("train --method vanilla --encoder encoder --train train.csv --name {name}"));
        sandbox.json(&format!("promote {name} --override-reason test"));
    }
    sandbox
}

#[test]
fn of_the_same_rollback_on_two_servers_one_is_carried_out() {
    let sandbox = with_promoted(&["first", "second"]);
    let servers = [sandbox.clone().serve().signed_in(), sandbox.clone().serve().signed_in()];
    let mut statuses = thread::scope(|scope| {
        let clicks = [0, 1, 0, 1].map(|number| {
            let server = &servers[number];
            scope.spawn(move || {
                server.send("/api/v1/live/rollback?from=second&to=first", &json!(null)).status()
            })
        });
        clicks.map(|click| click.join().unwrap().as_u16())
    });
    statuses.sort_unstable();
    assert_eq!(statuses, [200, 409, 409, 409]);

    let [server, _] = &servers;
    let stale = server.send("/api/v1/live/rollback?to=first", &json!(null));
    check_error(stale, 409, "conflict", "now first, and a rollback would return to starter-hardened");
    let promotion = json!({"detector": "starter-plain", "override_reason": "A test.", "replaces": "second"});
    check_error(server.send("/api/v1/live", &promotion), 409, "conflict", "is now first");
    sandbox.check_fails("roll-back --from second", "Nothing was rolled back");
    assert_eq!(server.read("/api/v1/live"), json!({"detector": "first", "previous": "starter-hardened"}));

    // As version 0.1.0 took it: with no body and no target.
    assert_eq!(server.upload("/api/v1/live/rollback", "").status(), 200);
    assert_eq!(server.read("/api/v1/live")["detector"], "starter-hardened");
}

#[test]
fn broken_live_detectors_neither_stop_the_server_nor_block_the_way_back() {
    let sandbox = with_promoted(&["first", "second"]);
    // One has lost its encoder's folder, and the other its card too.
    fs::remove_dir_all(sandbox.path("encoder")).unwrap();
    sandbox.write("data/detectors/first/weights.safetensors", "damaged");
    sandbox.write("data/detectors/second/card.json", "damaged");

    let server = sandbox.clone().serve().signed_in();
    let answering = || server.post("/api/v1/check", json!({"text": WIRE_REPORT}))["detector"].clone();
    let live = server.read("/api/v1/live");
    assert_eq!([&live["detector"], &live["fault"]["stand_in"]], ["second", "starter-hardened"]);
    assert!(live["fault"]["cause"].as_str().unwrap().contains("second"), "{live}");
    assert_eq!(answering(), "starter-hardened");

    let live = server.post("/api/v1/live/rollback?from=second&to=first", json!(null));
    assert_eq!([&live["detector"], &live["fault"]["stand_in"]], ["first", "starter-hardened"]);
    let live = sandbox.json("roll-back --to starter-hardened");
    assert_eq!(live, json!({"detector": "starter-hardened", "previous": null}));
    assert_eq!((server.read("/api/v1/live"), answering()), (live, json!("starter-hardened")));
}

#[test]
fn a_working_detector_is_not_rolled_back_to_a_broken_one() {
    let sandbox = with_promoted(&["first", "second"]);
    sandbox.write("data/detectors/first/weights.safetensors", "damaged");
    sandbox.check_fails("roll-back", "first");
    assert_eq!(sandbox.serve().signed_in().read("/api/v1/live")["detector"], "second");
}
