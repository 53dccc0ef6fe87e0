//! GELU, softmax and layer norm in one pass each on the CPU, where burn's own take half of a step.
//!
//! Other devices, and tensors outside autodiff, get burn's.

mod adamw;
mod kernels;

use burn::{
    backend::{
        Autodiff, Flex,
        autodiff::{
            checkpoint::{base::Checkpointer, strategy::NoCheckpointing},
            grads::Gradients,
            ops::{Backward, Ops, OpsKind, unary},
        },
        flex::FlexTensor,
    },
    tensor::{Tensor, activation, module},
};

pub use self::adamw::adamw_step;
use self::kernels::RowFunction;

pub fn gelu(input: Tensor<2>) -> Tensor<2> {
    apply(RowFunction::Gelu, input).unwrap_or_else(|input| activation::gelu(*input))
}

/// Over the last dimension.
pub fn softmax(input: Tensor<4>) -> Tensor<4> {
    apply(RowFunction::Softmax, input).unwrap_or_else(|input| activation::softmax(*input, 3))
}

/// `scale` and `shift` are single rows.
pub fn layer_norm(input: Tensor<2>, scale: Tensor<2>, shift: Option<Tensor<2>>, epsilon: f32) -> Tensor<2> {
    let vector = |row: Tensor<2>| row.flatten::<1>(0, 1);
    match apply(RowFunction::Standardise { epsilon }, input) {
        Ok(standard) => shift.into_iter().fold(standard * scale, |scaled, shift| scaled + shift),
        Err(input) => module::layer_norm(*input, vector(scale), shift.map(vector), epsilon.into()),
    }
}

/// Gives back an input that is not for the kernels.
fn apply<const D: usize>(function: RowFunction, input: Tensor<D>) -> Result<Tensor<D>, Box<Tensor<D>>> {
    let Ok(primitive) = input.clone().try_into_primitive::<Autodiff<Flex>>() else {
        return Err(input.into());
    };
    let width = input.dims()[D - 1];
    // Unshared values are overwritten, not copied.
    drop(input);
    let (values, node) = primitive.into_parts();
    let mut values = packed(values);
    let slopes = function.forward(values.storage_mut(), width);
    let output = match function.prepare::<NoCheckpointing>([node]).compute_bound().stateful() {
        OpsKind::Tracked(step) => step.finish((values.clone(), slopes, width), values),
        OpsKind::UnTracked(step) => step.finish(values),
    };
    Ok(Tensor::from_primitive::<Autodiff<Flex>>(output))
}

impl Backward<Flex, 1> for RowFunction {
    /// The outputs, the slopes and the width of a row.
    type State = (FlexTensor, Vec<f32>, usize);

    fn backward(self, step: Ops<Self::State, 1>, gradients: &mut Gradients, _: &mut Checkpointer) {
        let (outputs, slopes, width) = step.state;
        unary::<Flex, _>(step.parents, step.node, gradients, |gradient| {
            let mut gradient = packed(gradient);
            self.pass_back(gradient.storage_mut(), outputs.storage(), &slopes, width);
            gradient
        });
    }
}

/// The same tensor, with storage that holds just its values, row after row.
fn packed(tensor: FlexTensor) -> FlexTensor {
    let is_packed =
        tensor.as_slice::<f32>().is_some_and(|values| values.len() == tensor.storage::<f32>().len());
    if is_packed { tensor } else { FlexTensor::from_data(tensor.into_data()) }
}

#[cfg(test)]
mod tests {
    use burn::tensor::{Device, TensorData};

    use super::*;

    /// Rows of 37, which no vector's width divides, from a transposed tensor with values from -12 to 12.
    fn outputs_and_gradients(function: impl Fn(Tensor<2>) -> Tensor<2>) -> Vec<f32> {
        let device = Device::flex().autodiff();
        let wave = |step: f32, height: f32| {
            let values: Vec<f32> = (0..37 * 5).map(|at| height * (at as f32 * step).sin().powi(3)).collect();
            Tensor::<2>::from_data(TensorData::new(values, [37, 5]), &device)
        };
        let input = wave(0.37, 12.0).require_grad();
        let output = function(input.clone().transpose());
        let gradient = input.grad(&(output.clone() * wave(0.91, 1.0).transpose()).sum().backward()).unwrap();
        [output, gradient].into_iter().flat_map(|tensor| crate::forward::to_array(tensor).unwrap()).collect()
    }

    fn check(fused: impl Fn(Tensor<2>) -> Tensor<2>, plain: impl Fn(Tensor<2>) -> Tensor<2>) {
        for (fused, plain) in outputs_and_gradients(fused).into_iter().zip(outputs_and_gradients(plain)) {
            assert!((fused - plain).abs() < 3e-6, "{fused} is not {plain}");
        }
    }

    #[test]
    fn outputs_and_gradients_are_those_of_burn() {
        let fused = |function| move |input| apply(function, input).unwrap();
        check(fused(RowFunction::Gelu), activation::gelu);
        check(fused(RowFunction::Softmax), |input| activation::softmax(input, 1));
        check(fused(RowFunction::Standardise { epsilon: 1e-5 }), |input| {
            let scale = Tensor::ones([37], &input.device());
            module::layer_norm(input, scale, None, 1e-5)
        });
    }
}
