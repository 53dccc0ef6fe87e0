//! What happens to one token's values between two products.

use crate::{
    InstructionSet,
    simd::{LANES, Simd},
    weights::{Linear, MAX_BYTE, MAX_INPUT_NORM, Norm, ZERO_POINT},
};

/// The number of inputs that are mixed with each other before they are rounded.
pub const ROTATION: usize = 128;
/// Keeps zeros from being divided by zero.
pub const TINY: f32 = 1e-20;
/// The Euclidean norm of a row of 16-bit integers. The product of two such rows cannot overflow.
pub const SHORT_NORM: f32 = 32_000.0;

#[inline(always)]
pub fn lanes<T>(values: &[T]) -> &[[T; LANES]] {
    values.as_chunks().0
}

#[inline(always)]
pub fn lanes_mut<T>(values: &mut [T]) -> &mut [[T; LANES]] {
    values.as_chunks_mut().0
}

/// Rounds the input of `linear` to bytes, and gives their scale. It overwrites `row`.
#[inline(always)]
pub fn to_bytes<S: Simd>(simd: S, linear: &Linear, row: &mut [f32], bytes: &mut [u8]) -> f32 {
    const VECTORS: usize = ROTATION / LANES;
    let (mut peak, mut square) = (simd.splat(TINY), simd.splat(0.0));
    let scales = lanes(linear.input_scale).as_chunks::<VECTORS>().0;
    let shifts = lanes(linear.input_shift).as_chunks::<VECTORS>().0;
    for ((group, scales), shifts) in
        lanes_mut(row).as_chunks_mut::<VECTORS>().0.iter_mut().zip(scales).zip(shifts)
    {
        let mut values = [peak; VECTORS];
        for at in 0..VECTORS {
            let value = simd.mul_add(simd.load(&group[at]), simd.load(&scales[at]), simd.load(&shifts[at]));
            let value = butterfly::<S, 2>(simd, butterfly::<S, 1>(simd, value));
            values[at] = butterfly::<S, 8>(simd, butterfly::<S, 4>(simd, value));
        }
        // Each round pairs neighbours, and leaves the next round's pairs side by side.
        for _ in 0..VECTORS.ilog2() {
            let before = values;
            for at in 0..VECTORS / 2 {
                values[at] = simd.add(before[2 * at], before[2 * at + 1]);
                values[at + VECTORS / 2] = simd.sub(before[2 * at], before[2 * at + 1]);
            }
        }
        for at in 0..VECTORS / 2 {
            let (first, second) = (values[2 * at], values[2 * at + 1]);
            (group[2 * at], group[2 * at + 1]) = (simd.store(first), simd.store(second));
            peak = simd.max(peak, simd.max(simd.abs(first), simd.abs(second)));
            if S::SET == InstructionSet::Avx2 {
                let squares = simd.mul_add(first, first, simd.mul(second, second));
                let squares = simd.add(squares, simd.swap::<8>(squares));
                let squares = simd.add(squares, simd.swap::<4>(squares));
                square = simd.max(square, simd.add(squares, simd.swap::<1>(squares)));
            }
        }
    }
    // Rounding 16 values can add 2 to their norm.
    let scale = (simd.largest(peak) / MAX_BYTE).max(simd.largest(square).sqrt() / (MAX_INPUT_NORM - 2.0));
    let (inverse, zero) = (simd.splat(scale.recip()), simd.splat(ZERO_POINT as f32));
    for (bytes, values) in lanes_mut(bytes).iter_mut().zip(lanes(row)) {
        *bytes = simd.to_bytes(simd.mul_add(simd.load(values), inverse, zero));
    }
    scale
}

/// One round of the Walsh–Hadamard transform, between lanes.
#[inline(always)]
fn butterfly<S: Simd, const DISTANCE: usize>(simd: S, values: S::Floats) -> S::Floats {
    let signs = const {
        let (mut signs, mut lane) = ([1.0; LANES], 0);
        while lane < LANES {
            signs[lane] = if lane & DISTANCE == 0 { 1.0 } else { -1.0 };
            lane += 1;
        }
        signs
    };
    simd.mul_add(values, simd.load(&signs), simd.swap::<DISTANCE>(values))
}

/// Rounds a row to 16-bit integers, and gives their scale.
#[inline(always)]
pub fn to_shorts<S: Simd>(simd: S, row: &[f32], shorts: &mut [i16]) -> f32 {
    let mut squares = simd.splat(TINY);
    for values in lanes(row) {
        squares = simd.mul_add(simd.load(values), simd.load(values), squares);
    }
    let scale = simd.sum(squares).sqrt() / SHORT_NORM;
    let inverse = simd.splat(scale.recip());
    for (shorts, values) in lanes_mut(shorts).iter_mut().zip(lanes(row)) {
        *shorts = simd.to_shorts(simd.mul(simd.load(values), inverse));
    }
    scale
}

/// The output of `linear`, from its integer sums and the scale of its input.
#[inline(always)]
pub fn from_sums<S: Simd, const GELU: bool>(
    simd: S,
    linear: &Linear,
    sums: &[i32],
    scale: f32,
    row: &mut [f32],
) {
    let (scale, columns) = (simd.splat(scale), lanes(linear.output_scale).iter().zip(lanes(linear.bias)));
    for ((values, sums), (scales, bias)) in lanes_mut(row).iter_mut().zip(lanes(sums)).zip(columns) {
        let output =
            simd.mul_add(simd.load_integers(sums), simd.mul(simd.load(scales), scale), simd.load(bias));
        *values = simd.store(if GELU { gelu(simd, output) } else { output });
    }
}

/// Adds `row` to `states` and normalises the sum. Both then hold the result.
#[inline(always)]
pub fn add_and_norm<S: Simd>(simd: S, norm: &Norm, epsilon: f32, row: &mut [f32], states: &mut [f32]) {
    let (count, row) = (states.len() as f32, lanes_mut(row));
    let (mut total, mut squares) = (simd.splat(0.0), simd.splat(0.0));
    for (values, states) in row.iter_mut().zip(lanes(states)) {
        *values = simd.store(simd.add(simd.load(values), simd.load(states)));
        total = simd.add(total, simd.load(values));
    }
    let mean = simd.splat(simd.sum(total) / count);
    for values in &*row {
        let centred = simd.sub(simd.load(values), mean);
        squares = simd.mul_add(centred, centred, squares);
    }
    let inverse = simd.splat((simd.sum(squares) / count + epsilon).sqrt().recip());
    let columns = lanes(norm.scale).iter().zip(lanes(norm.shift));
    for ((values, states), (scale, shift)) in row.iter_mut().zip(lanes_mut(states)).zip(columns) {
        let normalised = simd.mul(simd.sub(simd.load(values), mean), inverse);
        *values = simd.store(simd.mul_add(normalised, simd.load(scale), simd.load(shift)));
        *states = *values;
    }
}

/// Within 2·10⁻⁵. It is max(x, 0) − |x| Φ(−|x|), and a polynomial gives the 16th root of Φ.
#[inline(always)]
pub fn gelu<S: Simd>(simd: S, values: S::Floats) -> S::Floats {
    const ROOT: [f32; 5] = [0.957_552_9, -0.047_386_084, -0.018_653_285, -5.784_697e-4, 3.679_586e-4];
    let size = simd.min(simd.abs(values), simd.splat(5.0));
    let mut tail = polynomial(simd, ROOT, size);
    for _ in 0..4 {
        tail = simd.mul(tail, tail);
    }
    simd.sub(simd.max(values, simd.splat(0.0)), simd.mul(size, tail))
}

/// 2ˣ for x ≤ 0, within 3·10⁻⁶ of its size. Below 2⁻⁶⁰ it stays there, so that no product is a slow subnormal.
#[inline(always)]
pub fn exp2<S: Simd>(simd: S, values: S::Floats) -> S::Floats {
    const FRACTION: [f32; 5] = [0.999_999_3, 0.693_121_8, 0.240_247_44, 0.055_917_915, 0.009_570_121];
    // Adding this rounds to a whole number, and leaves that number's exponent in the lowest bits.
    let (values, rounder) = (simd.max(values, simd.splat(-60.0)), simd.splat(12_582_912.0 + 127.0));
    let shifted = simd.add(values, rounder);
    let fraction = simd.sub(values, simd.sub(shifted, rounder));
    simd.mul(polynomial(simd, FRACTION, fraction), simd.shift_into_exponent(shifted))
}

#[inline(always)]
fn polynomial<S: Simd>(simd: S, coefficients: [f32; 5], at: S::Floats) -> S::Floats {
    let mut value = simd.splat(coefficients[4]);
    for power in (0..4).rev() {
        value = simd.mul_add(value, at, simd.splat(coefficients[power]));
    }
    value
}
