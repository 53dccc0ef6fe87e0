//! The graph of ModernBERT: rotary positions, mostly local attention, and gated feed-forward layers.

use anyhow::{Context, Result, ensure};
use ndarray::{Array, Array1, Array2, Axis, arr1};

use super::{INPUT, OnlyFp32, writer::Writer};
use crate::{Precision, encoder::architecture::Architecture, onnx::Attribute};

/// Added to an attention score for each step beyond the window, which is enough to make its share zero.
const MASKED: f32 = -1e4;

impl Writer<'_> {
    pub fn modernbert(&mut self, layers: usize) -> Result<String> {
        ensure!(self.precision == Precision::Fp32, OnlyFp32);
        let config = (self.checkpoint.architecture.modern)
            .filter(|config| !(config.attention_bias || config.mlp_bias || config.norm_bias))
            .context("Only a ModernBERT with the fields of ModernBERT-base's config, and no biases, works")?;
        let norm = |writer: &mut Self, input: &str, name: &str| {
            let width = writer.checkpoint.architecture.width;
            let scale: Array1<f32> = writer.checkpoint.tensor(&[&format!("{name}.weight")], width)?;
            let (scale, epsilon) = (writer.weight(&scale)?, Attribute::float("epsilon", config.norm_eps));
            anyhow::Ok(writer.graph.add("LayerNormalization", &[input, &scale], [epsilon]))
        };
        let global = self.rotary_inputs(config.global_rope_theta)?;
        let local_mask = self.sliding_window_mask(config.local_attention / 2)?;
        let local = self.rotary_inputs(config.local_rope_theta)?;

        let words = self.word_embeddings()?;
        let embedded = self.graph.add("Gather", &[&words, INPUT], []);
        let mut states = norm(self, &embedded, "embeddings.norm")?;
        for index in 0..layers {
            let (layer, is_global) =
                (format!("layers.{index}"), index.is_multiple_of(config.global_attn_every_n_layers));
            let (rotary, mask) = if is_global { (&global, "") } else { (&local, local_mask.as_str()) };
            // The embeddings' norm serves the first layer.
            let input =
                if index == 0 { states.clone() } else { norm(self, &states, &format!("{layer}.attn_norm"))? };
            let attended = self.rotary_attention(&input, &layer, rotary, mask)?;
            states = self.graph.add("Add", &[&states, &attended], []);
            let input = norm(self, &states, &format!("{layer}.mlp_norm"))?;
            let output = self.gated_feed_forward(&input, &layer)?;
            states = self.graph.add("Add", &[&states, &output], []);
        }
        // At any depth, since a few tokens' states are otherwise large enough to dominate the average.
        norm(self, &states, "final_norm")
    }

    /// The first position, the cosines and the sines.
    fn rotary_inputs(&mut self, theta: f32) -> Result<[String; 3]> {
        let Architecture { width, heads, max_position_embeddings, .. } = self.checkpoint.architecture;
        let pairs = width / heads / 2;
        let angles = Array2::from_shape_fn((max_position_embeddings, pairs), |(position, pair)| {
            position as f32 / theta.powf(pair as f32 / pairs as f32)
        });
        let (cosines, sines) = (self.weight(&angles.cos())?, self.weight(&angles.sin())?);
        Ok([self.graph.add_integer(0), cosines, sines])
    }

    /// The bias that keeps a token's attention among its neighbours.
    fn sliding_window_mask(&mut self, radius: usize) -> Result<String> {
        let (longest, zero) =
            (self.checkpoint.architecture.max_position_embeddings, self.graph.add_integer(0));
        let length = self.graph.add("Shape", &[INPUT], [Attribute::int("start", 1)]);
        let mut positions = |shape: [usize; 4], axis: i64| {
            let all =
                self.weight(&Array::from_shape_fn(shape, |(_, _, row, column)| (row + column) as f32))?;
            let axis = self.graph.add_integer(axis);
            anyhow::Ok(self.graph.add("Slice", &[&all, &zero, &length, &axis], []))
        };
        let (rows, columns) = (positions([1, 1, longest, 1], 2)?, positions([1, 1, 1, longest], 3)?);
        let (radius, masked) = (self.weight(&arr1(&[radius as f32]))?, self.weight(&arr1(&[MASKED]))?);
        let offsets = self.graph.add("Sub", &[&rows, &columns], []);
        let distances = self.graph.add("Abs", &[&offsets], []);
        let excess = self.graph.add("Sub", &[&distances, &radius], []);
        let beyond = self.graph.add("Relu", &[&excess], []);
        Ok(self.graph.add("Mul", &[&beyond, &masked], []))
    }

    fn rotary_attention(
        &mut self,
        input: &str,
        layer: &str,
        rotary: &[String; 3],
        mask: &str,
    ) -> Result<String> {
        let Architecture { width, heads, .. } = self.checkpoint.architecture;
        let [query, key, value] = self.project(input, &format!("{layer}.attn.Wqkv"), [width, width])?;
        let [first, cosines, sines] = rotary;
        let rotate =
            |part: String| self.graph.add_fused("RotaryEmbedding", &[&part, first, cosines, sines], []);
        let [query, key] = [query, key].map(rotate);
        let inputs = [&query, &key, &value, "", "", mask];
        let context =
            self.graph.add_fused("MultiHeadAttention", &inputs, [Attribute::int("num_heads", heads)]);
        self.project(&context, &format!("{layer}.attn.Wo"), [width, width]).map(|[output]| output)
    }

    fn gated_feed_forward(&mut self, input: &str, layer: &str) -> Result<String> {
        let Architecture { width, inner_width, .. } = self.checkpoint.architecture;
        let [expanded, gate] = self.project(input, &format!("{layer}.mlp.Wi"), [width, inner_width])?;
        let activated = self.graph.add_fused("Gelu", &[&expanded], []);
        let gated = self.graph.add("Mul", &[&activated, &gate], []);
        self.project(&gated, &format!("{layer}.mlp.Wo"), [inner_width, width]).map(|[output]| output)
    }

    /// The stored matrix holds `N` projections, one under the other.
    fn project<const N: usize>(&mut self, input: &str, name: &str, sizes: [usize; 2]) -> Result<[String; N]> {
        let [inputs, outputs] = sizes;
        let stacked = self.checkpoint.tensor(&[&format!("{name}.weight")], (N * outputs, inputs))?;
        let mut products = [const { String::new() }; N];
        for (product, weight) in products.iter_mut().zip(stacked.axis_chunks_iter(Axis(0), outputs)) {
            *product = self.matmul(input, &weight.t().to_owned())?;
        }
        Ok(products)
    }
}
