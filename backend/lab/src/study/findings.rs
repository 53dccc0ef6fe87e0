//! From every answer of a study to its cells, distributions and tested differences.

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use wolfcheck_shared::study::{Defence, Study, StudyAttack, TestSet, variant};

use super::{
    Density, Estimate, Figures, Items,
    density::density,
    figures::{Resamples, Series},
    paired::{holm, sign_flip_p_value},
};
use crate::metrics::Prediction;

/// What a subject said of one test row.
#[derive(Clone, Serialize, Deserialize)]
pub struct Answer {
    /// Its place among the test rows.
    pub row: usize,
    /// As the subject saw it.
    pub text: String,
    pub prediction: Prediction,
    pub spending: Option<Spending>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Spending {
    pub queries: usize,
    pub is_budget_spent: bool,
}

/// One subject, with one defence, on one test set.
#[derive(Clone, Serialize)]
pub struct Scored {
    pub subject: String,
    pub defence: Option<Defence>,
    pub test_set: TestSet,
    /// The subject's own, which the classes are places in.
    pub labels: Vec<String>,
    /// To every row, run after run.
    #[serde(skip)]
    pub answers: Vec<Answer>,
}

impl Scored {
    /// Such as "GloVe, Tr′ C".
    pub fn variant(&self) -> String {
        variant(&self.subject, self.defence)
    }
}

#[derive(Serialize)]
pub struct Cell {
    #[serde(flatten)]
    pub scored: Scored,
    /// How often the attack may ask the subject about one text. Absent where there is no one attack.
    pub query_budget: Option<usize>,
    #[serde(flatten)]
    pub figures: Figures,
}

/// The errors of a subject's defences on one test set.
#[derive(Serialize)]
pub struct Spread {
    pub subject: String,
    pub test_set: TestSet,
    /// The least, the three quartiles, and the most.
    pub quartiles: [Estimate; 5],
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Versus {
    /// An attacked set against the clean one.
    Clean,
    /// One attack against another.
    Attack,
    /// A defence against Tr.
    Undefended,
    /// One subject against another, with the same defence.
    Subject,
}

/// The error of one cell, less that of another. Both are places in [`Findings::cells`].
#[derive(Serialize)]
pub struct Difference {
    pub versus: Versus,
    pub cell: usize,
    pub baseline: usize,
    pub error: Estimate,
    pub p_value: f64,
    /// Among the differences with the same `versus`.
    pub p_value_holm: f64,
}

#[derive(Serialize)]
pub struct Findings {
    pub study: Study,
    pub train_rows: usize,
    #[serde(skip)]
    pub test: Items,
    pub warnings: Vec<String>,
    pub cells: Vec<Cell>,
    pub differences: Vec<Difference>,
    pub spreads: Vec<Spread>,
    pub densities: Vec<Density>,
}

impl Findings {
    /// In `scored`, the sets of one subject and defence stand together, with the clean one first.
    pub fn new(
        study: Study,
        train_rows: usize,
        test: Items,
        scored: Vec<Scored>,
        warnings: Vec<String>,
    ) -> Self {
        let resamples = Resamples::new(&test);
        let variants = scored.chunk_by(|a, b| (&a.subject, a.defence) == (&b.subject, b.defence));
        let cells = variants.flat_map(|sets| cells(&study, &resamples, sets)).collect_vec();
        let errors = cells.iter().map(|cell| resamples.error(&cell.scored.answers)).collect_vec();
        let (mut spreads, mut densities) = (Vec::new(), Vec::new());
        for (subject, test_set) in scored.iter().map(|set| (set.subject.clone(), set.test_set)).unique() {
            let places = cells
                .iter()
                .positions(|cell| cell.scored.subject == subject && cell.scored.test_set == test_set)
                .collect_vec();
            let answers = places.iter().flat_map(|&place| cells[place].scored.answers.clone()).collect_vec();
            let points = density(&resamples, &answers, cells[places[0]].scored.labels.len());
            let quartiles = quartiles(&places.iter().map(|&place| &errors[place]).collect_vec());
            spreads.extend(quartiles.map(|quartiles| Spread {
                subject: subject.clone(),
                test_set,
                quartiles,
            }));
            densities.push(Density { subject, test_set, points });
        }
        let kinds = [Versus::Clean, Versus::Attack, Versus::Undefended, Versus::Subject];
        let differences =
            kinds.into_iter().flat_map(|versus| differences(versus, &cells, &errors, &test)).collect();
        Self { study, train_rows, test, warnings, cells, differences, spreads, densities }
    }

    /// The cells of each subject and defence. All have the same test sets, in the same order.
    pub fn variants(&self) -> Vec<&[Cell]> {
        self.cells
            .chunk_by(|a, b| (&a.scored.subject, a.scored.defence) == (&b.scored.subject, b.scored.defence))
            .collect()
    }
}

fn cells(study: &Study, resamples: &Resamples, sets: &[Scored]) -> Vec<Cell> {
    let clean = &sets[0];
    let blind =
        sets.iter().filter(|set| set.test_set != TestSet::Attacked(StudyAttack::Search)).collect_vec();
    let answers = blind.iter().flat_map(|set| set.answers.clone()).collect();
    let mixed = (blind.len() > 1).then(|| Scored { test_set: TestSet::Mixed, answers, ..clean.clone() });
    let side = clean.labels.iter().map(|label| study.binary.contains(label)).collect_vec();
    let has_sub_task = side.len() > 2 && !side.iter().all_equal();
    let cell = |scored: Scored| Cell {
        query_budget: match scored.test_set {
            TestSet::Attacked(StudyAttack::Search) => Some(study.search_budget),
            TestSet::Attacked(_) => Some(0),
            TestSet::Clean | TestSet::Mixed => None,
        },
        figures: Figures::of(
            resamples,
            &scored.answers,
            (scored.test_set != TestSet::Clean).then_some(&clean.answers),
            has_sub_task.then_some(&side),
        ),
        scored,
    };
    sets.iter().cloned().chain(mixed).map(cell).collect()
}

/// With linear interpolation, as NumPy's default has it.
fn quartiles(errors: &[&Series]) -> Option<[Estimate; 5]> {
    let quantile = |quarter: usize| {
        let place = (errors.len() - 1) as f64 * quarter as f64 / 4.0;
        let of_resample = |resample: usize| {
            let sorted =
                errors.iter().map(|series| series.0[resample]).sorted_by(f64::total_cmp).collect_vec();
            sorted[place as usize] * (1.0 - place.fract()) + sorted[place.ceil() as usize] * place.fract()
        };
        Series((0..errors[0].0.len()).map(of_resample).collect()).estimate()
    };
    (0..5).filter_map(quantile).collect_array()
}

impl Versus {
    /// `is_later` says that `cell` comes after `baseline`, so that equals are compared once.
    fn compares(self, cell: &Scored, baseline: &Scored, is_later: bool) -> bool {
        let same = (
            cell.subject == baseline.subject,
            cell.defence == baseline.defence,
            cell.test_set == baseline.test_set,
        );
        let is_attacked = |set: &Scored| matches!(set.test_set, TestSet::Attacked(_));
        let defence = |set: &Scored| set.defence.unwrap_or(Defence::Tr);
        match self {
            Self::Clean => {
                same == (true, true, false) && is_attacked(cell) && baseline.test_set == TestSet::Clean
            }
            Self::Attack => {
                same == (true, true, false) && is_attacked(cell) && is_attacked(baseline) && is_later
            }
            Self::Undefended => same == (true, false, true) && baseline.defence == Some(Defence::Tr),
            // Errors on two labels and on four say nothing of each other.
            Self::Subject => {
                !same.0
                    && same.2
                    && defence(cell) == defence(baseline)
                    && cell.labels.len() == baseline.labels.len()
                    && is_later
            }
        }
    }
}

fn differences(versus: Versus, cells: &[Cell], errors: &[Series], test: &Items) -> Vec<Difference> {
    let difference = |(cell, baseline): (usize, usize)| {
        let mut by_group = vec![0; test.group_count()];
        for (place, sign) in [(cell, 1), (baseline, -1)] {
            let wrong = cells[place].scored.answers.iter().filter(|answer| !answer.prediction.is_right());
            wrong.for_each(|answer| by_group[test.rows[answer.row].group] += sign);
        }
        let (error, p_value) =
            (errors[cell].with(&errors[baseline], |a, b| a - b).estimate()?, sign_flip_p_value(&by_group));
        Some(Difference { versus, cell, baseline, error, p_value, p_value_holm: p_value })
    };
    let pairs = (0..cells.len()).cartesian_product(0..cells.len());
    let pairs = pairs.filter(|&(cell, baseline)| {
        versus.compares(&cells[cell].scored, &cells[baseline].scored, cell > baseline)
    });
    let found = pairs.filter_map(difference).collect_vec();
    let adjusted = holm(&found.iter().map(|difference| difference.p_value).collect_vec());
    found
        .into_iter()
        .zip(adjusted)
        .map(|(difference, p_value_holm)| Difference { p_value_holm, ..difference })
        .collect()
}
