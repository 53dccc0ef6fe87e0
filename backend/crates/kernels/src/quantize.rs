//! Rounds a layer's weights to bytes, so that its outputs move as little as they can.
//!
//! A few of an encoder's channels are far larger than the rest, and would use up the range. Three steps deal with it:
//! 1. Each input is centred, and scaled down while its weights are scaled up (SmoothQuant, Xiao et al. 2023).
//! 2. Inputs and weights are both rotated, which spreads what still stands out (QuaRot, Ashkboos et al. 2024).
//! 3. Each weight's rounding error is made up for by the weights of inputs that move with it (GPTQ, Frantar et al. 2023).

use std::{array, thread};

use ndarray::{
    Array1, Array2, ArrayView2, ArrayViewMut2, Axis, Zip, concatenate, linalg::general_mat_mul, s,
};

use crate::{
    InstructionSet,
    float::{Activations, Layer, Linear},
    rows::{ROTATION, TINY},
    simd::{AVX2_STEPS, PANEL},
    weights::{MAX_BYTE, MAX_PAIR, MAX_WEIGHT_NORM, ZERO_POINT, inputs_of_a_run},
};

/// Errors are made up for only among this many inputs. More would take longer, and gain nothing.
const RELATED_INPUTS: usize = 768;
/// The share of the mean variance that is added to each input's, since the sample is small.
const DAMPING: f32 = 0.5;
/// No spread counts as less than this share of the median, since it may be larger on other texts.
const LEAST_SPREAD: f32 = 0.5;
const LEAST_NORM: f32 = 0.05;
/// The inputs that AVX2's limits tie together.
const RUN: usize = 4 * AVX2_STEPS;

/// `input` holds the layer's input on sample texts, and `sample` what the layer made of it.
pub fn quantize(layer: &Layer, input: &Array2<f32>, sample: &Activations, set: InstructionSet) -> Vec<i32> {
    let parts = [&layer.query, &layer.key, &layer.value];
    let projections = Linear {
        weight: concatenate(Axis(1), &parts.map(|part| part.weight.view())).expect("the widths are the same"),
        bias: parts.iter().flat_map(|part| &part.bias).copied().collect(),
    };
    let linears = [
        (&projections, input),
        (&layer.attention_output, &sample.context),
        (&layer.intermediate, &sample.attended),
        (&layer.output, &sample.expanded),
    ];
    let mut words = thread::scope(|scope| {
        let threads = linears.map(|(linear, sample)| scope.spawn(move || words_of(linear, sample, set)));
        threads.map(|thread| thread.join().expect("rounding cannot fail")).concat()
    });
    for norm in [&layer.attention_norm, &layer.output_norm] {
        words.extend(bits(&norm.scale).chain(bits(&norm.shift)));
    }
    words
}

fn bits(values: &Array1<f32>) -> impl Iterator<Item = i32> {
    values.iter().map(|value| value.to_bits().cast_signed())
}

fn words_of(linear: &Linear, sample: &Array2<f32>, set: InstructionSet) -> Vec<i32> {
    let mean = sample.mean_axis(Axis(0)).expect("the sample has tokens");
    let centred = sample - &mean;
    let input_scale = smoothing(&linear.weight, &centred);
    let mut weight =
        linear.weight.as_standard_layout().into_owned() / input_scale.view().insert_axis(Axis(1));
    let mut inputs = (centred * &input_scale).t().as_standard_layout().into_owned();
    rotate(&mut weight);
    rotate(&mut inputs);

    let scales = steps_of(&weight, set);
    weight /= &scales;
    let related = inputs.axis_chunks_iter(Axis(0), RELATED_INPUTS);
    for (weight, inputs) in weight.axis_chunks_iter_mut(Axis(0), RELATED_INPUTS).zip(related) {
        let mut errors = weight.to_owned();
        round(weight, errors.view_mut(), feedback(inputs).view(), set);
    }
    // Rotating both sides has multiplied their product by the size of the rotation.
    let (input_shift, output_scale) = (-&mean * &input_scale, scales / ROTATION as f32);
    let bias = &linear.bias + &mean.dot(&linear.weight);
    let mut words = [&input_scale, &input_shift, &output_scale, &bias].into_iter().flat_map(bits).collect();
    write_panels(weight.mapv(|value| value as i8).view(), set, &mut words);
    words
}

/// What to multiply each input by. The signs are as good as random, so that no pattern survives the rotation.
fn smoothing(weight: &Array2<f32>, centred: &Array2<f32>) -> Array1<f32> {
    let sizes = |values: &Array2<f32>, axis, least: f32| {
        let sizes = values.pow2().sum_axis(axis).sqrt();
        let median = *sizes.to_vec().select_nth_unstable_by(sizes.len() / 2, f32::total_cmp).1;
        sizes.mapv(|size| size.hypot(least * median + 1e-6))
    };
    let mut scales = (sizes(weight, Axis(1), LEAST_NORM) / sizes(centred, Axis(0), LEAST_SPREAD)).sqrt();
    let mut state = 0x9E37_79B9_u32;
    for scale in &mut scales {
        state = state.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
        *scale *= if state >> 31 == 0 { 1.0 } else { -1.0 };
    }
    scales
}

/// The Walsh–Hadamard transform of each group of rows.
fn rotate(values: &mut Array2<f32>) {
    for distance in (0..ROTATION.ilog2()).map(|round| 1 << round) {
        for group in values.axis_chunks_iter_mut(Axis(0), 2 * distance) {
            let (first, second) = group.split_at(Axis(0), distance);
            Zip::from(first).and(second).for_each(|a, b| (*a, *b) = (*a + *b, *a - *b));
        }
    }
}

/// For each output, the smallest step at which its weights keep to their limits.
fn steps_of(weight: &Array2<f32>, set: InstructionSet) -> Array1<f32> {
    let mut steps = weight.fold_axis(Axis(0), TINY, |peak, weight| peak.max(weight.abs())) / MAX_BYTE;
    for run in weight.axis_chunks_iter(Axis(0), RUN).filter(|_| set == InstructionSet::Avx2) {
        let mut squares = Array2::<f32>::zeros((2, weight.ncols()));
        for (at, pair) in run.axis_chunks_iter(Axis(0), 2).enumerate() {
            let each = Zip::from(&mut steps).and(squares.row_mut(at % 2)).and(pair.row(0)).and(pair.row(1));
            each.for_each(|step, square, first, second| {
                *step = step.max((first + second).abs() / MAX_PAIR);
                *square += first * first + second * second;
            });
        }
        for squares in squares.rows() {
            steps.zip_mut_with(&squares, |step, square| {
                *step = step.max(square.sqrt() / (MAX_WEIGHT_NORM - 2.0))
            });
        }
    }
    steps
}

/// Row `i` says how much of each earlier weight's error weight `i` takes on. `inputs` has a row for each.
///
/// It is the transpose of U in covariance = U D Uᵀ, where U is upper triangular with ones on its diagonal.
fn feedback(inputs: ArrayView2<f32>) -> Array2<f32> {
    let mut factor = inputs.dot(&inputs.t());
    let damping = DAMPING * factor.diag().mean().unwrap_or_default() + TINY;
    factor.diag_mut().mapv_inplace(|variance| variance + damping);
    // Cholesky's method, from the last row up. Only what lies on and below the diagonal means anything.
    for start in (0..factor.nrows()).step_by(RUN).rev() {
        let (mut run, done) = factor.slice_mut(s![start.., ..start + RUN]).split_at(Axis(0), RUN);
        general_mat_mul(-1.0, &done.slice(s![.., start..]).t(), &done, 1.0, &mut run);
        for last in (0..RUN).rev() {
            let (mut earlier, mut later) = run.slice_mut(s![.., ..=start + last]).split_at(Axis(0), last);
            let mut own = later.row_mut(0);
            own /= own[start + last].max(damping / 2.0).sqrt();
            for (at, mut row) in earlier.rows_mut().into_iter().enumerate() {
                row.scaled_add(-own[start + at], &own);
            }
        }
    }
    &factor / &factor.diag().insert_axis(Axis(1))
}

/// Rounds weights that are measured in steps, one input after another. `errors` starts as a copy of them.
fn round(
    mut weight: ArrayViewMut2<f32>,
    mut errors: ArrayViewMut2<f32>,
    feedback: ArrayView2<f32>,
    set: InstructionSet,
) {
    if weight.nrows() > RUN {
        // By halves, so that most errors are passed on in a few large products.
        let half = (weight.nrows() / 2).next_multiple_of(RUN);
        let ((first, mut second), (mut earlier, later)) =
            (weight.split_at(Axis(0), half), errors.split_at(Axis(0), half));
        round(first, earlier.view_mut(), feedback.slice(s![..half, ..half]), set);
        general_mat_mul(1.0, &feedback.slice(s![half.., ..half]), &earlier, 1.0, &mut second);
        return round(second, later, feedback.slice(s![half.., half..]), set);
    }
    let mut limits = vec![Avx2Limits::default(); weight.ncols()];
    for (input, mut row) in weight.rows_mut().into_iter().enumerate() {
        for earlier in 0..input {
            row.scaled_add(feedback[[input, earlier]], &errors.row(earlier));
        }
        row.mapv_inplace(|value| nearest(value.clamp(-MAX_BYTE, MAX_BYTE)));
        if set == InstructionSet::Avx2 {
            row.iter_mut().zip(&mut limits).for_each(|(value, limits)| *value = limits.admit(input, *value));
        }
        errors.row_mut(input).scaled_add(-1.0, &row);
    }
}

/// Unlike `round`, this needs no call on processors in general.
fn nearest(value: f32) -> f32 {
    const ROUNDER: f32 = 12_582_912.0;
    value + ROUNDER - ROUNDER
}

/// What one output's weights have used up of a run's limits.
#[derive(Clone, Default)]
struct Avx2Limits {
    previous: f32,
    squares: [f32; 2],
}

impl Avx2Limits {
    /// The nearest weight that keeps to them.
    fn admit(&mut self, input: usize, mut weight: f32) -> f32 {
        if input % 2 == 1 {
            weight = weight.clamp(-MAX_PAIR - self.previous, MAX_PAIR - self.previous);
        }
        let squares = &mut self.squares[input / 2 % 2];
        let left = MAX_WEIGHT_NORM * MAX_WEIGHT_NORM - *squares;
        if weight * weight > left {
            weight = left.sqrt().floor().copysign(weight);
        }
        (*squares, self.previous) = (*squares + weight * weight, weight);
        weight
    }
}

pub fn write_panels(weight: ArrayView2<i8>, set: InstructionSet, words: &mut Vec<i32>) {
    for panel in weight.axis_chunks_iter(Axis(1), PANEL) {
        for run in panel.axis_chunks_iter(Axis(0), inputs_of_a_run(set, weight.nrows())) {
            words.extend(run.columns().into_iter().map(|column| {
                let mut starts = [0; 2];
                for (input, &weight) in column.iter().enumerate() {
                    starts[input / 2 % 2] -= ZERO_POINT * i32::from(weight);
                }
                match set {
                    // These may wrap around, as the sums then wrap back.
                    InstructionSet::Avx2 => bytemuck::cast(starts.map(|start| start as i16)),
                    InstructionSet::Avx512Vnni => starts[0] + starts[1],
                }
            }));
            for step in run.axis_chunks_iter(Axis(0), 4) {
                let word =
                    |output| bytemuck::cast::<[i8; 4], i32>(array::from_fn(|input| step[[input, output]]));
                words.extend((0..PANEL).map(word));
            }
        }
    }
}
