//! AVX2, whose product of bytes gives only 16 bits.
//!
//! Widening each product would halve the speed, so [`AVX2_STEPS`] of them are summed first. The limits in
//! [`crate::weights`] keep those sums exact.
//!
//! SAFETY, for every `unsafe` block here: an `Avx2` exists only where the instructions do, and each transmute is
//! between plain numbers of the same size. Only the prefetch takes a pointer, and it never faults.

use std::{arch::x86_64::*, mem::transmute};

use super::{AVX2_STEPS, InstructionSet, LANES, Simd, Step, Task};

/// With two vectors each, their sums take half of the registers.
const ROWS_AT_ONCE: usize = 4;

#[derive(Clone, Copy)]
pub struct Avx2(());

impl Avx2 {
    pub fn detect() -> Option<Self> {
        (is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma")).then_some(Self(()))
    }
}

type Floats = [__m256; 2];
type Integers = [__m256i; 2];

macro_rules! lane_wise {
    ($($name:ident($($argument:ident),+) = $intrinsic:ident;)+) => {$(
        #[inline(always)]
        fn $name(self, $($argument: Floats),+) -> Floats {
            unsafe { [$intrinsic($($argument[0]),+), $intrinsic($($argument[1]),+)] }
        }
    )+};
}

impl Simd for Avx2 {
    const SET: InstructionSet = InstructionSet::Avx2;
    type Floats = Floats;

    fn enter(self, task: impl Task) {
        #[target_feature(enable = "avx2,fma")]
        fn run(simd: Avx2, task: impl Task) {
            task.run(simd);
        }
        unsafe { run(self, task) }
    }

    lane_wise! {
        add(a, b) = _mm256_add_ps;
        sub(a, b) = _mm256_sub_ps;
        mul(a, b) = _mm256_mul_ps;
        min(a, b) = _mm256_min_ps;
        max(a, b) = _mm256_max_ps;
        mul_add(a, b, c) = _mm256_fmadd_ps;
    }

    #[inline(always)]
    fn splat(self, value: f32) -> Floats {
        unsafe { [_mm256_set1_ps(value); 2] }
    }

    #[inline(always)]
    fn load(self, from: &[f32; LANES]) -> Floats {
        unsafe { transmute(*from) }
    }

    #[inline(always)]
    fn load_integers(self, from: &[i32; LANES]) -> Floats {
        unsafe {
            let [low, high] = transmute::<[i32; LANES], Integers>(*from);
            [_mm256_cvtepi32_ps(low), _mm256_cvtepi32_ps(high)]
        }
    }

    #[inline(always)]
    fn store(self, values: Floats) -> [f32; LANES] {
        unsafe { transmute(values) }
    }

    #[inline(always)]
    fn to_bytes(self, values: Floats) -> [u8; LANES] {
        unsafe {
            let [low, high] = transmute::<[i16; LANES], [__m128i; 2]>(self.to_shorts(values));
            transmute(_mm_packus_epi16(low, high))
        }
    }

    #[inline(always)]
    fn to_shorts(self, [low, high]: Floats) -> [i16; LANES] {
        unsafe {
            // Packing interleaves the halves of its two arguments.
            let packed = _mm256_packs_epi32(_mm256_cvtps_epi32(low), _mm256_cvtps_epi32(high));
            transmute(_mm256_permute4x64_epi64::<0b11_01_10_00>(packed))
        }
    }

    #[inline(always)]
    fn abs(self, [low, high]: Floats) -> Floats {
        unsafe { [_mm256_andnot_ps(_mm256_set1_ps(-0.0), low), _mm256_andnot_ps(_mm256_set1_ps(-0.0), high)] }
    }

    #[inline(always)]
    fn shift_into_exponent(self, values: Floats) -> Floats {
        unsafe {
            let [low, high] = transmute::<Floats, Integers>(values);
            transmute([_mm256_slli_epi32::<23>(low), _mm256_slli_epi32::<23>(high)])
        }
    }

    #[inline(always)]
    fn swap<const DISTANCE: usize>(self, [low, high]: Floats) -> Floats {
        unsafe {
            match DISTANCE {
                1 => [_mm256_permute_ps::<0b10_11_00_01>(low), _mm256_permute_ps::<0b10_11_00_01>(high)],
                2 => [_mm256_permute_ps::<0b01_00_11_10>(low), _mm256_permute_ps::<0b01_00_11_10>(high)],
                4 => [_mm256_permute2f128_ps::<1>(low, low), _mm256_permute2f128_ps::<1>(high, high)],
                _ => [high, low],
            }
        }
    }

    #[inline(always)]
    fn multiply_bytes<const ROWS: usize>(
        self,
        rows: [&[i32]; ROWS],
        panel: &[Step],
        (mut ahead, stride): (*const u8, usize),
        mut sums: [&mut Step; ROWS],
    ) {
        let passes = 2 * ROWS / ROWS_AT_ONCE;
        for (rows, sums) in rows.as_chunks().0.iter().zip(sums.as_chunks_mut().0) {
            for half in 0..2 {
                let stride = (AVX2_STEPS * stride).div_ceil(passes);
                ahead = unsafe { multiply_bytes(*rows, panel, half, (ahead, stride), sums) };
            }
        }
    }

    #[inline(always)]
    fn multiply_shorts<const ROWS: usize>(
        self,
        rows: [&[i32]; ROWS],
        panel: &[Step],
        mut sums: [&mut Step; ROWS],
    ) {
        for (rows, sums) in rows.as_chunks().0.iter().zip(sums.as_chunks_mut().0) {
            for half in 0..2 {
                unsafe { multiply_shorts(*rows, panel, half, sums) };
            }
        }
    }
}

#[inline(always)]
fn half_of(step: &Step, half: usize) -> Integers {
    unsafe { transmute::<[i32; LANES], Integers>(step.as_chunks().0[half]) }
}

#[inline(always)]
fn store(totals: [Integers; ROWS_AT_ONCE], half: usize, sums: &mut [&mut Step; ROWS_AT_ONCE]) {
    for (sums, totals) in sums.iter_mut().zip(totals) {
        sums.as_chunks_mut().0[half] = unsafe { transmute::<Integers, [i32; LANES]>(totals) };
    }
}

/// Gives the address that it has prefetched up to.
#[target_feature(enable = "avx2")]
fn multiply_bytes(
    rows: [&[i32]; ROWS_AT_ONCE],
    panel: &[Step],
    half: usize,
    (mut ahead, stride): (*const u8, usize),
    sums: &mut [&mut Step; ROWS_AT_ONCE],
) -> *const u8 {
    let runs = panel.as_chunks::<{ AVX2_STEPS + 1 }>().0;
    let mut totals = [[_mm256_setzero_si256(); 2]; ROWS_AT_ONCE];
    for (at, [start, steps @ ..]) in runs.iter().enumerate() {
        _mm_prefetch::<_MM_HINT_T1>(ahead.cast());
        ahead = ahead.wrapping_add(stride);
        let mut shorts = [half_of(start, half); ROWS_AT_ONCE];
        let mut inputs = [&[0; AVX2_STEPS]; ROWS_AT_ONCE];
        for row in 0..ROWS_AT_ONCE {
            inputs[row] = &rows[row].as_chunks().0[at];
        }
        for step in 0..AVX2_STEPS {
            let weights = half_of(&steps[step], half);
            for row in 0..ROWS_AT_ONCE {
                let inputs = _mm256_set1_epi32(inputs[row][step]);
                for (short, weights) in shorts[row].iter_mut().zip(weights) {
                    *short = _mm256_add_epi16(*short, _mm256_maddubs_epi16(inputs, weights));
                }
            }
        }
        for (total, short) in totals.as_flattened_mut().iter_mut().zip(shorts.as_flattened()) {
            *total = _mm256_add_epi32(*total, _mm256_madd_epi16(*short, _mm256_set1_epi16(1)));
        }
    }
    store(totals, half, sums);
    ahead
}

#[target_feature(enable = "avx2")]
fn multiply_shorts(
    rows: [&[i32]; ROWS_AT_ONCE],
    panel: &[Step],
    half: usize,
    sums: &mut [&mut Step; ROWS_AT_ONCE],
) {
    assert!(rows.iter().all(|row| row.len() >= panel.len()), "this takes the checks out of the loop");
    let mut totals = [[_mm256_setzero_si256(); 2]; ROWS_AT_ONCE];
    for (at, step) in panel.iter().enumerate() {
        let weights = half_of(step, half);
        for row in 0..ROWS_AT_ONCE {
            let inputs = _mm256_set1_epi32(rows[row][at]);
            for (total, weights) in totals[row].iter_mut().zip(weights) {
                *total = _mm256_add_epi32(*total, _mm256_madd_epi16(inputs, weights));
            }
        }
    }
    store(totals, half, sums);
}
