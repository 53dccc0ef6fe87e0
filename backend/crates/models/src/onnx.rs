//! The few messages of ONNX's protocol that Wolfcheck's graphs need. Field numbers are those of `onnx.proto`.

use bytemuck::Pod;
use ndarray::{ArrayView, Dimension};
use prost::Message;

use crate::tensors::bytes_in_rows;

pub const FLOAT: i32 = 1;
pub const INT32: i32 = 6;
pub const INT64: i32 = 7;
const FUSED_DOMAIN: &str = "com.microsoft";
pub const OWN_DOMAIN: &str = "wolfcheck";
pub const ML_DOMAIN: &str = "ai.onnx.ml";

pub trait Element: Pod {
    const CODE: i32;
}

impl Element for f32 {
    const CODE: i32 = FLOAT;
}

impl Element for half::f16 {
    const CODE: i32 = 10;
}

impl Element for i32 {
    const CODE: i32 = INT32;
}

impl Element for i64 {
    const CODE: i32 = INT64;
}

#[derive(Clone, Message)]
struct Model {
    #[prost(int64, tag = "1")]
    ir_version: i64,
    #[prost(message, tag = "7")]
    graph: Option<Graph>,
    #[prost(message, repeated, tag = "8")]
    operator_sets: Vec<OperatorSet>,
}

#[derive(Clone, Message)]
struct OperatorSet {
    #[prost(string, tag = "1")]
    domain: String,
    #[prost(int64, tag = "2")]
    version: i64,
}

#[derive(Clone, Message)]
pub struct Graph {
    #[prost(message, repeated, tag = "1")]
    pub nodes: Vec<Node>,
    #[prost(string, tag = "2")]
    pub name: String,
    #[prost(message, repeated, tag = "5")]
    pub initializers: Vec<Tensor>,
    #[prost(message, repeated, tag = "11")]
    pub inputs: Vec<ValueInfo>,
    #[prost(message, repeated, tag = "12")]
    pub outputs: Vec<ValueInfo>,
}

impl Graph {
    /// Adds a node, and gives the name of its one output.
    pub fn add<const N: usize>(
        &mut self,
        operator: &str,
        inputs: &[&str],
        attributes: [Attribute; N],
    ) -> String {
        let output = format!("{operator}-{}", self.nodes.len());
        let (inputs, outputs) = (inputs.iter().map(|&input| input.into()).collect(), vec![output.clone()]);
        let (operator, attributes) = (operator.into(), attributes.into());
        self.nodes.push(Node { inputs, outputs, operator, attributes, domain: String::new() });
        output
    }

    /// The same for one of ONNX Runtime's own operators.
    pub fn add_fused<const N: usize>(
        &mut self,
        name: &str,
        inputs: &[&str],
        attributes: [Attribute; N],
    ) -> String {
        self.add_in(FUSED_DOMAIN, name, inputs, attributes)
    }

    /// The same for an operator of any domain.
    pub fn add_in<const N: usize>(
        &mut self,
        domain: &str,
        name: &str,
        inputs: &[&str],
        attributes: [Attribute; N],
    ) -> String {
        let output = self.add(name, inputs, attributes);
        self.nodes.last_mut().expect("it was just added").domain = domain.into();
        output
    }

    pub fn add_initializer(&mut self, tensor: Tensor) -> String {
        self.initializers.push_mut(tensor).name.clone()
    }

    /// Adds a list of one integer.
    pub fn add_integer(&mut self, value: i64) -> String {
        let name = format!("integer-{}", self.initializers.len());
        self.add_initializer(Tensor { integers: vec![value], ..Tensor::new(&name, INT64, &[1]) })
    }

    pub fn reads(&self, input: &str) -> bool {
        self.nodes.iter().any(|node| node.inputs.iter().any(|name| name == input))
    }

    /// Leaves out an optional input of each node of this operator.
    pub fn withhold(&mut self, input: &str, operator: &str) {
        let nodes = self.nodes.iter_mut().filter(|node| node.operator == operator);
        nodes.flat_map(|node| &mut node.inputs).filter(|name| *name == input).for_each(String::clear);
    }

    pub fn into_model(self, name: &str) -> Vec<u8> {
        // Other runtimes refuse a graph that asks for a domain which they lack.
        let operator_sets = ([("", 17), (FUSED_DOMAIN, 1), (ML_DOMAIN, 2), (OWN_DOMAIN, 1)].into_iter())
            .filter(|&(domain, _)| domain.is_empty() || self.nodes.iter().any(|node| node.domain == domain))
            .map(|(domain, version)| OperatorSet { domain: domain.into(), version })
            .collect();
        Model { ir_version: 8, graph: Some(Self { name: name.into(), ..self }), operator_sets }
            .encode_to_vec()
    }
}

#[derive(Clone, Message)]
pub struct Node {
    #[prost(string, repeated, tag = "1")]
    inputs: Vec<String>,
    #[prost(string, repeated, tag = "2")]
    pub outputs: Vec<String>,
    #[prost(string, tag = "4")]
    operator: String,
    #[prost(message, repeated, tag = "5")]
    attributes: Vec<Attribute>,
    #[prost(string, tag = "7")]
    domain: String,
}

#[derive(Clone, Message)]
pub struct Attribute {
    #[prost(string, tag = "1")]
    name: String,
    #[prost(float, optional, tag = "2")]
    f: Option<f32>,
    #[prost(int64, optional, tag = "3")]
    i: Option<i64>,
    #[prost(int64, repeated, tag = "8")]
    ints: Vec<i64>,
    #[prost(int32, tag = "20")]
    kind: i32,
}

impl Attribute {
    pub fn float(name: &str, value: f32) -> Self {
        Self { name: name.into(), f: Some(value), kind: 1, ..Self::default() }
    }

    pub fn int(name: &str, value: usize) -> Self {
        Self { name: name.into(), i: Some(value as i64), kind: 2, ..Self::default() }
    }

    pub fn ints(name: &str, values: &[usize]) -> Self {
        let ints = values.iter().map(|&value| value as i64).collect();
        Self { name: name.into(), ints, kind: 7, ..Self::default() }
    }
}

#[derive(Clone, Message)]
pub struct Tensor {
    #[prost(int64, repeated, tag = "1")]
    dims: Vec<i64>,
    #[prost(int32, tag = "2")]
    element: i32,
    #[prost(int64, repeated, tag = "7")]
    integers: Vec<i64>,
    #[prost(string, tag = "8")]
    name: String,
    #[prost(bytes, tag = "9")]
    raw_data: Vec<u8>,
    #[prost(message, repeated, tag = "13")]
    external_data: Vec<Entry>,
    #[prost(bool, tag = "14")]
    is_external: bool,
}

impl Tensor {
    fn new(name: &str, element: i32, shape: &[usize]) -> Self {
        let dims = shape.iter().map(|&size| size as i64).collect();
        Self { dims, element, name: name.into(), ..Self::default() }
    }

    /// Values that fill the file `name`, beside the graph.
    pub fn external<T: Element>(name: &str, shape: &[usize]) -> Self {
        let external_data = vec![Entry { key: "location".into(), value: name.into() }];
        Self { external_data, is_external: true, ..Self::new(name, T::CODE, shape) }
    }

    /// Values that the graph's own bytes hold.
    pub fn inline<T: Element, D: Dimension>(name: &str, values: ArrayView<T, D>) -> Self {
        Self { raw_data: bytes_in_rows(values.view()), ..Self::new(name, T::CODE, values.shape()) }
    }
}

#[derive(Clone, Message)]
struct Entry {
    #[prost(string, tag = "1")]
    key: String,
    #[prost(string, tag = "2")]
    value: String,
}

#[derive(Clone, Message)]
pub struct ValueInfo {
    #[prost(string, tag = "1")]
    name: String,
    #[prost(message, tag = "2")]
    kind: Option<Type>,
}

impl ValueInfo {
    pub fn tensor(name: &str, element: i32, axes: &[&str]) -> Self {
        let axes = axes.iter().map(|&name| Axis { name: name.into() }).collect();
        let tensor = TensorType { element, shape: Some(Shape { axes }) };
        Self { name: name.into(), kind: Some(Type { tensor: Some(tensor) }) }
    }
}

#[derive(Clone, Message)]
struct Type {
    #[prost(message, tag = "1")]
    tensor: Option<TensorType>,
}

#[derive(Clone, Message)]
struct TensorType {
    #[prost(int32, tag = "1")]
    element: i32,
    #[prost(message, tag = "2")]
    shape: Option<Shape>,
}

#[derive(Clone, Message)]
struct Shape {
    #[prost(message, repeated, tag = "1")]
    axes: Vec<Axis>,
}

#[derive(Clone, Message)]
struct Axis {
    #[prost(string, tag = "2")]
    name: String,
}
