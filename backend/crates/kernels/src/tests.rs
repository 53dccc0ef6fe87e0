//! Each kernel against plain arithmetic, on every instruction set that this processor has.

use std::thread;

use bytemuck::{cast_slice, pod_collect_to_vec};
use ndarray::{Array1, Array2};

use crate::{
    InstructionSet, Shape, Stack, Threads,
    float::{self, Layer, Linear, Norm},
    product, quantize, rows,
    simd::{LANES, Simd, Task},
    weights::{self, ZERO_POINT},
};

const SHAPE: Shape = Shape { width: 128, inner_width: 384, heads: 4, epsilon: 1e-5 };

fn sets() -> Vec<InstructionSet> {
    let sets = InstructionSet::available();
    if sets.len() < 2 {
        println!("SKIPPED in part: this processor has only {sets:?}");
    }
    sets
}

struct Noise(u32);

impl Noise {
    /// Evenly from -`size` to `size`.
    fn matrix(&mut self, rows: usize, columns: usize, size: f32) -> Array2<f32> {
        Array2::from_shape_simple_fn((rows, columns), || {
            self.0 = self.0.wrapping_mul(747_796_405).wrapping_add(2_891_336_453);
            let mixed = (self.0 ^ (self.0 >> 15)).wrapping_mul(277_803_737);
            size * mixed.cast_signed() as f32 / i32::MAX as f32
        })
    }

    fn vector(&mut self, length: usize, size: f32) -> Array1<f32> {
        self.matrix(1, length, size).row(0).to_owned()
    }

    fn layer(&mut self, Shape { width, inner_width, epsilon, .. }: Shape) -> Layer {
        let mut linear = |inputs: usize, outputs| Linear {
            weight: self.matrix(inputs, outputs, 2.0 / (inputs as f32).sqrt()),
            bias: self.vector(outputs, 0.2),
        };
        let [query, key, value, attention_output] = [(); 4].map(|()| linear(width, width));
        let (intermediate, output) = (linear(width, inner_width), linear(inner_width, width));
        let [attention_norm, output_norm] = [(); 2].map(|()| Norm {
            scale: self.vector(width, 0.3) + 1.0,
            shift: self.vector(width, 0.2),
            epsilon,
        });
        Layer { query, key, value, attention_output, attention_norm, intermediate, output, output_norm }
    }
}

struct Spawned(usize);

impl Threads for Spawned {
    fn count(&self) -> usize {
        self.0
    }

    fn run(&self, tasks: usize, task: &(dyn Fn(usize) + Sync)) {
        thread::scope(|scope| {
            for index in 0..tasks {
                scope.spawn(move || task(index));
            }
        });
    }
}

fn rounded(layers: &[Layer], shape: Shape, set: InstructionSet) -> Vec<i32> {
    let (mut states, mut words) = (Noise(1).matrix(64, shape.width, 1.5), Vec::new());
    for layer in layers {
        let sample = layer.apply(&states, &[24, 40], shape.heads);
        words.extend(quantize(layer, &states, &sample, set));
        states = sample.output;
    }
    words
}

#[test]
fn layers_match_fp32_at_any_length_and_give_the_same_bits_on_any_number_of_threads() {
    for shape in [SHAPE, Shape { width: 384, inner_width: 128, heads: 4, ..SHAPE }] {
        let mut noise = Noise(2);
        let layers = [noise.layer(shape), noise.layer(shape)];
        for set in sets() {
            let (words, mut used) = (rounded(&layers, shape, set), Stack::new(shape, set).unwrap());
            for length in [197, 1, 2, 33, 7, 97, 64] {
                let input = noise.matrix(length, shape.width, 1.5);
                let apply = |states, layer: &Layer| layer.apply(&states, &[length], shape.heads).output;
                let run = |stack: &mut Stack, threads| {
                    let mut states = input.clone();
                    stack.run(&words, states.as_slice_mut().unwrap(), &Spawned(threads)).unwrap();
                    states
                };
                let alone = run(&mut Stack::new(shape, set).unwrap(), 1);
                let errors = &alone - &layers.iter().fold(input.clone(), apply);
                let worst_token = errors
                    .pow2()
                    .rows()
                    .into_iter()
                    .map(|row| row.mean().unwrap().sqrt())
                    .fold(0.0, f32::max);
                assert!(errors.iter().all(|error| error.is_finite()));
                assert!((1e-4..0.04).contains(&worst_token), "{set}, {length} tokens: {worst_token}");
                for threads in [2, 3, 16] {
                    assert!(run(&mut used, threads) == alone, "{set}, {length} tokens, {threads} threads");
                }
            }
        }
    }
}

/// Rounds each row, and multiplies the bytes by the weights.
struct Multiply<'a> {
    linear: &'a weights::Linear<'a>,
    input: Array2<f32>,
    bytes: &'a mut Vec<u8>,
    sums: &'a mut [i32],
}

impl Task for Multiply<'_> {
    #[inline(always)]
    fn run<S: Simd>(mut self, simd: S) {
        let inputs = self.input.ncols();
        self.bytes.resize(self.input.len(), 0);
        for (mut row, bytes) in self.input.rows_mut().into_iter().zip(self.bytes.chunks_mut(inputs)) {
            rows::to_bytes(simd, self.linear, row.as_slice_mut().unwrap(), bytes);
        }
        let words: Vec<i32> = pod_collect_to_vec(self.bytes);
        product::of_bytes(simd, &words, inputs / 4, self.linear.panels, self.sums);
    }
}

/// The rotation turns a lone spike into values that are all as large as they can be. With weights of the same kind,
/// and the same signs, that is the worst case for AVX2's 16-bit sums.
#[test]
fn integer_products_are_exact_even_where_inputs_and_weights_line_up() {
    let (mut noise, width) = (Noise(3), SHAPE.width);
    let mut layer = noise.layer(SHAPE);
    layer.intermediate.weight.diag_mut().slice_mut(ndarray::s![..64]).fill(1e3);
    let mut input = noise.matrix(width + 4, width, 1.0);
    input.diag_mut().iter_mut().enumerate().for_each(|(at, value)| *value = [1e5, -1e5][at % 2]);
    for set in sets() {
        let words = rounded(std::slice::from_ref(&layer), SHAPE, set);
        let linear = &weights::read(&words, SHAPE, set).unwrap()[0].intermediate;
        let (mut bytes, mut sums) = (Vec::new(), vec![0; input.nrows() * SHAPE.inner_width]);
        set.run(Multiply { linear, input: input.clone(), bytes: &mut bytes, sums: &mut sums });

        let run = weights::inputs_of_a_run(set, width);
        let weight = |input: usize, output: usize| {
            let step = output / 32 * (width / 4 + width / run) + input / 4 + input / run + 1;
            i32::from(cast_slice::<i32, i8>(&linear.panels[step])[output % 32 * 4 + input % 4])
        };
        let expected = bytes.chunks(width).flat_map(|row| {
            let term =
                move |input: usize, output| (i32::from(row[input]) - ZERO_POINT) * weight(input, output);
            (0..SHAPE.inner_width).map(move |output| (0..width).map(|input| term(input, output)).sum::<i32>())
        });
        assert!(expected.eq(sums.iter().copied()), "{set}");
        // Eight sums make up each one, so these were within 5% of overflowing.
        assert!(sums.iter().any(|sum| sum.abs() > 8 * 31_000), "{set}");
    }
}

#[test]
fn gelu_and_the_exponential_are_as_close_as_they_say() {
    struct Compare;
    impl Task for Compare {
        #[inline(always)]
        fn run<S: Simd>(self, simd: S) {
            let inputs: Vec<f32> = (-6_000..6_000).map(|step| step as f32 / 100.0).collect();
            for values in rows::lanes(&inputs) {
                let gelu = simd.store(rows::gelu(simd, simd.load(values)));
                let power = simd.store(rows::exp2(simd, simd.load(values)));
                for lane in 0..LANES {
                    let value = values[lane];
                    assert!((gelu[lane] - float::gelu(value)).abs() < 2e-5, "{value}");
                    assert!(value > 0.0 || (power[lane] / value.exp2() - 1.0).abs() < 3e-6, "{value}");
                }
            }
        }
    }
    sets().into_iter().for_each(|set| set.run(Compare));
}

#[test]
fn wrong_sizes_are_refused_and_weights_of_zero_do_no_harm() {
    let mut layer = Noise(4).layer(SHAPE);
    for linear in [&mut layer.key, &mut layer.value, &mut layer.intermediate] {
        linear.weight.fill(0.0);
        linear.bias.fill(0.0);
    }
    for set in sets() {
        assert!(Stack::new(Shape { width: 312, heads: 12, ..SHAPE }, set).is_none());
        assert!(Stack::new(Shape { heads: 8, ..SHAPE }, set).is_none());
        let (words, mut stack) =
            (rounded(std::slice::from_ref(&layer), SHAPE, set), Stack::new(SHAPE, set).unwrap());
        assert!(stack.run(&words[1..], &mut [0.0; 128], &Spawned(1)).is_err());
        assert!(stack.run(&words, &mut [0.0; 130], &Spawned(1)).is_err());
        assert!(stack.run(&words, &mut [], &Spawned(1)).is_err());

        let mut states = Noise(5).matrix(3, SHAPE.width, 1.0);
        let expected = layer.apply(&states, &[3], SHAPE.heads).output;
        stack.run(&words, states.as_slice_mut().unwrap(), &Spawned(1)).unwrap();
        assert!((states - expected).iter().all(|error| error.abs() < 0.01), "{set}");
    }
}
