//! Runs an encoder's graph on a batch of windows.

use std::path::Path;

use anyhow::Result;
use itertools::Itertools;
use ndarray::{Array2, Array3, ArrayView3, Axis, s};
use ort::{
    session::{Session, SessionOutputs},
    value::Tensor,
};

use super::{
    batches::{Engine, Window},
    graph::{INPUT, LENGTHS, SEGMENT_IDS, SHARES},
    pooling::means_of,
};
use crate::Runtime;

pub struct GraphSession {
    session: Session,
    runtime: Runtime,
}

impl GraphSession {
    pub fn open(runtime: &Runtime, graph: &Path) -> Result<Self> {
        Ok(Self { session: runtime.open(graph)?, runtime: runtime.clone() })
    }

    fn has_input(&self, name: &str) -> bool {
        self.session.inputs().iter().any(|input| input.name() == name)
    }
}

impl Engine for GraphSession {
    /// A row for each of the window's spans. For a window with none, the states, and then whatever else the graph
    /// gives for each token.
    type Output = Vec<Array2<f32>>;

    fn can_pad(&self) -> bool {
        self.has_input(LENGTHS)
    }

    fn run(&mut self, windows: &[&Window]) -> Result<Vec<Self::Output>> {
        let _stage = tracing::trace_span!(target: "stage", "encode");
        let tokens = || windows.iter().map(|window| &window.tokens);
        let (count, longest) = (windows.len(), tokens().map(Vec::len).max().unwrap_or(0));
        let padded =
            tokens().flat_map(|ids| (0..longest).map(|at| ids.get(at).map_or(0, |id| id.cast_signed())));
        let ids = Tensor::from_array(([count, longest], padded.collect_vec()))?;
        let lengths = Tensor::from_array(([count], tokens().map(|ids| ids.len() as i32).collect_vec()))?;
        // The token that closes a window also ends the first text of a pair.
        let segments = tokens().flat_map(|ids| {
            let first_end = ids.iter().position(|id| Some(id) == ids.last()).unwrap_or(0);
            (0..longest).map(move |at| i32::from(at > first_end && at < ids.len()))
        });
        let segments = Tensor::from_array(([count, longest], segments.collect_vec()))?;
        let shares = self.has_input(SHARES).then(|| shares(windows, longest)).transpose()?;

        let mut binding = self.session.create_binding()?;
        for (name, tensor) in [(INPUT, &ids), (SEGMENT_IDS, &segments), (LENGTHS, &lengths)] {
            if self.has_input(name) {
                binding.bind_input(name, tensor)?;
            }
        }
        let mut by_token = self.session.outputs().iter().map(|output| output.name().to_owned()).collect_vec();
        let mut means = None;
        if let Some(shares) = &shares {
            binding.bind_input(SHARES, shares)?;
            means = by_token.pop();
            // An output that is not bound stays on the device.
            if windows.iter().all(|window| !window.spans.is_empty()) {
                by_token.clear();
            }
        }
        let memory = self.runtime.output_memory()?;
        for name in by_token.iter().chain(&means) {
            binding.bind_output_to_device(name.as_str(), &memory)?;
        }
        binding.synchronize_inputs()?;
        let outputs = self.session.run_binding(&binding)?;
        binding.synchronize_outputs()?;

        let by_token: Vec<_> = by_token.iter().map(|name| view(&outputs, name)).try_collect()?;
        let means = means.map(|name| view(&outputs, &name)).transpose()?;
        let output = |(row, Window { tokens, spans }): (usize, &Window)| {
            if spans.is_empty() {
                by_token.iter().map(|values| values.slice(s![row, ..tokens.len(), ..]).to_owned()).collect()
            } else if let Some(means) = &means {
                vec![means.slice(s![row, ..spans.len(), ..]).to_owned()]
            } else {
                vec![means_of(by_token[0].index_axis(Axis(0), row), spans)]
            }
        };
        Ok(windows.iter().copied().enumerate().map(output).collect())
    }
}

/// Each token's share in the mean of each span.
fn shares(windows: &[&Window], longest: usize) -> Result<Tensor<f32>> {
    let most_spans = windows.iter().map(|window| window.spans.len()).fold(1, usize::max);
    let shape = [windows.len(), most_spans, longest];
    let mut shares = Array3::<f32>::zeros(shape);
    for (row, window) in windows.iter().enumerate() {
        for (place, span) in window.spans.iter().enumerate() {
            shares.slice_mut(s![row, place, span.clone()]).fill(1.0 / span.len() as f32);
        }
    }
    Ok(Tensor::from_array((shape, shares.into_raw_vec_and_offset().0))?)
}

fn view<'a>(outputs: &'a SessionOutputs<'_>, name: &str) -> Result<ArrayView3<'a, f32>> {
    let (shape, values) = outputs[name].try_extract_tensor::<f32>()?;
    Ok(ArrayView3::from_shape([0, 1, 2].map(|axis| shape[axis] as usize), values)?)
}
