//! Prints figures as the rows of a Markdown table, each as soon as it is known.

use serde_json::Value;
pub use wolfcheck_tests::Target;

pub struct Figure {
    pub value: f64,
    pub interval: Option<[f64; 2]>,
}

impl Figure {
    /// The mean over reports of `wolfcheck evaluate`, and the mean of their intervals.
    fn of<'a>(name: &str, reports: impl ExactSizeIterator<Item = &'a Value> + Clone) -> Option<Self> {
        let mean = |pointer: String| {
            reports
                .clone()
                .map(|report| Some(report.pointer(&pointer)?.as_f64()? / reports.len() as f64))
                .sum::<Option<f64>>()
        };
        let [low, high] = [0, 1].map(|end| mean(format!("/{name}_interval/{end}")));
        Some(Self { value: mean(format!("/{name}"))?, interval: low.zip(high).map(Into::into) })
    }

    fn cell(figure: Option<&Self>) -> String {
        match figure {
            Some(Self { value, interval: Some([low, high]) }) => {
                format!("{value:.3} ({low:.3} to {high:.3})")
            }
            Some(Self { value, .. }) => format!("{value:.3}"),
            None => String::new(),
        }
    }
}

pub struct Table {
    missed: usize,
}

impl Table {
    pub fn start() -> Self {
        println!(
            "| Test | Figure | Measured (95% interval) | Bag of words | Target |\n|---|---|---|---|---|"
        );
        Self { missed: 0 }
    }

    pub fn score(&mut self, test: &str, name: &str, reports: &[Value], target: Target) {
        let by_words = Figure::of(name, reports.iter().map(|report| &report["bag_of_words"]));
        let shown = name.replace("auc", "AUC").replace("macro_f1", "macro-F1").replace('_', " ");
        self.row(test, &shown, Figure::of(name, reports.iter()), by_words, target);
    }

    pub fn row(
        &mut self,
        test: &str,
        name: &str,
        figure: Option<Figure>,
        by_words: Option<Figure>,
        target: Target,
    ) {
        let value = figure.as_ref().map_or(f64::NAN, |figure| figure.value);
        self.missed += usize::from(!target.is_met_by(value));
        let target = target.cell(value, |bound| format!("{bound:.2}"));
        let [measured, by_words] = [figure, by_words].map(|figure| Figure::cell(figure.as_ref()));
        println!("| {test} | {name} | {measured} | {by_words} | {target} |");
    }

    pub fn is_all_met(&self) -> bool {
        self.missed == 0
    }
}
