//! Attention in 16-bit integers, for some of a window's tokens.

use std::f32::consts::LOG2_E;

use bytemuck::{cast_slice, cast_slice_mut};

use crate::{
    Shape,
    block::Buffer,
    product,
    rows::{self, SHORT_NORM, TINY, lanes, lanes_mut},
    simd::{PANEL, Simd},
};

/// Few enough that their scores stay in the first cache.
const QUERIES_AT_ONCE: usize = 16;
const QUERY: usize = 0;
const KEY: usize = 1;
const VALUE: usize = 2;

/// A token's query, key and value, with a scale for each.
#[derive(Clone, Copy)]
pub struct Projected<'a> {
    /// Pairs of 16-bit integers.
    pub words: &'a [i32],
    pub scales: [f32; 3],
}

impl<'a> Projected<'a> {
    #[inline(always)]
    fn head(&self, part: usize, head: usize, depth: usize) -> &'a [i32] {
        &self.words[part * self.words.len() / 3 + head * depth..][..depth]
    }
}

#[derive(Default)]
pub struct Attention {
    key_scales: Buffer,
    value_scales: Buffer,
    /// Added to the scores. It shuts out the keys that only fill up a panel.
    mask: Buffer,
    keys: Buffer,
    values: Buffer,
    queries: Buffer,
    scores: Buffer,
    shares: Buffer,
    sums: Buffer,
}

impl Attention {
    /// Fills a row of `context` for each of `own`, which are among the tokens of `window`.
    #[inline(always)]
    pub fn attend<S: Simd>(
        &mut self,
        simd: S,
        shape: Shape,
        own: &[Projected],
        window: &[Projected],
        context: &mut [f32],
    ) {
        let (head_width, length) = (shape.width / shape.heads, window.len().next_multiple_of(PANEL));
        let (depth, pairs) = (head_width / 2, window.len().div_ceil(2));
        let [key_scales, value_scales, mask] =
            [&mut self.key_scales, &mut self.value_scales, &mut self.mask].map(|each| each.of::<f32>(length));
        for at in 0..length {
            (key_scales[at], value_scales[at], mask[at]) = match window.get(at) {
                Some(token) => (token.scales[KEY], token.scales[VALUE], 0.0),
                None => (0.0, 0.0, f32::MIN),
            };
        }
        let keys = self.keys.of::<i32>(length * depth).as_chunks_mut::<PANEL>().0;
        let values = self.values.of::<i32>(pairs * head_width).as_chunks_mut::<PANEL>().0;
        let queries = self.queries.of::<i32>(QUERIES_AT_ONCE * depth);
        let scores = self.scores.of::<i32>(QUERIES_AT_ONCE * length);
        let shares = self.shares.of::<i32>(QUERIES_AT_ONCE * length / 2);
        let sums = self.sums.of::<i32>(QUERIES_AT_ONCE * head_width);
        let sharpness = LOG2_E / (head_width as f32).sqrt();

        for head in 0..shape.heads {
            for (at, token) in window.iter().enumerate() {
                let steps = &mut keys[at / PANEL * depth..][..depth];
                for (step, &word) in steps.iter_mut().zip(token.head(KEY, head, depth)) {
                    step[at % PANEL] = word;
                }
            }
            for (at, pair) in window.chunks(2).enumerate() {
                // A lone last token is paired with itself, and the copy gets no share.
                let first = cast_slice::<_, u16>(pair[0].head(VALUE, head, depth)).as_chunks::<PANEL>().0;
                let second = cast_slice::<_, u16>(pair[pair.len() - 1].head(VALUE, head, depth));
                for (panel, (first, second)) in first.iter().zip(second.as_chunks::<PANEL>().0).enumerate() {
                    let mut step = [0; PANEL];
                    for column in 0..PANEL {
                        step[column] = i32::from(first[column]) | (i32::from(second[column]) << 16);
                    }
                    values[panel * pairs + at] = step;
                }
            }

            let contexts = context.chunks_mut(QUERIES_AT_ONCE * shape.width);
            for (tokens, context) in own.chunks(QUERIES_AT_ONCE).zip(contexts) {
                let count = tokens.len().next_multiple_of(product::ROW_MULTIPLE);
                for (query, token) in queries.chunks_exact_mut(depth).zip(tokens) {
                    lanes_mut(query).copy_from_slice(lanes(token.head(QUERY, head, depth)));
                }
                product::of_shorts(
                    simd,
                    &queries[..count * depth],
                    depth,
                    keys,
                    &mut scores[..count * length],
                );

                let mut scales = [0.0; QUERIES_AT_ONCE];
                for (at, token) in tokens.iter().enumerate() {
                    let (scores, factor) =
                        (&mut scores[at * length..][..length], sharpness * token.scales[QUERY]);
                    let shares = cast_slice_mut(&mut shares[at * length / 2..][..length / 2]);
                    scales[at] = softmax(simd, scores, factor, [key_scales, value_scales, mask], shares);
                }
                product::of_shorts(
                    simd,
                    &shares[..count * length / 2],
                    length / 2,
                    values,
                    &mut sums[..count * head_width],
                );

                for at in 0..tokens.len() {
                    let row = &mut context[at * shape.width + head * head_width..][..head_width];
                    for (values, sums) in lanes_mut(row).iter_mut().zip(lanes(&sums[at * head_width..])) {
                        *values = simd.store(simd.mul(simd.load_integers(sums), simd.splat(scales[at])));
                    }
                }
            }
        }
    }
}

/// Gives the scale of `shares`, which have the values' scales in them. They add up to [`SHORT_NORM`].
#[inline(always)]
fn softmax<S: Simd>(
    simd: S,
    scores: &mut [i32],
    factor: f32,
    [key_scales, value_scales, mask]: [&[f32]; 3],
    shares: &mut [i16],
) -> f32 {
    let (factor, mut largest) = (simd.splat(factor), simd.splat(f32::MIN));
    for ((scores, scales), mask) in lanes_mut(scores).iter_mut().zip(lanes(key_scales)).zip(lanes(mask)) {
        let score =
            simd.mul_add(simd.load_integers(scores), simd.mul(simd.load(scales), factor), simd.load(mask));
        largest = simd.max(largest, score);
        *scores = bytemuck::cast(simd.store(score));
    }
    let (scores, largest) = (lanes_mut(cast_slice_mut(scores)), simd.splat(simd.largest(largest)));
    let (mut total, mut scaled_total) = (simd.splat(0.0), simd.splat(TINY));
    for (scores, scales) in scores.iter_mut().zip(lanes(value_scales)) {
        let power = rows::exp2(simd, simd.sub(simd.load(scores), largest));
        let scaled = simd.mul(power, simd.load(scales));
        (total, scaled_total) = (simd.add(total, power), simd.add(scaled_total, scaled));
        *scores = simd.store(scaled);
    }
    let scale = simd.sum(scaled_total) / SHORT_NORM;
    let inverse = simd.splat(scale.recip());
    for (shares, scaled) in lanes_mut(shares).iter_mut().zip(scores) {
        *shares = simd.to_shorts(simd.mul(simd.load(scaled), inverse));
    }
    scale / simd.sum(total)
}
