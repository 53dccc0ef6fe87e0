//! All of an encoder's layers in 8-bit integers, as one node for [our own operator](crate::operator).

use anyhow::Result;
use itertools::Itertools;
use ndarray::{Array1, Array2, Axis};
use wolfcheck_kernels::{InstructionSet, Shape, quantize};

use super::{OnlyFp32, writer::Writer};
use crate::{
    Tokenizer,
    encoder::architecture::{Architecture, Family},
    operator,
};

/// Invented texts of many kinds, one on each line. The weights are rounded to suit them.
pub const CALIBRATION: &str = include_str!("../../../data/calibration.txt");

/// Fails where the kernels do not fit the encoder or the processor.
pub fn kernels_for(architecture: &Architecture) -> Result<(Shape, InstructionSet), OnlyFp32> {
    let &Architecture { family, width, inner_width, heads, layer_norm_eps: epsilon, .. } = architecture;
    let shape = Shape { width, inner_width, heads, epsilon };
    let set = InstructionSet::quickest().filter(|_| family != Family::Modernbert && shape.is_supported());
    Ok((shape, set.ok_or(OnlyFp32)?))
}

impl Writer<'_> {
    pub fn int8_layers(&mut self, embedded: &str, layers: usize) -> Result<String> {
        let (shape, set) = kernels_for(&self.checkpoint.architecture)?;
        let ((mut states, lengths), mut words) = (self.embedded_calibration()?, Vec::new());
        for index in 0..layers {
            let layer = self.checkpoint.layer(index)?;
            let sample = layer.apply(&states, &lengths, shape.heads);
            words.extend(quantize(&layer, &states, &sample, set));
            states = sample.output;
        }
        let weights = self.weight(&Array1::from(words))?;
        Ok(operator::add(&mut self.graph, embedded, &weights, shape))
    }

    /// The windows one after another, and their lengths.
    fn embedded_calibration(&self) -> Result<(Array2<f32>, Vec<usize>)> {
        let (checkpoint, tokenizer) = (self.checkpoint, Tokenizer::open(self.folder)?);
        let (words, positions) = (checkpoint.word_embeddings()?, checkpoint.position_embeddings()?);
        let window = |text| {
            let encoding = tokenizer.0.encode_fast(text, true).map_err(anyhow::Error::from_boxed)?;
            let known = encoding.get_ids().iter().map(|&id| id as usize).filter(|&id| id < words.nrows());
            anyhow::Ok(known.take(positions.nrows()).collect_vec())
        };
        let windows: Vec<Vec<usize>> = CALIBRATION.lines().map(window).try_collect()?;
        let places = windows.iter().flat_map(|window| 0..window.len()).collect_vec();
        let embedded = words.select(Axis(0), &windows.concat()) + positions.select(Axis(0), &places);
        Ok((checkpoint.embedding_norm()?.apply(embedded), windows.iter().map(Vec::len).collect()))
    }
}
