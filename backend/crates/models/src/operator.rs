//! Wolfcheck's own operator for ONNX Runtime, which runs an encoder's layers with the int8 kernels.

use std::{cell::Cell, thread};

use ort::{
    Error, Result,
    operator::{
        ComputeContext, Kernel, KernelContext, Operator, OperatorDomain, OperatorInput, OperatorOutput,
    },
    value::TensorElementType::{Float32, Int32},
};
use wolfcheck_kernels::{InstructionSet, Shape, Stack, Threads};

use crate::onnx::{Attribute, Graph, OWN_DOMAIN};

const NAME: &str = "Int8Layers";

/// Adds the node to a graph, and gives the name of its output.
pub fn add(graph: &mut Graph, states: &str, weights: &str, shape: Shape) -> String {
    let attributes = [
        Attribute::int("width", shape.width),
        Attribute::int("inner_width", shape.inner_width),
        Attribute::int("heads", shape.heads),
        Attribute::float("epsilon", shape.epsilon),
    ];
    graph.add_in(OWN_DOMAIN, NAME, &[states, weights], attributes)
}

pub fn domain() -> Result<OperatorDomain> {
    OperatorDomain::new(OWN_DOMAIN)?.add(Int8Layers)
}

struct Int8Layers;

impl Operator for Int8Layers {
    type Kernel<'attr> = Layers;

    fn name(&self) -> &str {
        NAME
    }

    fn inputs(&self) -> impl IntoIterator<Item = OperatorInput> {
        [OperatorInput::required(Float32), OperatorInput::required(Int32)]
    }

    fn outputs(&self) -> impl IntoIterator<Item = OperatorOutput> {
        [OperatorOutput::required(Float32)]
    }

    fn create_kernel<'attr>(&self, node: &KernelContext<'attr>) -> Result<Layers> {
        let size = |name: &str| usize::try_from(node.get::<i64>(name)?).ok();
        let stack = || {
            let (width, inner_width, heads) = (size("width")?, size("inner_width")?, size("heads")?);
            let shape = Shape { width, inner_width, heads, epsilon: node.get("epsilon")? };
            Stack::new(shape, InstructionSet::quickest()?)
        };
        Ok(Layers {
            stack: stack().ok_or_else(|| Error::new("The int8 kernels cannot run this graph here"))?,
            cores: thread::available_parallelism().map_or(1, usize::from),
        })
    }
}

struct Layers {
    stack: Stack,
    cores: usize,
}

impl Kernel for Layers {
    fn compute(&mut self, context: &ComputeContext) -> Result<()> {
        let missing = || Error::new("The int8 layers lack an input or an output");
        let (input, weights) =
            (context.input(0)?.ok_or_else(missing)?, context.input(1)?.ok_or_else(missing)?);
        let ((shape, input), (_, weights)) =
            (input.try_extract_tensor::<f32>()?, weights.try_extract_tensor::<i32>()?);
        let mut output = context.output(0, shape.to_vec())?.ok_or_else(missing)?;
        let (_, states) = output.try_extract_tensor_mut::<f32>()?;
        states.copy_from_slice(input);

        let pool = Pool { context, cores: self.cores, failure: Cell::new(None) };
        for window in states.chunks_mut((shape.iter().skip(1).product::<i64>() as usize).max(1)) {
            self.stack.run(weights, window, &pool).map_err(|error| Error::new(error.to_string()))?;
        }
        pool.failure.take().map_or(Ok(()), Err)
    }
}

/// ONNX Runtime's threads, which all graphs share.
struct Pool<'a> {
    context: &'a ComputeContext,
    cores: usize,
    failure: Cell<Option<Error>>,
}

impl Threads for Pool<'_> {
    fn count(&self) -> usize {
        self.cores
    }

    fn run(&self, tasks: usize, task: &(dyn Fn(usize) + Sync)) {
        if let Err(error) = self.context.par_for(tasks, 0, task) {
            self.failure.set(Some(error));
        }
    }
}
