//! Adding nodes and constants to a graph, under names that do not clash.

use crate::onnx::proto::{Attribute, Graph, Node, Tensor, ValueInfo};

/// Each method gives the name of the value that it adds.
#[derive(Default)]
pub(super) struct Builder {
    pub graph: Graph,
}

impl Builder {
    pub fn apply(&mut self, operator: &str, inputs: &[&str]) -> String {
        self.apply_with(operator, inputs, [])
    }

    pub fn apply_with<const N: usize>(
        &mut self,
        operator: &str,
        inputs: &[&str],
        attributes: [Attribute; N],
    ) -> String {
        let name = format!("{}_{}", operator.to_lowercase(), self.graph.node.len());
        self.graph.node.push(Node {
            input: inputs.iter().map(|&input| input.to_owned()).collect(),
            output: vec![name.clone()],
            name: name.clone(),
            op_type: operator.to_owned(),
            attribute: attributes.into(),
            domain: String::new(),
        });
        name
    }

    /// `operator` on a value and a constant, which holds one number for all columns or one for each.
    pub fn with(&mut self, operator: &str, value: &str, numbers: &[f32]) -> String {
        let constant = self.list(numbers);
        self.apply(operator, &[value, &constant])
    }

    pub fn list(&mut self, numbers: &[f32]) -> String {
        self.store(Tensor::floats(&self.next_constant(), &[numbers.len()], numbers))
    }

    pub fn store(&mut self, tensor: Tensor) -> String {
        let name = tensor.name.clone();
        self.graph.initializer.push(tensor);
        name
    }

    /// Some columns of a matrix.
    pub fn gather(&mut self, matrix: &str, columns: &[usize]) -> String {
        let columns = self.store(Tensor::list(&self.next_constant(), columns.iter().map(|&at| at as i64).collect()));
        self.apply_with("Gather", &[matrix, &columns], [Attribute::int("axis", 1)])
    }

    /// Each row of `value` in another shape.
    pub fn reshape(&mut self, value: &str, row: &[usize]) -> String {
        let dims = [-1].into_iter().chain(row.iter().map(|&size| size as i64)).collect();
        let dims = self.store(Tensor::list(&self.next_constant(), dims));
        self.apply("Reshape", &[value, &dims])
    }

    pub fn concat(&mut self, matrices: &[&str]) -> String {
        self.apply_with("Concat", matrices, [Attribute::int("axis", 1)])
    }

    /// `otherwise` where `tested` is NaN, and else `value`.
    pub fn unless_nan(&mut self, tested: &str, value: &str, otherwise: &str) -> String {
        let is_nan = self.apply("IsNaN", &[tested]);
        self.apply("Where", &[&is_nan, otherwise, value])
    }

    /// Makes the last node's value an output of the graph.
    pub fn output(&mut self, name: &str, width: usize) -> String {
        self.graph.node.last_mut().expect("an output follows a node").output = vec![name.to_owned()];
        self.graph.output.push(ValueInfo::matrix(name, width));
        name.to_owned()
    }

    fn next_constant(&self) -> String {
        format!("constant_{}", self.graph.initializer.len())
    }
}
