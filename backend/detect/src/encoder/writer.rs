//! Adds nodes and weights to a graph. Each method gives the name of what it added.

use std::{fs, path::Path};

use anyhow::Result;
use ndarray::{Array, Array2, Dimension};

use super::onnx::{Attribute, FUSED_DOMAIN, Graph, Node, Tensor};

pub struct Writer<'a> {
    pub graph: Graph,
    pub folder: &'a Path,
}

impl Writer<'_> {
    /// `weight` has a row for each input.
    pub fn multiply(&mut self, input: &str, weight: &Array2<f32>) -> Result<String> {
        let weight = self.weight(weight)?;
        Ok(self.plain("MatMul", &[input, &weight], None))
    }

    pub fn plain(&mut self, operator: &str, inputs: &[&str], attribute: Option<Attribute>) -> String {
        self.node("", operator, inputs, attribute)
    }

    pub fn fused(&mut self, operator: &str, inputs: &[&str], attribute: Option<Attribute>) -> String {
        self.node(FUSED_DOMAIN, operator, inputs, attribute)
    }

    fn node(
        &mut self,
        domain: &str,
        operator: &str,
        inputs: &[&str],
        attribute: Option<Attribute>,
    ) -> String {
        let attributes = attribute.into_iter().collect();
        self.graph.add(
            Node { operator: operator.into(), attributes, domain: domain.into(), ..Node::default() },
            inputs,
        )
    }

    pub fn integer(&mut self, value: i64) -> String {
        let name = format!("integer-{}", self.graph.initializers.len());
        self.graph.initializers.push(Tensor::integer(&name, value));
        name
    }

    pub fn weight<D: Dimension>(&mut self, values: &Array<f32, D>) -> Result<String> {
        self.named_weight(format!("weight-{}.f32", self.graph.initializers.len()), values)
    }

    pub fn named_weight<D: Dimension>(&mut self, name: String, values: &Array<f32, D>) -> Result<String> {
        let in_rows = values.as_standard_layout();
        fs::write(
            self.folder.join(&name),
            bytemuck::cast_slice(in_rows.as_slice().expect("the layout is standard")),
        )?;
        self.graph.initializers.push(Tensor::external(&name, values.shape(), &name));
        Ok(name)
    }
}
