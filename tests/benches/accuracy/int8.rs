//! Whether the starters say the same in int8 as in fp32.

use std::fs;

use wolfcheck_tests::Sandbox;

use crate::{
    fidelity::{self, MOST_MOVE},
    table::{Figure, Table, Target::*},
};

pub fn against_fp32(sandbox: &Sandbox, table: &mut Table) {
    // The sandbox links to only some of the data's folders.
    let one_folder = fs::read_link(sandbox.path("politifact")).unwrap();
    for found in fidelity::of_starters(one_folder.parent().unwrap()) {
        for (name, value, target) in [
            ("verdicts that differ from fp32's", found.differing as f64, AtMost(0.0)),
            ("largest move of a probability", found.largest_move, AtMost(MOST_MOVE)),
            ("read again in fp32", found.read_again, Unset),
        ] {
            table.row(&found.name, name, Some(Figure { value, interval: None }), None, target);
        }
    }
}
