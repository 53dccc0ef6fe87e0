//! Writes an encoder as an ONNX graph of ONNX Runtime's fused operators.

use std::{fs, path::Path};

use anyhow::Result;
use ndarray::{Array, Axis, Dimension, concatenate};

use super::{
    checkpoint::{Checkpoint, Layer, Linear, Norm},
    onnx::{Attribute, FLOAT, FUSED_DOMAIN, Graph, INT32, Node, Tensor, ValueInfo},
};

pub const GRAPH: &str = "model.onnx";
pub const WORD_EMBEDDINGS: &str = "word-embeddings.f32";
/// Part of a cached graph's name. Raise it when this file writes something else.
pub const VERSION: u32 = 1;

/// Writes the embeddings and the first `layers` layers into `folder`, one file for each weight.
pub fn write(checkpoint: &Checkpoint, layers: usize, folder: &Path) -> Result<()> {
    let architecture = &checkpoint.architecture;
    let mut writer = Writer {
        graph: Graph::default(),
        folder,
        heads: architecture.heads,
        epsilon: architecture.layer_norm_eps,
    };
    let mut states = writer.embed(checkpoint)?;
    for index in 0..layers {
        states = writer.layer(&checkpoint.layer(index)?, &states)?;
    }
    let graph = Graph {
        name: "encoder".into(),
        inputs: vec![ValueInfo::tensor("input_ids", INT32, &["batch", "tokens"])],
        outputs: vec![ValueInfo::tensor(&states, FLOAT, &["batch", "tokens", "width"])],
        ..writer.graph
    };
    Ok(fs::write(folder.join(GRAPH), graph.into_model_bytes())?)
}

/// The smallest graph that makes a provider start its device and its matrix library.
pub fn trial_graph() -> Vec<u8> {
    let square = |name: &str| vec![ValueInfo::tensor(name, FLOAT, &["n", "n"])];
    let product = Node {
        operator: "MatMul".into(),
        inputs: vec!["x".into(); 2],
        outputs: vec!["y".into()],
        ..Node::default()
    };
    Graph {
        name: "trial".into(),
        nodes: vec![product],
        inputs: square("x"),
        outputs: square("y"),
        ..Graph::default()
    }
    .into_model_bytes()
}

struct Writer<'a> {
    graph: Graph,
    folder: &'a Path,
    heads: usize,
    epsilon: f32,
}

impl Writer<'_> {
    fn embed(&mut self, checkpoint: &Checkpoint) -> Result<String> {
        let words = self.named_weight(WORD_EMBEDDINGS.into(), &checkpoint.word_embeddings()?)?;
        let positions = self.weight(&checkpoint.position_embeddings()?)?;
        let [scale, shift] = self.norm(&checkpoint.embedding_norm()?)?;
        // The empty names skip the segment ids and their table.
        let inputs = ["input_ids", "", &words, &positions, "", &scale, &shift];
        let states =
            self.fused("EmbedLayerNormalization", &inputs, Some(Attribute::real("epsilon", self.epsilon)));
        // ONNX Runtime's type inference needs this second output, although its schema calls it optional.
        self.graph.nodes[0].outputs.push("mask_index".into());
        Ok(states)
    }

    fn layer(&mut self, layer: &Layer, states: &str) -> Result<String> {
        let projections = [&layer.query, &layer.key, &layer.value];
        let weight = self.weight(&concatenate(Axis(1), &projections.map(|part| part.weight.view()))?)?;
        let bias = self.weight(&concatenate(Axis(0), &projections.map(|part| part.bias.view()))?)?;
        let heads = Some(Attribute::count("num_heads", self.heads));
        let context = self.fused("Attention", &[states, &weight, &bias], heads);
        let attended = self.add_and_norm(&context, &layer.attention_output, states, &layer.attention_norm)?;

        let expanded = self.multiply(&attended, &layer.expand)?;
        let bias = self.weight(&layer.expand.bias)?;
        let activated = self.fused("BiasGelu", &[&expanded, &bias], None);
        self.add_and_norm(&activated, &layer.contract, &attended, &layer.output_norm)
    }

    fn add_and_norm(&mut self, input: &str, linear: &Linear, residual: &str, norm: &Norm) -> Result<String> {
        let product = self.multiply(input, linear)?;
        let [scale, shift] = self.norm(norm)?;
        let bias = self.weight(&linear.bias)?;
        let epsilon = Some(Attribute::real("epsilon", self.epsilon));
        Ok(self.fused("SkipLayerNormalization", &[&product, residual, &scale, &shift, &bias], epsilon))
    }

    /// Leaves the bias to the fused operator that follows.
    fn multiply(&mut self, input: &str, linear: &Linear) -> Result<String> {
        let weight = self.weight(&linear.weight)?;
        Ok(self.node("", "MatMul", &[input, &weight], None))
    }

    fn fused(&mut self, operator: &str, inputs: &[&str], attribute: Option<Attribute>) -> String {
        self.node(FUSED_DOMAIN, operator, inputs, attribute)
    }

    fn node(
        &mut self,
        domain: &str,
        operator: &str,
        inputs: &[&str],
        attribute: Option<Attribute>,
    ) -> String {
        let output = format!("{operator}-{}", self.graph.nodes.len());
        self.graph.nodes.push(Node {
            inputs: inputs.iter().map(|&input| input.into()).collect(),
            outputs: vec![output.clone()],
            operator: operator.into(),
            attributes: attribute.into_iter().collect(),
            domain: domain.into(),
        });
        output
    }

    fn norm(&mut self, norm: &Norm) -> Result<[String; 2]> {
        Ok([self.weight(&norm.scale)?, self.weight(&norm.shift)?])
    }

    fn weight<D: Dimension>(&mut self, values: &Array<f32, D>) -> Result<String> {
        self.named_weight(format!("weight-{}.f32", self.graph.initializers.len()), values)
    }

    fn named_weight<D: Dimension>(&mut self, name: String, values: &Array<f32, D>) -> Result<String> {
        let in_rows = values.as_standard_layout();
        fs::write(
            self.folder.join(&name),
            bytemuck::cast_slice(in_rows.as_slice().expect("the layout is standard")),
        )?;
        self.graph.initializers.push(Tensor::external(&name, values.shape(), &name));
        Ok(name)
    }
}
