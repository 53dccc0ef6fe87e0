//! The graph of BERT, DistilBERT and RoBERTa.

use anyhow::Result;
use ndarray::{Axis, concatenate};

use super::{INPUT, LENGTHS, SEGMENT_IDS, writer::Writer};
use crate::{
    Precision,
    encoder::checkpoint::{Layer, Linear, Norm},
    onnx::Attribute,
};

impl Writer<'_> {
    pub fn bert(&mut self, layers: usize) -> Result<String> {
        let (checkpoint, words) = (self.checkpoint, self.word_embeddings()?);
        let positions = self.floats(&checkpoint.position_embeddings()?)?;
        let norm = checkpoint.embedding_norm()?;
        let (scale, shift) = (self.floats(&norm.scale)?, self.floats(&norm.shift)?);
        // Empty names skip the segment ids and their table.
        let (segment_ids, segments) = if checkpoint.architecture.reads_pairs() {
            (SEGMENT_IDS, self.floats(&checkpoint.segment_embeddings()?)?)
        } else {
            ("", String::new())
        };
        let inputs = [INPUT, segment_ids, &words, &positions, &segments, &scale, &shift];
        let epsilon = Attribute::float("epsilon", norm.epsilon);
        let embedded = self.graph.add_fused("EmbedLayerNormalization", &inputs, [epsilon]);
        // ONNX Runtime's type inference needs this second output, although its schema calls it optional.
        self.graph.nodes[0].outputs.push("mask_index".into());
        if self.precision == Precision::Int8 {
            return self.int8_layers(&embedded, layers);
        }
        (0..layers).try_fold(embedded, |states, index| self.bert_layer(&checkpoint.layer(index)?, &states))
    }

    /// Each bias is left to the fused operator that follows its product.
    fn bert_layer(&mut self, layer: &Layer, states: &str) -> Result<String> {
        let projections = [&layer.query, &layer.key, &layer.value];
        let weight = concatenate(Axis(1), &projections.map(|part| part.weight.view()))?;
        let bias = self.floats(&concatenate(Axis(0), &projections.map(|part| part.bias.view()))?)?;
        let projected = self.matmul(states, &weight)?;
        let split = self.graph.add("Split", &[&projected], [Attribute::int("axis", 2)]);
        let parts = [0, 1, 2].map(|part| format!("{split}-{part}"));
        self.graph.nodes.last_mut().expect("it was just added").outputs = parts.to_vec();
        let inputs: [&str; 5] = [&parts[0], &parts[1], &parts[2], &bias, LENGTHS];
        let heads = Attribute::int("num_heads", self.checkpoint.architecture.heads);
        let context = self.graph.add_fused("MultiHeadAttention", &inputs, [heads]);
        let output = self.matmul(&context, &layer.attention_output.weight)?;
        let attended = self.add_and_norm(&output, &layer.attention_output, states, &layer.attention_norm)?;

        let expanded = self.matmul(&attended, &layer.intermediate.weight)?;
        let bias = self.floats(&layer.intermediate.bias)?;
        let activated = self.graph.add_fused("BiasGelu", &[&expanded, &bias], []);
        let output = self.matmul(&activated, &layer.output.weight)?;
        self.add_and_norm(&output, &layer.output, &attended, &layer.output_norm)
    }

    fn add_and_norm(&mut self, product: &str, linear: &Linear, skip: &str, norm: &Norm) -> Result<String> {
        let [scale, shift, bias] = [&norm.scale, &norm.shift, &linear.bias].map(|values| self.floats(values));
        let inputs = [product, skip, &scale?, &shift?, &bias?];
        Ok(self.graph.add_fused(
            "SkipLayerNormalization",
            &inputs,
            [Attribute::float("epsilon", norm.epsilon)],
        ))
    }
}
