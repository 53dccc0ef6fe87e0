//! A killed backup leaves a whole one or nothing. A killed restore has ended, or can be run again.

use std::{
    collections::BTreeSet,
    fs::{self, File},
    io::Read,
    path::Path,
};

use wolfcheck_hub::digest::sha256;
use wolfcheck_tests::Sandbox;

use super::{Killer, calmly, requests::team};

/// Each row, and each file with its digest. The list of contents is left out, since it changes with the audit log.
fn contents(backup: &Path) -> BTreeSet<String> {
    let (mut archive, mut contents) = (tar::Archive::new(File::open(backup).unwrap()), BTreeSet::new());
    for entry in archive.entries().unwrap() {
        let (mut entry, mut bytes) = (entry.unwrap(), Vec::new());
        entry.read_to_end(&mut bytes).unwrap();
        match entry.path().unwrap().to_str().unwrap() {
            "contents.json" => {}
            "rows.jsonl" => contents.extend(String::from_utf8(bytes).unwrap().lines().map(str::to_owned)),
            path => contents.extend([format!("{path} {}", sha256(bytes))]),
        }
    }
    contents
}

fn contents_of_store(sandbox: &Sandbox) -> BTreeSet<String> {
    sandbox.json("backup now.tar");
    let contents = contents(&sandbox.path("now.tar"));
    fs::remove_file(sandbox.path("now.tar")).unwrap();
    contents
}

pub fn backups(killer: &mut Killer) {
    let sandbox = team().sandbox.clone();
    let (expected, backup) = (contents_of_store(&sandbox), sandbox.path("out/team.tar"));
    fs::create_dir(sandbox.path("out")).unwrap();
    let command = || sandbox.command("backup out/team.tar");
    let calm = calmly(command());
    let size = backup.metadata().unwrap().len();
    fs::remove_file(&backup).unwrap();
    while !killer.is_done() {
        if !killer.run(command(), calm) || backup.exists() {
            assert_eq!((contents(&backup), backup.metadata().unwrap().len()), (expected.clone(), size));
            fs::remove_file(&backup).unwrap();
        }
        assert_eq!(fs::read_dir(sandbox.path("out")).unwrap().count(), 0, "A draft was left behind");
        assert_eq!(contents_of_store(&sandbox), expected);
    }
}

pub fn restores(killer: &mut Killer) {
    let (old, new) = (team().sandbox.clone(), Sandbox::default());
    old.json(&format!("backup {}", new.path("team.tar").display()));
    let command = || new.command("restore team.tar");
    let calm = calmly(command());
    // The audit log says when the restore was.
    let restored = || {
        let mut contents = contents_of_store(&new);
        contents.retain(|row| !row.contains("restored_backup"));
        fs::remove_dir_all(new.path("data")).unwrap();
        contents
    };
    let expected = restored();
    assert!(expected.iter().any(|entry| entry.starts_with("detectors/two/weights")));
    while !killer.is_done() {
        if killer.run(command(), calm) {
            // It refuses only if the rows were in already.
            let again = command().output().unwrap();
            let said = String::from_utf8_lossy(&again.stderr);
            assert!(again.status.success() || said.contains("in use"), "{said}");
        }
        assert_eq!(restored(), expected);
    }
}
