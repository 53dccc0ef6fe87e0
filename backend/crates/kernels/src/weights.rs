//! How rounded layers are laid out in a buffer of 32-bit words.
//!
//! A layer is its four [`Linear`] parts and then its two [`Norm`]s, each with its fields in order.
//!
//! A panel holds the weights of [`PANEL`] outputs, in runs. A run is one step with the value that its sums start
//! from, and then a step for every four inputs. The starting value cancels the [`ZERO_POINT`] of the inputs.

use std::{error::Error, fmt};

use bytemuck::cast_slice;

use crate::{
    InstructionSet,
    rows::ROTATION,
    simd::{AVX2_STEPS, PANEL, Step},
};

/// Inputs are unsigned, as x86's instructions want them.
pub const ZERO_POINT: i32 = 128;
pub const MAX_BYTE: f32 = 127.0;

/// On AVX2, two neighbouring weights add up to no more than this, so that their products cannot saturate.
pub const MAX_PAIR: f32 = 128.0;
/// On AVX2, each 16-bit sum takes either the first or the second pair of every step in a run. These limit the
/// Euclidean norms of its inputs and weights. Their product is below 2¹⁵, so by Cauchy–Schwarz the sum is too.
pub const MAX_INPUT_NORM: f32 = 195.0;
pub const MAX_WEIGHT_NORM: f32 = 168.0;

#[derive(Clone, Copy, Debug)]
pub struct Shape {
    pub width: usize,
    pub inner_width: usize,
    pub heads: usize,
    pub epsilon: f32,
}

impl Shape {
    pub fn is_supported(&self) -> bool {
        // A wider product could overflow 32 bits.
        let fits = |width: usize| (1..=1 << 15).contains(&width) && width.is_multiple_of(ROTATION);
        fits(self.width) && fits(self.inner_width) && self.width.is_multiple_of(self.heads * PANEL)
    }
}

#[derive(Debug)]
pub struct WrongSize;

impl fmt::Display for WrongSize {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("The int8 weights or the states do not have the size of the encoder")
    }
}

impl Error for WrongSize {}

pub struct Linear<'a> {
    /// These centre and smooth each input before it is rotated.
    pub input_scale: &'a [f32],
    pub input_shift: &'a [f32],
    pub output_scale: &'a [f32],
    pub bias: &'a [f32],
    pub panels: &'a [Step],
}

pub struct Norm<'a> {
    pub scale: &'a [f32],
    pub shift: &'a [f32],
}

pub struct Layer<'a> {
    /// Queries, keys and values.
    pub projections: Linear<'a>,
    pub attention_output: Linear<'a>,
    pub intermediate: Linear<'a>,
    pub output: Linear<'a>,
    pub attention_norm: Norm<'a>,
    pub output_norm: Norm<'a>,
}

pub fn inputs_of_a_run(set: InstructionSet, inputs: usize) -> usize {
    match set {
        InstructionSet::Avx2 => 4 * AVX2_STEPS,
        InstructionSet::Avx512Vnni => inputs,
    }
}

pub fn read(words: &[i32], shape: Shape, set: InstructionSet) -> Result<Vec<Layer<'_>>, WrongSize> {
    let (mut reader, mut layers, Shape { width, inner_width, .. }) =
        (Reader { words, set }, Vec::new(), shape);
    while !reader.words.is_empty() {
        layers.push(Layer {
            projections: reader.linear(width, 3 * width)?,
            attention_output: reader.linear(width, width)?,
            intermediate: reader.linear(width, inner_width)?,
            output: reader.linear(inner_width, width)?,
            attention_norm: reader.norm(width)?,
            output_norm: reader.norm(width)?,
        });
    }
    Ok(layers)
}

struct Reader<'a> {
    words: &'a [i32],
    set: InstructionSet,
}

impl<'a> Reader<'a> {
    fn floats(&mut self, count: usize) -> Result<&'a [f32], WrongSize> {
        self.words.split_off(..count).map(cast_slice).ok_or(WrongSize)
    }

    fn linear(&mut self, inputs: usize, outputs: usize) -> Result<Linear<'a>, WrongSize> {
        let steps = inputs / 4 + inputs / inputs_of_a_run(self.set, inputs);
        Ok(Linear {
            input_scale: self.floats(inputs)?,
            input_shift: self.floats(inputs)?,
            output_scale: self.floats(outputs)?,
            bias: self.floats(outputs)?,
            panels: self.words.split_off(..steps * outputs).ok_or(WrongSize)?.as_chunks().0,
        })
    }

    fn norm(&mut self, width: usize) -> Result<Norm<'a>, WrongSize> {
        Ok(Norm { scale: self.floats(width)?, shift: self.floats(width)? })
    }
}
