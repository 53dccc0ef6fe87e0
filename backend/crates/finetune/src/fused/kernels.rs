//! Loops over rows of floats, written without branches or calls so that the compiler vectorises them.

use std::f32::consts::{FRAC_1_SQRT_2, LOG2_E};

/// Sums are kept in this many parts, whatever the processor, so that results do not depend on it.
const LANES: usize = 16;
const NORMAL_DENSITY_AT_ZERO: f32 = 0.398_942_3;

/// A function of each row of a tensor.
#[derive(Clone, Copy, Debug)]
pub enum RowFunction {
    Gelu,
    Softmax,
    /// A layer norm without its scale and shift.
    Standardise {
        epsilon: f32,
    },
}

impl RowFunction {
    /// Replaces `values` with the outputs, and gives the slopes that [`Self::pass_back`] needs beside them.
    pub fn forward(self, values: &mut [f32], width: usize) -> Vec<f32> {
        let rows = values.len() / width;
        match self {
            Self::Gelu => {
                let mut slopes = vec![0.0; values.len()];
                vectorised(
                    #[inline(always)]
                    || {
                        for (value, slope) in values.iter_mut().zip(&mut slopes) {
                            (*value, *slope) = gelu_with_slope(*value);
                        }
                    },
                );
                slopes
            }
            Self::Softmax => {
                vectorised(
                    #[inline(always)]
                    || {
                        for row in values.chunks_exact_mut(width) {
                            softmax(row);
                        }
                    },
                );
                Vec::new()
            }
            Self::Standardise { epsilon } => {
                let mut slopes = vec![0.0; rows];
                vectorised(
                    #[inline(always)]
                    || {
                        for (row, slope) in values.chunks_exact_mut(width).zip(&mut slopes) {
                            *slope = standardise(row, epsilon);
                        }
                    },
                );
                slopes
            }
        }
    }

    /// Turns the gradients of the outputs into those of the inputs.
    pub fn pass_back(self, gradients: &mut [f32], outputs: &[f32], slopes: &[f32], width: usize) {
        let rows = gradients.chunks_exact_mut(width).zip(outputs.chunks_exact(width)).enumerate();
        vectorised(
            #[inline(always)]
            || {
                for (index, (gradients, outputs)) in rows {
                    match self {
                        Self::Gelu => update(gradients, &slopes[index * width..], |g, slope| g * slope),
                        Self::Softmax => {
                            let expected = sum_of(gradients, outputs, |g, y| g * y);
                            update(gradients, outputs, |g, y| y * (g - expected));
                        }
                        Self::Standardise { .. } => {
                            let mean = sum_of(gradients, outputs, |g, _| g) / width as f32;
                            let along = sum_of(gradients, outputs, |g, y| g * y) / width as f32;
                            let slope = slopes[index];
                            update(gradients, outputs, |g, y| slope * (g - mean - y * along));
                        }
                    }
                }
            },
        );
    }
}

/// Runs `work` with the widest vector instructions that the processor has. It must be inlined whole.
pub fn vectorised(work: impl FnOnce()) {
    #[cfg(target_arch = "x86_64")]
    if let Some(avx512) = pulp::x86::V4::try_new() {
        return avx512.vectorize(work);
    } else if let Some(avx2) = pulp::x86::V3::try_new() {
        return avx2.vectorize(work);
    }
    work();
}

#[inline(always)]
fn update(values: &mut [f32], others: &[f32], new: impl Fn(f32, f32) -> f32) {
    for (value, &other) in values.iter_mut().zip(others) {
        *value = new(*value, other);
    }
}

#[inline(always)]
fn sum_of(left: &[f32], right: &[f32], term: impl Fn(f32, f32) -> f32) -> f32 {
    let ((left, left_rest), (right, right_rest)) = (left.as_chunks::<LANES>(), right.as_chunks::<LANES>());
    let mut sums = [0.0; LANES];
    for (left, right) in left.iter().zip(right) {
        for lane in 0..LANES {
            sums[lane] += term(left[lane], right[lane]);
        }
    }
    let rest = left_rest.iter().zip(right_rest).map(|(&left, &right)| term(left, right));
    sums.into_iter().chain(rest).sum()
}

#[inline(always)]
fn softmax(row: &mut [f32]) {
    let larger = |a: f32, b: f32| if a > b { a } else { b };
    let (chunks, rest) = row.as_chunks::<LANES>();
    let mut peaks = [f32::MIN; LANES];
    for chunk in chunks {
        update(&mut peaks, chunk, larger);
    }
    let peak = peaks.iter().chain(rest).copied().fold(f32::MIN, larger);
    for value in &mut *row {
        *value = exp_of_negative(*value - peak);
    }
    let scale = sum_of(row, row, |value, _| value).recip();
    for value in row {
        *value *= scale;
    }
}

/// Gives the reciprocal of the row's deviation.
#[inline(always)]
fn standardise(row: &mut [f32], epsilon: f32) -> f32 {
    let mean = sum_of(row, row, |value, _| value) / row.len() as f32;
    let variance = sum_of(row, row, |value, _| (value - mean) * (value - mean)) / row.len() as f32;
    let scale = (variance + epsilon).sqrt().recip();
    for value in row {
        *value = (*value - mean) * scale;
    }
    scale
}

/// The normal tail is formula 7.1.26 of Abramowitz and Stegun, which errs by under 1.5e-7.
#[inline(always)]
fn gelu_with_slope(x: f32) -> (f32, f32) {
    let (bell, t) = (exp_of_negative(-0.5 * x * x), (1.0 + 0.327_591_1 * FRAC_1_SQRT_2 * x.abs()).recip());
    let series = polynomial(t, [1.061_405_4, -1.453_152, 1.421_413_8, -0.284_496_72, 0.254_829_6, 0.0]);
    let tail = 0.5 * series * bell;
    let below = if x < 0.0 { tail } else { 1.0 - tail };
    (x * below, below + x * bell * NORMAL_DENSITY_AT_ZERO)
}

/// Tiny results become zero, since subnormal numbers would slow the matrix products that follow.
#[inline(always)]
fn exp_of_negative(x: f32) -> f32 {
    // Adding this rounds to a whole number, which is then in the lowest bits.
    const ROUNDER: f32 = 12_582_912.0;
    // The first part of ln 2 has so few bits that its multiples are exact.
    const LN_2_PARTS: [f32; 2] = [355.0 / 512.0, -2.121_944_4e-4];
    let rounded = x * LOG2_E + ROUNDER;
    let power = rounded - ROUNDER;
    let rest = x - power * LN_2_PARTS[0] - power * LN_2_PARTS[1];
    let series = polynomial(rest, [1.0 / 720.0, 1.0 / 120.0, 1.0 / 24.0, 1.0 / 6.0, 0.5, 1.0, 1.0]);
    let two_to_the_power = f32::from_bits(rounded.to_bits().wrapping_add(127) << 23);
    if x < -40.0 { 0.0 } else { series * two_to_the_power }
}

/// The highest power comes first.
#[inline(always)]
fn polynomial<const N: usize>(x: f32, coefficients: [f32; N]) -> f32 {
    let mut sum = coefficients[0];
    for coefficient in &coefficients[1..] {
        sum = sum * x + coefficient;
    }
    sum
}
