//! Multinomial logistic regression on standardised features, by L-BFGS.

use std::cell::RefCell;

use anyhow::{Context, Result};
use argmin::{
    core::{CostFunction, Executor, Gradient},
    solver::{linesearch::MoreThuenteLineSearch, quasinewton::LBFGS},
};
use ndarray::{Array1, Array2, ArrayView2, Axis, s};

const MAX_STEPS: u64 = 500;
const REMEMBERED_STEPS: usize = 10;
const GRADIENT_TOLERANCE: f64 = 1e-5;

/// Reads raw features: the standardisation is folded in.
pub struct LinearHead {
    /// A row for each class.
    pub weight: Array2<f32>,
    pub bias: Array1<f32>,
}

/// Each column's mean and standard deviation. A constant column gets a deviation of 1.
pub fn standardisation(features: ArrayView2<f32>) -> Result<(Array1<f64>, Array1<f64>)> {
    let features = features.mapv(f64::from);
    let mean = features.mean_axis(Axis(0)).context("There are no rows to fit")?;
    Ok((mean, features.std_axis(Axis(0), 0.0).mapv(|spread| if spread > 1e-8 { spread } else { 1.0 })))
}

/// Minimises the summed cross-entropy plus `penalty` / 2 times the squared weights.
///
/// Every class has the same total weight, so that a rare one is not ignored.
pub fn fit_linear_head(
    features: ArrayView2<f32>,
    classes: &[usize],
    class_count: usize,
    penalty: f64,
) -> Result<LinearHead> {
    let (mean, spread) = standardisation(features)?;
    let features = features.mapv(f64::from);
    let mut sizes = vec![0; class_count];
    classes.iter().for_each(|&class| sizes[class] += 1);
    let objective = Objective {
        features: (features - &mean) / &spread,
        classes,
        row_weights: sizes.iter().map(|&size| 1.0 / (size * class_count) as f64).collect(),
        penalty: penalty / classes.len() as f64,
        latest: RefCell::default(),
    };

    let width = mean.len();
    let start = vec![0.0; class_count * (width + 1)];
    // With features that tell nothing, the start is the optimum and there is no direction to search in.
    let best = if objective.gradient(&start)?.iter().all(|slope| slope.abs() < 1e-12) {
        start
    } else {
        let solver = LBFGS::new(MoreThuenteLineSearch::new(), REMEMBERED_STEPS)
            .with_tolerance_grad(GRADIENT_TOLERANCE)?;
        let outcome = Executor::new(objective, solver)
            .configure(|state| state.param(start).max_iters(MAX_STEPS))
            .run()?;
        outcome.state.best_param.context("The fit gave no result")?
    };

    let parameters = Array2::from_shape_vec((class_count, width + 1), best)?;
    let weight = &parameters.slice(s![.., ..width]) / &spread;
    let bias = &parameters.column(width) - &weight.dot(&mean);
    Ok(LinearHead { weight: weight.mapv(|value| value as f32), bias: bias.mapv(|value| value as f32) })
}

struct Objective<'a> {
    features: Array2<f64>,
    classes: &'a [usize],
    /// By class.
    row_weights: Vec<f64>,
    penalty: f64,
    /// The solver asks for the loss and the gradient separately, but one pass gives both.
    latest: RefCell<Evaluation>,
}

#[derive(Clone, Default)]
struct Evaluation {
    parameters: Vec<f64>,
    loss: f64,
    gradient: Vec<f64>,
}

impl Objective<'_> {
    /// `parameters` has a row for each class: its weights, then its bias.
    fn evaluate(&self, parameters: &[f64]) -> Result<Evaluation> {
        if self.latest.borrow().parameters == parameters {
            return Ok(self.latest.borrow().clone());
        }
        let width = self.features.ncols();
        let table = ArrayView2::from_shape((self.row_weights.len(), width + 1), parameters)?;
        let weight = table.slice(s![.., ..width]);
        let mut loss = self.penalty / 2.0 * weight.pow2().sum();
        let mut gradient = Array2::zeros(table.raw_dim());
        gradient.slice_mut(s![.., ..width]).scaled_add(self.penalty, &weight);

        for (row, &class) in self.features.rows().into_iter().zip(self.classes) {
            let logits = weight.dot(&row) + table.column(width);
            let highest = logits.fold(f64::NEG_INFINITY, |highest, &logit| highest.max(logit));
            let log_total = highest + (&logits - highest).exp().sum().ln();
            loss += self.row_weights[class] * (log_total - logits[class]);
            for (other, mut slopes) in gradient.rows_mut().into_iter().enumerate() {
                let error =
                    self.row_weights[class] * ((logits[other] - log_total).exp() - f64::from(other == class));
                slopes.slice_mut(s![..width]).scaled_add(error, &row);
                slopes[width] += error;
            }
        }
        let evaluation =
            Evaluation { parameters: parameters.to_vec(), loss, gradient: gradient.flatten().to_vec() };
        self.latest.replace(evaluation.clone());
        Ok(evaluation)
    }
}

impl CostFunction for Objective<'_> {
    type Param = Vec<f64>;
    type Output = f64;

    fn cost(&self, parameters: &Vec<f64>) -> Result<f64> {
        Ok(self.evaluate(parameters)?.loss)
    }
}

impl Gradient for Objective<'_> {
    type Param = Vec<f64>;
    type Gradient = Vec<f64>;

    fn gradient(&self, parameters: &Vec<f64>) -> Result<Vec<f64>> {
        Ok(self.evaluate(parameters)?.gradient)
    }
}
