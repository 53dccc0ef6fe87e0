//! One thread's work on a run of tokens, from one layer's attention up to the next one's.

use bytemuck::{Pod, cast_slice_mut};

use crate::{
    Shape,
    attention::{Attention, Projected},
    product, rows,
    simd::{Simd, Task},
    weights::Layer,
};

const CACHE_LINE: usize = 64;

/// Memory that is kept between windows. It starts on a cache line, so that no vector straddles two.
#[derive(Default)]
pub struct Buffer(Vec<i32>);

impl Buffer {
    /// For a type of four bytes. It holds what was last written, unless it has to grow.
    pub fn of<T: Pod>(&mut self, count: usize) -> &mut [T] {
        if self.0.len() < count + CACHE_LINE {
            self.0 = vec![0; count + CACHE_LINE];
        }
        let start = self.start();
        cast_slice_mut(&mut self.0[start..][..count])
    }

    fn start(&self) -> usize {
        self.0.as_ptr().addr().wrapping_neg() % CACHE_LINE / size_of::<i32>()
    }
}

/// The queries, keys and values of a block's tokens, which all blocks read.
#[derive(Default)]
pub struct Projections {
    words: Buffer,
    scales: Vec<[f32; 3]>,
}

impl Projections {
    pub fn tokens(&self, width: usize) -> impl Iterator<Item = Projected<'_>> {
        let rows = self.words.0[self.words.start()..].chunks_exact(3 * width / 2);
        rows.zip(&self.scales).map(|(words, &scales)| Projected { words, scales })
    }
}

#[derive(Default)]
pub struct Scratch {
    attention: Attention,
    context: Buffer,
    row: Buffer,
    bytes: Buffer,
    scales: Buffer,
    sums: Buffer,
}

pub struct Stage<'a> {
    pub shape: Shape,
    pub states: &'a mut [f32],
    pub scratch: &'a mut Scratch,
    /// The layer to finish, with the projections of the block's tokens and of the whole window.
    pub finish: Option<(&'a Layer<'a>, &'a [Projected<'a>], &'a [Projected<'a>])>,
    pub begin: Option<(&'a Layer<'a>, &'a mut Projections)>,
}

impl Task for Stage<'_> {
    #[inline(always)]
    fn run<S: Simd>(self, simd: S) {
        let Self { shape: shape @ Shape { width, inner_width, epsilon, .. }, states, scratch, .. } = self;
        let (tokens, widest) = (states.len() / width, inner_width.max(3 * width));
        // The rows that fill up a tile hold leftovers, and their sums are never read.
        let padded = tokens.next_multiple_of(product::ROW_MULTIPLE);
        let (row, scales) = (scratch.row.of::<f32>(widest), scratch.scales.of::<f32>(tokens));
        let (bytes, sums) =
            (scratch.bytes.of::<i32>(padded * widest / 4), scratch.sums.of::<i32>(padded * widest));

        macro_rules! round {
            ($linear:expr, $token:expr, $row:expr) => {{
                let inputs = $linear.input_scale.len();
                let bytes = &mut cast_slice_mut(bytes)[$token * inputs..][..inputs];
                scales[$token] = rows::to_bytes(simd, &$linear, &mut $row[..inputs], bytes);
            }};
        }
        macro_rules! multiply {
            ($linear:expr) => {{
                let (depth, outputs) = ($linear.input_scale.len() / 4, $linear.bias.len());
                let sums = &mut sums[..padded * outputs];
                product::of_bytes(simd, &bytes[..padded * depth], depth, $linear.panels, sums);
                sums.chunks_exact(outputs).take(tokens).enumerate()
            }};
        }

        if let Some((layer, own, window)) = self.finish {
            let context = scratch.context.of(tokens * width);
            scratch.attention.attend(simd, shape, own, window, context);
            for (token, context) in context.chunks_exact_mut(width).enumerate() {
                round!(layer.attention_output, token, context);
            }
            for ((token, sums), states) in
                multiply!(layer.attention_output).zip(states.chunks_exact_mut(width))
            {
                rows::from_sums::<S, false>(simd, &layer.attention_output, sums, scales[token], row);
                rows::add_and_norm(simd, &layer.attention_norm, epsilon, &mut row[..width], states);
                round!(layer.intermediate, token, row);
            }
            for (token, sums) in multiply!(layer.intermediate) {
                rows::from_sums::<S, true>(simd, &layer.intermediate, sums, scales[token], row);
                round!(layer.output, token, row);
            }
            for ((token, sums), states) in multiply!(layer.output).zip(states.chunks_exact_mut(width)) {
                rows::from_sums::<S, false>(simd, &layer.output, sums, scales[token], row);
                rows::add_and_norm(simd, &layer.output_norm, epsilon, &mut row[..width], states);
            }
        }

        if let Some((layer, projections)) = self.begin {
            for (token, states) in states.chunks_exact(width).enumerate() {
                row[..width].copy_from_slice(states);
                round!(layer.projections, token, row);
            }
            projections.scales.resize(tokens, [0.0; 3]);
            let shorts: &mut [i16] = cast_slice_mut(projections.words.of::<i32>(tokens * 3 * width / 2));
            for ((token, sums), shorts) in
                multiply!(layer.projections).zip(shorts.chunks_exact_mut(3 * width))
            {
                rows::from_sums::<S, false>(simd, &layer.projections, sums, scales[token], row);
                for (part, shorts) in shorts.chunks_exact_mut(width).enumerate() {
                    projections.scales[token][part] =
                        rows::to_shorts(simd, &row[part * width..][..width], shorts);
                }
            }
        }
    }
}
