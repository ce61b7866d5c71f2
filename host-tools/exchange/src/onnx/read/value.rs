//! What is known about each value of a graph.

use emberling::operator;

use super::constant::Constant;
use super::shape;
use crate::error::{Checked, ensure, quoted};
use crate::limits;
use crate::onnx::proto::data_type::{BFLOAT16, FLOAT, STRING, UINT64};
use crate::onnx::proto::{Node, ValueInfo};

/// Stands for a number of rows that the file leaves open. It is a prime above any width, so it is never taken for one.
pub(super) const ANY_ROWS: usize = 1_000_003;

#[derive(Clone, Debug)]
pub(super) enum Value {
    Constant(Constant),
    Rows(Rows),
    /// Which of the graph's inputs are NaN.
    Missing,
    /// The predicted class, or the probabilities under their classes' names.
    Answer,
}

/// Values that are computed from the graph's input, row by row.
#[derive(Clone, Debug)]
pub(super) struct Rows {
    /// The shape with rows outermost, even if it `is_transposed`.
    pub dims: Vec<usize>,
    /// Whether it is a matrix with a column for each record.
    pub is_transposed: bool,
    /// How many steps of the network lie behind it. A chain only ever continues from its latest step.
    pub step: usize,
    pub stage: Stage,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Stage {
    /// Up to the logits.
    Network,
    /// After the Sigmoid or the Softmax.
    Probabilities,
    /// One minus a Sigmoid.
    Complement,
    /// The complement and the Sigmoid, side by side.
    Pair,
}

impl Rows {
    /// The graph's input, and the width of its rows. Its first axis counts rows, unless it is the only one, or a `Gemm`
    /// among `nodes` transposes it.
    pub fn input(input: &ValueInfo, nodes: &[&Node]) -> Checked<(Self, usize)> {
        let name = quoted(&input.name);
        let tensor = input.kind.as_ref().and_then(|kind| kind.tensor_type.as_ref());
        let Some((code, stated)) = tensor.and_then(|tensor| Some((tensor.elem_type, tensor.shape.as_ref()?))) else {
            return Err(format!("the input {name} is not a tensor with a stated shape"));
        };
        let is_number = matches!(code, FLOAT..=UINT64 | BFLOAT16) && code != STRING;
        ensure!(is_number, "the input {name} does not hold floats or integers; import only the network");
        ensure!(
            (1..=limits::RANK).contains(&stated.dim.len()),
            "the input {name} must have 1 to {} axes",
            limits::RANK
        );
        let mut sizes: Vec<_> =
            stated.dim.iter().map(|dim| usize::try_from(dim.dim_value?).ok().filter(|&size| size > 0)).collect();
        let transposes = |node: &&Node| {
            node.op_type == "Gemm" && node.input.first() == Some(&input.name) && node.int("transA", 0) != 0
        };
        let is_transposed = sizes.len() == 2 && nodes.iter().any(transposes);
        if is_transposed {
            sizes.reverse();
        }
        let first = usize::from(sizes.len() > 1);
        ensure!(!sizes[first..].contains(&None), "the input {name} does not state its width; only its rows may vary");
        let dims: Vec<usize> = sizes.iter().map(|size| size.unwrap_or(ANY_ROWS)).collect();
        let (width, most) = (shape::count(&dims[first..]), operator::dense::MAX_INPUTS);
        ensure!(width <= most, "the input {name} is too large: {width} values a row, and the limit is {most}");
        Ok((Self { dims, is_transposed, step: 0, stage: Stage::Network }, width))
    }

    /// Refuses an operator whose `axis` does not span exactly one row of `width` values.
    pub fn check_axis(&self, axis: i64, width: usize, spans_later_axes: bool) -> Checked<()> {
        let place = shape::axis(axis, self.dims.len())?;
        ensure!(
            !self.is_transposed
                && shape::count(&self.dims[place..]) == width
                && (spans_later_axes || self.dims[place] == width),
            "its axis {axis} does not run over the {width} values of one row"
        );
        Ok(())
    }
}
