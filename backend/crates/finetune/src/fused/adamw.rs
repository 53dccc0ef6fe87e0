//! AdamW with PyTorch's defaults, which the paper's code uses. On the CPU it takes one pass, where burn takes fourteen.

use burn::{
    backend::Flex,
    optim::{AdamWConfig, AdamWState, AdaptiveMomentumState, Optimizer},
    tensor::Tensor,
};

use super::{kernels::vectorised, packed};

const BETAS: [f32; 2] = [0.9, 0.999];
const EPSILON: f32 = 1e-8;
const WEIGHT_DECAY: f32 = 0.01;

/// The parameter's next values and moments.
pub fn adamw_step(
    rate: f64,
    values: Tensor<2>,
    gradient: Tensor<2>,
    moments: Option<AdamWState<2>>,
) -> (Tensor<2>, Option<AdamWState<2>>) {
    if values.clone().try_into_primitive::<Flex>().is_err() {
        let config = AdamWConfig::new().with_beta_1(BETAS[0]).with_beta_2(BETAS[1]);
        let optimiser = config.with_epsilon(EPSILON).with_weight_decay(WEIGHT_DECAY).build();
        return optimiser.step(rate, values, gradient, moments);
    }
    let (time, first, second) = match moments {
        Some(AdamWState { momentum }) => (momentum.time + 1, momentum.moment_1, momentum.moment_2),
        None => (1, values.zeros_like(), values.zeros_like()),
    };
    let [mut values, gradient, mut first, mut second] = [values, gradient, first, second].map(|tensor| {
        packed(tensor.try_into_primitive::<Flex>().expect("they are on the parameter's device"))
    });

    let [first_scale, second_scale] = BETAS.map(|beta| (1.0 - beta.powi(time as i32)).recip());
    let (rate, kept) = (rate as f32, (1.0 - rate * f64::from(WEIGHT_DECAY)) as f32);
    let moments = first.storage_mut::<f32>().iter_mut().zip(second.storage_mut::<f32>());
    let all = values.storage_mut::<f32>().iter_mut().zip(gradient.storage::<f32>()).zip(moments);
    vectorised(
        #[inline(always)]
        move || {
            for ((value, gradient), (first, second)) in all {
                *first = BETAS[0] * *first + (1.0 - BETAS[0]) * gradient;
                *second = BETAS[1] * *second + (1.0 - BETAS[1]) * gradient * gradient;
                *value =
                    kept * *value - rate * *first * first_scale / ((*second * second_scale).sqrt() + EPSILON);
            }
        },
    );

    let [values, moment_1, moment_2] = [values, first, second].map(Tensor::from_primitive::<Flex>);
    (
        values,
        Some(AdamWState { momentum: AdaptiveMomentumState { time, moment_1, moment_2, max_moment_2: None } }),
    )
}
