//! Adds weights and matrix products to an encoder's graph. Each method gives the name of what it added.

use std::{fs, path::Path};

use anyhow::Result;
use half::f16;
use ndarray::{Array, Array2, Dimension};

use super::WORD_EMBEDDINGS;
use crate::{
    Precision,
    encoder::checkpoint::Checkpoint,
    onnx::{Element, Graph, Tensor},
};

pub struct Writer<'a> {
    pub graph: Graph,
    pub folder: &'a Path,
    pub precision: Precision,
    pub checkpoint: &'a Checkpoint,
}

impl Writer<'_> {
    /// `weight` has a row for each input.
    pub fn matmul(&mut self, input: &str, weight: &Array2<f32>) -> Result<String> {
        let weight = self.floats(weight)?;
        Ok(self.graph.add("MatMul", &[input, &weight], []))
    }

    pub fn is_fp16(&self) -> bool {
        self.precision == Precision::Fp16
    }

    /// A weight in the type that the graph computes in.
    pub fn floats<D: Dimension>(&mut self, values: &Array<f32, D>) -> Result<String> {
        if self.is_fp16() { self.weight(&values.mapv(f16::from_f32)) } else { self.weight(values) }
    }

    /// The file is in fp32 in every graph, so that word swaps, which read it, are the same everywhere.
    pub fn word_embeddings(&mut self) -> Result<String> {
        let table = self.checkpoint.word_embeddings()?;
        let exact = self.write(WORD_EMBEDDINGS, &table)?;
        if self.is_fp16() { self.floats(&table) } else { Ok(self.graph.add_initializer(exact)) }
    }

    pub fn weight<T: Element, D: Dimension>(&mut self, values: &Array<T, D>) -> Result<String> {
        let tensor = self.write(&format!("weight-{}.{}", self.graph.initializers.len(), T::CODE), values)?;
        Ok(self.graph.add_initializer(tensor))
    }

    fn write<T: Element, D: Dimension>(&self, name: &str, values: &Array<T, D>) -> Result<Tensor> {
        let in_rows = values.as_standard_layout();
        let bytes = bytemuck::cast_slice(in_rows.as_slice().expect("the layout is standard"));
        fs::write(self.folder.join(name), bytes)?;
        Ok(Tensor::external::<T>(name, values.shape()))
    }
}
