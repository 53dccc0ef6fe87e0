//! Vector instructions behind one interface. All of the crate's `unsafe` is in this folder.
//!
//! A value that implements [`Simd`] can be made only once the processor is known to have its instructions.
//! Code that is generic over it is always inlined into [`Simd::enter`], and so is compiled for them.
//! A closure would not be, which is why that code has plain loops.

#[cfg(target_arch = "x86_64")]
mod avx2;
#[cfg(target_arch = "x86_64")]
mod avx512;

use std::{env, fmt, sync::LazyLock};

pub const LANES: usize = 16;
/// The columns of a product that are computed together.
pub const PANEL: usize = 32;
/// Of a sum that AVX2 keeps in 16 bits. A step is four inputs.
pub const AVX2_STEPS: usize = 8;
/// Set to `avx2`, it keeps a processor with AVX-512 from using that.
const LIMIT: &str = "WOLFCHECK_MAX_INSTRUCTIONS";

/// Four bytes or two 16-bit integers, for each column of a panel.
pub type Step = [i32; PANEL];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum InstructionSet {
    Avx2,
    Avx512Vnni,
}

impl InstructionSet {
    /// Those that this processor has, the quickest last.
    pub fn available() -> Vec<Self> {
        struct Nothing;
        impl Task for Nothing {
            fn run<S: Simd>(self, _: S) {}
        }
        [Self::Avx2, Self::Avx512Vnni].into_iter().filter(|set| set.try_run(Nothing)).collect()
    }

    pub fn quickest() -> Option<Self> {
        static QUICKEST: LazyLock<Option<InstructionSet>> = LazyLock::new(|| {
            let is_limited = env::var(LIMIT).is_ok_and(|limit| limit.eq_ignore_ascii_case("avx2"));
            InstructionSet::available().into_iter().rfind(|&set| !is_limited || set == InstructionSet::Avx2)
        });
        *QUICKEST
    }

    pub(crate) fn run(self, task: impl Task) {
        assert!(self.try_run(task), "This processor has no {self}");
    }

    fn try_run(self, task: impl Task) -> bool {
        #[cfg(target_arch = "x86_64")]
        return match self {
            Self::Avx2 => avx2::Avx2::detect().map(|simd| simd.enter(task)).is_some(),
            Self::Avx512Vnni => avx512::Avx512::detect().map(|simd| simd.enter(task)).is_some(),
        };
        #[cfg(not(target_arch = "x86_64"))]
        false
    }
}

impl fmt::Display for InstructionSet {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(match self {
            Self::Avx2 => "AVX2",
            Self::Avx512Vnni => "AVX-512 VNNI",
        })
    }
}

/// Work for any instruction set. Mark `run` as `#[inline(always)]`.
pub trait Task {
    fn run<S: Simd>(self, simd: S);
}

pub trait Simd: Copy {
    const SET: InstructionSet;
    /// [`LANES`] floats.
    type Floats: Copy;

    fn enter(self, task: impl Task);

    fn splat(self, value: f32) -> Self::Floats;
    fn load(self, from: &[f32; LANES]) -> Self::Floats;
    fn load_integers(self, from: &[i32; LANES]) -> Self::Floats;
    fn store(self, values: Self::Floats) -> [f32; LANES];
    /// Rounds to the nearest, and saturates.
    fn to_bytes(self, values: Self::Floats) -> [u8; LANES];
    fn to_shorts(self, values: Self::Floats) -> [i16; LANES];

    fn add(self, a: Self::Floats, b: Self::Floats) -> Self::Floats;
    fn sub(self, a: Self::Floats, b: Self::Floats) -> Self::Floats;
    fn mul(self, a: Self::Floats, b: Self::Floats) -> Self::Floats;
    fn min(self, a: Self::Floats, b: Self::Floats) -> Self::Floats;
    fn max(self, a: Self::Floats, b: Self::Floats) -> Self::Floats;
    /// `a * b + c`.
    fn mul_add(self, a: Self::Floats, b: Self::Floats, c: Self::Floats) -> Self::Floats;
    fn abs(self, values: Self::Floats) -> Self::Floats;
    /// Moves the lowest bits of each float to where its exponent is.
    fn shift_into_exponent(self, values: Self::Floats) -> Self::Floats;
    /// Lane `i` gets lane `i ^ DISTANCE`, which is 1, 2, 4 or 8.
    fn swap<const DISTANCE: usize>(self, values: Self::Floats) -> Self::Floats;

    /// Rows of unsigned bytes times a panel of signed ones, laid out as [`crate::weights`] says.
    /// It prefetches `ahead.1` bytes a step, from `ahead.0` on.
    fn multiply_bytes<const ROWS: usize>(
        self,
        rows: [&[i32]; ROWS],
        panel: &[Step],
        ahead: (*const u8, usize),
        sums: [&mut Step; ROWS],
    );

    /// Rows of 16-bit integers times a panel of them, which has a step for each pair.
    fn multiply_shorts<const ROWS: usize>(
        self,
        rows: [&[i32]; ROWS],
        panel: &[Step],
        sums: [&mut Step; ROWS],
    );

    #[inline(always)]
    fn sum(self, mut values: Self::Floats) -> f32 {
        values = self.add(values, self.swap::<8>(values));
        values = self.add(values, self.swap::<4>(values));
        values = self.add(values, self.swap::<2>(values));
        self.store(self.add(values, self.swap::<1>(values)))[0]
    }

    #[inline(always)]
    fn largest(self, mut values: Self::Floats) -> f32 {
        values = self.max(values, self.swap::<8>(values));
        values = self.max(values, self.swap::<4>(values));
        values = self.max(values, self.swap::<2>(values));
        self.store(self.max(values, self.swap::<1>(values)))[0]
    }
}
