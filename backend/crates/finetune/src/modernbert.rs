//! The forward pass of ModernBERT: rotary positions, mostly local attention, and gated feed-forward layers.
//!
//! It has no biases and, as published, no dropout.

use burn::tensor::Tensor;
use ndarray::Array2;
use wolfcheck_training::engine::{ModernBertConfig, TransformerShape};

use crate::{
    forward::{Forward, MASKED, WORD_EMBEDDINGS, to_tensor},
    fused::gelu,
};

/// What all global layers share, or all local ones.
struct Attention {
    /// One row, as long as a window's states.
    cosines: Tensor<2>,
    sines: Tensor<2>,
    /// Takes a head's halves `[x, y]` to `[-y, x]`.
    quarter_turn: Tensor<2>,
    mask: Tensor<4>,
}

impl Forward<'_> {
    pub(crate) fn modernbert(
        &self,
        windows: &[&[u32]],
        length: usize,
        shape: TransformerShape,
        config: ModernBertConfig,
    ) -> Tensor<2> {
        let norm = |name: &str, states: &Tensor<2>| self.norm(name, states.clone(), shape.epsilon);
        let mut states = norm("embeddings.norm", &self.look_up(WORD_EMBEDDINGS, windows, length));
        let (width, padding) = (states.dims()[1], self.padding_mask(windows, length));
        let local_mask = padding.clone() + self.sliding_window_mask(length, config.local_attention / 2);
        let global = self.attention(config.global_rope_theta, padding, width, shape.heads);
        let local = self.attention(config.local_rope_theta, local_mask, width, shape.heads);

        for index in 0..shape.layers {
            let name = |part: &str| format!("encoder.layer.{index}.{part}");
            let attention =
                if index.is_multiple_of(config.global_attn_every_n_layers) { &global } else { &local };
            // The embeddings' norm serves the first layer.
            let input = if index == 0 { states.clone() } else { norm(&name("attn_norm"), &states) };
            let [queries, keys, values] = self.stacked_products(&name("attn.Wqkv"), &input);
            let projections = [attention.rotate(queries), attention.rotate(keys), values];
            let context = self.attend(projections, attention.mask.clone(), shape.heads);
            states = states + self.encoder_linear(&name("attn.Wo"), context);

            let [inner, gate] = self.stacked_products(&name("mlp.Wi"), &norm(&name("mlp_norm"), &states));
            states = states + self.encoder_linear(&name("mlp.Wo"), gelu(inner) * gate);
        }
        // At any depth, as in the graph that serves it.
        norm("encoder.final_norm", &states)
    }

    fn attention(&self, theta: f32, mask: Tensor<4>, width: usize, heads: usize) -> Attention {
        let (length, head_width) = (mask.dims()[3], width / heads);
        let pairs = head_width / 2;
        let angles = Array2::from_shape_fn((length, pairs), |(position, pair)| {
            position as f32 / theta.powf(pair as f32 / pairs as f32)
        });
        let for_every_head = |table: Array2<f32>| {
            let row = Array2::from_shape_fn((1, length * width), |(_, at)| table[(at / width, at % pairs)]);
            to_tensor(&row, self.device)
        };
        let quarter_turn = Array2::from_shape_fn((head_width, head_width), |(from, to)| {
            f32::from(to == from + pairs) - f32::from(from == to + pairs)
        });
        Attention {
            cosines: for_every_head(angles.cos()),
            sines: for_every_head(angles.sin()),
            quarter_turn: to_tensor(&quarter_turn, self.device),
            mask,
        }
    }

    /// Added to attention scores, it keeps a token's attention among its neighbours.
    fn sliding_window_mask(&self, length: usize, radius: usize) -> Tensor<4> {
        let bias = |(query, key): (usize, usize)| if query.abs_diff(key) > radius { MASKED } else { 0.0 };
        to_tensor(&Array2::from_shape_fn((length, length), bias), self.device).reshape([1, 1, length, length])
    }

    /// The matrix holds `N` projections, one under the other.
    fn stacked_products<const N: usize>(&self, name: &str, input: &Tensor<2>) -> [Tensor<2>; N] {
        let stacked = self.get(&format!("{name}.weight"));
        let outputs = stacked.dims()[0] / N;
        std::array::from_fn(|part| {
            self.product(input.clone(), stacked.clone().narrow(0, part * outputs, outputs).transpose())
        })
    }
}

impl Attention {
    /// Turns each pair of a head's values by an angle that grows with the token's position.
    fn rotate(&self, states: Tensor<2>) -> Tensor<2> {
        let [rows, width] = states.dims();
        let in_rows_of = |states: Tensor<2>, length: usize| states.reshape([rows * width / length, length]);
        let (head_width, window) = (self.quarter_turn.dims()[0], self.cosines.dims()[1]);
        let turned = in_rows_of(states.clone(), head_width).matmul(self.quarter_turn.clone());
        let rotated = in_rows_of(states, window) * self.cosines.clone()
            + in_rows_of(turned, window) * self.sines.clone();
        in_rows_of(rotated, width)
    }
}
