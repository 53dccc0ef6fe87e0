//! Floats in and out of safetensors.

use anyhow::{Result, bail};
use half::{bf16, f16};
use safetensors::{Dtype, tensor::TensorView};

pub fn floats(tensor: &TensorView) -> Result<Vec<f32>> {
    let halves = || tensor.data().as_chunks().0.iter().copied();
    Ok(match tensor.dtype() {
        Dtype::F32 => bytemuck::pod_collect_to_vec(tensor.data()),
        Dtype::F16 => halves().map(|bytes| f16::from_le_bytes(bytes).to_f32()).collect(),
        Dtype::BF16 => halves().map(|bytes| bf16::from_le_bytes(bytes).to_f32()).collect(),
        other => bail!("It is stored as {other:?}, but only floating-point weights work"),
    })
}

/// Each of `floats` is a name, a shape and the values in row order.
pub fn serialize(floats: &[(String, Vec<usize>, Vec<f32>)], integers: &[(&str, &[u64])]) -> Result<Vec<u8>> {
    let floats = floats.iter().map(|(name, shape, values)| {
        (name.as_str(), Dtype::F32, shape.clone(), bytemuck::cast_slice(values))
    });
    let integers = integers
        .iter()
        .map(|&(name, values)| (name, Dtype::U64, vec![values.len()], bytemuck::cast_slice(values)));
    let views = floats
        .chain(integers)
        .map(|(name, kind, shape, bytes)| Ok((name, TensorView::new(kind, shape, bytes)?)));
    Ok(safetensors::serialize(views.collect::<Result<Vec<_>>>()?, None)?)
}
