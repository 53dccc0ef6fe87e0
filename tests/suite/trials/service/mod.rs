//! A team's server under overload, under a flood, after a year of use, and killed. It needs an idle machine.

mod growth;
mod load;

use std::env;

use wolfcheck_tests::Target::{self, *};

use super::kills;

/// They take about a minute. The target is for `KILLS=300`.
const USUAL_KILLS: usize = 50;

type Part = fn(&mut Table);

const PARTS: [(&str, Part); 4] =
    [("overload", load::overload), ("flood", load::flood), ("growth", growth::tenfold), ("kills", kill)];

#[derive(Default)]
struct Table {
    missed: Vec<String>,
}

impl Table {
    fn row(&mut self, work: &str, value: f64, unit: &str, target: Target) {
        self.missed.extend((!target.is_met_by(value)).then(|| work.to_owned()));
        let decimals = if unit.is_empty() { 0 } else { 2 };
        println!(
            "| {work} | {value:.decimals$}{unit} | {} |",
            target.cell(value, |bound| format!("{bound}{unit}"))
        );
    }
}

fn percentile(percent: usize, values: impl IntoIterator<Item = f64>) -> f64 {
    let mut values: Vec<f64> = values.into_iter().collect();
    values.sort_by(f64::total_cmp);
    values[(values.len() * percent).div_ceil(100) - 1]
}

fn kill(table: &mut Table) {
    let tally = kills::run(env::var("KILLS").map_or(USUAL_KILLS, |count| count.parse().unwrap()), 0);
    let work =
        format!("{} kills at random points of training, import, promotion and backup: losses", tally.kills);
    table.row(&work, tally.losses.len() as f64, "", AtMost(0.0));
    tally.losses.iter().for_each(|loss| eprintln!("{loss}"));
}

/// `PARTS=overload,flood` runs only those.
#[test]
#[ignore = "a trial of four minutes"]
fn table() {
    let names = PARTS.map(|(name, _)| name);
    let wanted = env::var("PARTS").unwrap_or_else(|_| names.join(","));
    assert!(wanted.split(',').all(|part| names.contains(&part)), "The parts are {}", names.join(", "));
    println!("\n\n| Work | Measured | Target |\n|---|---|---|");
    let mut table = Table::default();
    for (_, part) in PARTS.into_iter().filter(|(name, _)| wanted.contains(name)) {
        part(&mut table);
    }
    assert!(table.missed.is_empty(), "Missed: {:?}", table.missed);
}
