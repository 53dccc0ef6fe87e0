//! The graph of BERT, DistilBERT and RoBERTa.

use anyhow::Result;
use ndarray::{Axis, concatenate};

use super::{
    checkpoint::{Checkpoint, Layer, Linear, Norm},
    graph::{INPUT, WORD_EMBEDDINGS},
    onnx::Attribute,
    writer::Writer,
};

pub fn write(writer: &mut Writer, checkpoint: &Checkpoint, layers: usize) -> Result<String> {
    let architecture = &checkpoint.architecture;
    let mut bert = Bert { writer, heads: architecture.heads, epsilon: architecture.layer_norm_eps };
    let embedded = bert.embed(checkpoint)?;
    (0..layers).try_fold(embedded, |states, index| bert.layer(&checkpoint.layer(index)?, &states))
}

struct Bert<'a, 'b> {
    writer: &'a mut Writer<'b>,
    heads: usize,
    epsilon: f32,
}

impl Bert<'_, '_> {
    fn embed(&mut self, checkpoint: &Checkpoint) -> Result<String> {
        let words = self.writer.named_weight(WORD_EMBEDDINGS.into(), &checkpoint.word_embeddings()?)?;
        let positions = self.writer.weight(&checkpoint.position_embeddings()?)?;
        let [scale, shift] = self.norm(&checkpoint.embedding_norm()?)?;
        // The empty names skip the segment ids and their table.
        let inputs = [INPUT, "", &words, &positions, "", &scale, &shift];
        let states = self.writer.fused(
            "EmbedLayerNormalization",
            &inputs,
            Some(Attribute::real("epsilon", self.epsilon)),
        );
        // ONNX Runtime's type inference needs this second output, although its schema calls it optional.
        self.writer.graph.nodes[0].outputs.push("mask_index".into());
        Ok(states)
    }

    /// Each bias is left to the fused operator that follows its product.
    fn layer(&mut self, layer: &Layer, states: &str) -> Result<String> {
        let projections = [&layer.query, &layer.key, &layer.value];
        let weight =
            self.writer.weight(&concatenate(Axis(1), &projections.map(|part| part.weight.view()))?)?;
        let bias = self.writer.weight(&concatenate(Axis(0), &projections.map(|part| part.bias.view()))?)?;
        let heads = Some(Attribute::count("num_heads", self.heads));
        let context = self.writer.fused("Attention", &[states, &weight, &bias], heads);
        let attended = self.add_and_norm(&context, &layer.attention_output, states, &layer.attention_norm)?;

        let expanded = self.writer.multiply(&attended, &layer.expand.weight)?;
        let bias = self.writer.weight(&layer.expand.bias)?;
        let activated = self.writer.fused("BiasGelu", &[&expanded, &bias], None);
        self.add_and_norm(&activated, &layer.contract, &attended, &layer.output_norm)
    }

    fn add_and_norm(&mut self, input: &str, linear: &Linear, residual: &str, norm: &Norm) -> Result<String> {
        let product = self.writer.multiply(input, &linear.weight)?;
        let [scale, shift] = self.norm(norm)?;
        let bias = self.writer.weight(&linear.bias)?;
        let epsilon = Some(Attribute::real("epsilon", self.epsilon));
        Ok(self.writer.fused("SkipLayerNormalization", &[&product, residual, &scale, &shift, &bias], epsilon))
    }

    fn norm(&mut self, norm: &Norm) -> Result<[String; 2]> {
        Ok([self.writer.weight(&norm.scale)?, self.writer.weight(&norm.shift)?])
    }
}
