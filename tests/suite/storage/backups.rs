//! A backup holds all that cannot be downloaded, and is restored wholly or not at all.

use std::{
    fs,
    io::Write,
    path::Path,
    process::{Command, Stdio},
};

use serde_json::{Value, json};
use wolfcheck_tests::{Sandbox, eventually};

use super::{noise, put, sandbox_with_a_detector, with_zeros_in};
use crate::{jobs::upload, training::THEMES};

fn names_in(folder: &Path) -> Vec<String> {
    let names = fs::read_dir(folder).into_iter().flatten().map(|entry| entry.unwrap().file_name());
    let mut names: Vec<String> = names.map(|name| name.into_string().unwrap()).collect();
    names.sort();
    names
}

/// A backup of an account, a dataset, a detector and a library, with its list of contents.
fn team_backup() -> (Vec<u8>, Value) {
    let sandbox = sandbox_with_a_detector(Sandbox::default());
    put(&sandbox, "data/library/words/glove.txt", noise(10_000));
    let server = Sandbox::default().with("WOLFCHECK_DATA_DIR", sandbox.path("data").to_str().unwrap());
    upload(&server.with("WOLFCHECK_NO_WORKER", "true").serve().signed_in(), 0..400);
    let contents = sandbox.json("backup team.tar");
    (fs::read(sandbox.path("team.tar")).unwrap(), contents)
}

#[test]
fn a_live_detector_on_a_local_encoder_answers_alike_where_that_folder_is_absent() {
    let old = sandbox_with_a_detector(Sandbox::default());
    old.json("train --method vanilla --train train.csv --encoder encoder --name second --seed 2");
    put(&old, "elsewhere.txt", "a lexicon");
    put(&old, "data/library/pictures/one.png", "a picture");
    std::os::unix::fs::symlink(old.path("elsewhere.txt"), old.path("data/library/lexicon.txt")).unwrap();
    let in_old = Sandbox::default().with("WOLFCHECK_DATA_DIR", old.path("data").to_str().unwrap());
    let server = in_old.with("WOLFCHECK_NO_WORKER", "true").serve().signed_in();
    server.post("/api/v1/live", json!({"detector": "mine", "override_reason": "A test."}));
    let request = json!({"text": THEMES[0]});
    let expected = server.post("/api/v1/check", request.clone());

    let new = Sandbox::default().with("WOLFCHECK_NO_WORKER", "true");
    let contents = old.json(&format!("backup {}", new.path("team.tar").display()));
    assert_eq!(contents["warnings"], json!([]));
    let backup = fs::read(new.path("team.tar")).unwrap();
    let weights = fs::read(old.path("encoder/model.safetensors")).unwrap();
    assert_eq!(backup.windows(256).filter(|bytes| *bytes == &weights[..256]).count(), 1, "It is stored once");
    drop((server, old));

    new.json("restore team.tar");
    assert_eq!(fs::read(new.path("data/library/lexicon.txt")).unwrap(), b"a lexicon");
    assert_eq!(fs::read(new.path("data/library/pictures/one.png")).unwrap(), b"a picture");
    // An empty cache has no graph that could stand in for the encoder.
    new.write("test.csv", crate::training::dataset(&["fake", "real"], 40..50));
    new.json("evaluate --detector second --data test.csv --cache-dir empty");
    let server = new.serve().signed_in();
    assert_eq!(server.post("/api/v1/check", request), expected);
    let log = server.read("/api/v1/audit-log")["entries"].to_string();
    assert!(log.contains("promoted") && log.contains("restored_backup"), "{log}");
}

#[test]
fn a_backup_names_what_is_lost_already_and_holds_the_rest() {
    let (old, new) = (sandbox_with_a_detector(Sandbox::default()), Sandbox::default());
    put(&old, "data/detectors/broken/card.json", "{");
    fs::remove_dir_all(old.path("encoder")).unwrap();
    let warnings = old.json(&format!("backup {}", new.path("team.tar").display()))["warnings"].to_string();
    assert!(
        warnings.contains("leaves out detectors/broken") && warnings.contains("encoder of detectors/mine")
    );
    let restored = new.json("restore team.tar");
    assert_eq!(restored["detectors"], json!(["mine"]));
    assert!(restored["warnings"][1].as_str().unwrap().contains("encoder of detectors/mine"));
}

#[test]
fn damage_to_any_file_is_found_before_anything_is_restored() {
    let ((backup, contents), new) = (team_backup(), Sandbox::default());
    let files = contents["sha256"].as_object().unwrap();
    assert_eq!(files.len(), 9, "{files:?}");
    for name in files.keys() {
        new.write("damaged.tar", with_zeros_in(&backup, name));
        new.check_fails("restore damaged.tar", &format!("damaged in {name}"));
        assert!(!new.path("data").exists(), "{name}");
    }
    let cut = [0, 700, backup.len() / 2].map(|length| backup[..length].to_vec());
    for damaged in cut.into_iter().chain([noise(5_000)]) {
        new.write("damaged.tar", damaged);
        new.check_fails("restore damaged.tar", "not a whole Wolfcheck backup");
    }
    new.write("damaged.tar", b"\x1F\x8B\x08");
    new.check_fails("restore damaged.tar", "It is compressed");
    new.write("damaged.tar", with_zeros_in(&backup, "contents.json"));
    new.check_fails("restore damaged.tar", "list of contents is damaged");
    assert_eq!(names_in(&new.path("")), ["damaged.tar"]);
}

#[test]
fn a_restore_that_fails_late_takes_back_its_own_files_and_no_others() {
    let (backup, _) = team_backup();
    let new = Sandbox::default();
    new.write("team.tar", backup);
    put(&new, "data/library/words/glove.txt", "the user's own");
    new.check_fails("restore team.tar", "glove.txt differs from the backup's");
    assert_eq!(fs::read(new.path("data/library/words/glove.txt")).unwrap(), b"the user's own");

    // The library is written last, and a file stands where its folder must go.
    fs::remove_dir_all(new.path("data/library/words")).unwrap();
    new.write("data/library/words", "in the way");
    new.check_fails("restore team.tar", "Could not write");
    assert_eq!(fs::read(new.path("data/library/words")).unwrap(), b"in the way");
    for folder in ["data/files", "data/detectors", "data/.restoring"] {
        assert_eq!(names_in(&new.path(folder)), [""; 0], "{folder}");
    }

    fs::remove_file(new.path("data/library/words")).unwrap();
    assert_eq!(new.json("restore team.tar")["detectors"], json!(["mine"]));
}

#[test]
fn what_a_killed_restore_unpacked_is_removed_by_the_next_command() {
    let ((backup, _), new) = (team_backup(), Sandbox::default());
    let mut restore = new.command("restore /dev/stdin").stdin(Stdio::piped()).spawn().unwrap();
    restore.stdin.as_mut().unwrap().write_all(&backup[..backup.len() / 2]).unwrap();
    eventually("the first file", || new.path("data/.restoring/backup/rows.jsonl").exists());
    new.json("detectors");
    assert!(new.path("data/.restoring").exists(), "A running restore is left alone");
    restore.kill().unwrap();
    restore.wait().unwrap();
    new.json("detectors");
    assert_eq!(names_in(&new.path("data")), [""; 0]);
}

#[test]
fn a_killed_backup_leaves_nothing_behind() {
    let sandbox = Sandbox::default();
    // Reading the card from a pipe holds the backup up, after it has begun to write.
    fs::create_dir_all(sandbox.path("data/detectors/slow")).unwrap();
    let card = sandbox.path("data/detectors/slow/card.json");
    assert!(Command::new("mkfifo").arg(&card).status().unwrap().success());
    let mut backup = sandbox.command("backup team.tar").spawn().unwrap();
    let _held = fs::File::options().write(true).open(card).unwrap();
    backup.kill().unwrap();
    assert!(!backup.wait().unwrap().success());
    assert_eq!(names_in(&sandbox.path("")), ["data"]);
}
