//! Times work, and prints figures as the rows of a Markdown table.

use std::time::Instant;

pub use wolfcheck_tests::Target;

pub struct Table {
    missed: usize,
}

impl Table {
    pub fn start() -> Self {
        println!("| Work | Measured | Target |\n|---|---|---|");
        Self { missed: 0 }
    }

    pub fn row(&mut self, work: &str, value: f64, unit: &str, target: Target) {
        self.missed += usize::from(!target.is_met_by(value));
        let target = target.cell(value, |bound| format!("{bound}{unit}"));
        let decimals = if value < 10.0 { 2 } else { 0 };
        println!("| {work} | {value:.decimals$}{unit} | {target} |");
    }

    pub fn is_all_met(&self) -> bool {
        self.missed == 0
    }
}

pub fn seconds_of<T>(work: impl FnOnce() -> T) -> f64 {
    let start = Instant::now();
    let _outcome = work();
    start.elapsed().as_secs_f64()
}

pub fn percentile(percent: usize, values: impl IntoIterator<Item = f64>) -> f64 {
    let mut values: Vec<f64> = values.into_iter().collect();
    values.sort_by(f64::total_cmp);
    values[(values.len() * percent).div_ceil(100) - 1]
}

pub fn median(values: impl IntoIterator<Item = f64>) -> f64 {
    percentile(50, values)
}
