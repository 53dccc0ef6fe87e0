//! AVX-512 with VNNI, which multiplies and adds 64 bytes in one instruction.
//!
//! SAFETY, for every `unsafe` block here: an `Avx512` exists only where the instructions do, and each transmute is
//! between plain numbers of the same size. Only the prefetch takes a pointer, and it never faults.

use std::{arch::x86_64::*, mem::transmute};

use super::{InstructionSet, LANES, Simd, Step, Task};

#[derive(Clone, Copy)]
pub struct Avx512(());

impl Avx512 {
    pub fn detect() -> Option<Self> {
        (is_x86_feature_detected!("avx512f") && is_x86_feature_detected!("avx512vnni")).then_some(Self(()))
    }
}

macro_rules! lane_wise {
    ($($name:ident($($argument:ident),+) = $intrinsic:ident;)+) => {$(
        #[inline(always)]
        fn $name(self, $($argument: __m512),+) -> __m512 {
            unsafe { $intrinsic($($argument),+) }
        }
    )+};
}

impl Simd for Avx512 {
    const SET: InstructionSet = InstructionSet::Avx512Vnni;
    type Floats = __m512;

    fn enter(self, task: impl Task) {
        #[target_feature(enable = "avx512f,avx512vnni")]
        fn run(simd: Avx512, task: impl Task) {
            task.run(simd);
        }
        unsafe { run(self, task) }
    }

    lane_wise! {
        add(a, b) = _mm512_add_ps;
        sub(a, b) = _mm512_sub_ps;
        mul(a, b) = _mm512_mul_ps;
        min(a, b) = _mm512_min_ps;
        max(a, b) = _mm512_max_ps;
        mul_add(a, b, c) = _mm512_fmadd_ps;
        abs(values) = _mm512_abs_ps;
    }

    #[inline(always)]
    fn splat(self, value: f32) -> __m512 {
        unsafe { _mm512_set1_ps(value) }
    }

    #[inline(always)]
    fn load(self, from: &[f32; LANES]) -> __m512 {
        unsafe { transmute(*from) }
    }

    #[inline(always)]
    fn load_integers(self, from: &[i32; LANES]) -> __m512 {
        unsafe { _mm512_cvtepi32_ps(transmute::<[i32; LANES], __m512i>(*from)) }
    }

    #[inline(always)]
    fn store(self, values: __m512) -> [f32; LANES] {
        unsafe { transmute(values) }
    }

    #[inline(always)]
    fn to_bytes(self, values: __m512) -> [u8; LANES] {
        unsafe { transmute(_mm512_cvtusepi32_epi8(_mm512_cvtps_epi32(values))) }
    }

    #[inline(always)]
    fn to_shorts(self, values: __m512) -> [i16; LANES] {
        unsafe { transmute(_mm512_cvtsepi32_epi16(_mm512_cvtps_epi32(values))) }
    }

    #[inline(always)]
    fn shift_into_exponent(self, values: __m512) -> __m512 {
        unsafe { _mm512_castsi512_ps(_mm512_slli_epi32::<23>(_mm512_castps_si512(values))) }
    }

    #[inline(always)]
    fn swap<const DISTANCE: usize>(self, values: __m512) -> __m512 {
        unsafe {
            match DISTANCE {
                1 => _mm512_permute_ps::<0b10_11_00_01>(values),
                2 => _mm512_permute_ps::<0b01_00_11_10>(values),
                4 => _mm512_shuffle_f32x4::<0b10_11_00_01>(values, values),
                _ => _mm512_shuffle_f32x4::<0b01_00_11_10>(values, values),
            }
        }
    }

    #[inline(always)]
    fn multiply_bytes<const ROWS: usize>(
        self,
        rows: [&[i32]; ROWS],
        panel: &[Step],
        ahead: (*const u8, usize),
        sums: [&mut Step; ROWS],
    ) {
        unsafe { multiply::<ROWS, true>(rows, &panel[0], &panel[1..], ahead, sums) }
    }

    #[inline(always)]
    fn multiply_shorts<const ROWS: usize>(
        self,
        rows: [&[i32]; ROWS],
        panel: &[Step],
        sums: [&mut Step; ROWS],
    ) {
        unsafe { multiply::<ROWS, false>(rows, &[0; _], panel, (std::ptr::null(), 0), sums) }
    }
}

#[inline]
#[target_feature(enable = "avx512f,avx512vnni")]
fn multiply<const ROWS: usize, const BYTES: bool>(
    rows: [&[i32]; ROWS],
    start: &Step,
    steps: &[Step],
    (mut ahead, stride): (*const u8, usize),
    sums: [&mut Step; ROWS],
) {
    assert!(rows.iter().all(|row| row.len() >= steps.len()), "this takes the checks out of the loop");
    let mut totals = [unsafe { transmute::<Step, [__m512i; 2]>(*start) }; ROWS];
    for at in 0..steps.len() {
        let weights = unsafe { transmute::<Step, [__m512i; 2]>(steps[at]) };
        if BYTES {
            _mm_prefetch::<_MM_HINT_T1>(ahead.cast());
            ahead = ahead.wrapping_add(stride);
        }
        for row in 0..ROWS {
            let inputs = _mm512_set1_epi32(rows[row][at]);
            for (total, weights) in totals[row].iter_mut().zip(weights) {
                *total = match BYTES {
                    true => _mm512_dpbusd_epi32(*total, inputs, weights),
                    false => _mm512_dpwssd_epi32(*total, inputs, weights),
                };
            }
        }
    }
    for row in 0..ROWS {
        *sums[row] = unsafe { transmute::<[__m512i; 2], Step>(totals[row]) };
    }
}
