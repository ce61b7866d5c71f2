//! Operators on constants alone, with which exporters compute shapes and prepare weights.

use emberling::operator;

use super::constant::{Budget, Constant, element};
use super::shape;
use super::value::ANY_ROWS;
use crate::error::{Checked, ensure};
use crate::onnx::proto::Node;

/// What `node` gives for constant inputs.
pub(super) fn fold(node: &Node, inputs: &[&Constant], budget: &mut Budget) -> Checked<Constant> {
    budget.spend(inputs.iter().map(|input| input.numbers.len()).sum())?;
    ensure!(inputs.iter().all(|input| input.strings.is_empty()), "it computes with strings");
    let map = |input: &Constant, apply: &dyn Fn(f64) -> f64| {
        Constant::new(input.dims.clone(), input.numbers.iter().map(|&number| apply(number)))
    };
    let are_lists = inputs.iter().all(|input| input.dims.len() <= 1);
    let mut is_integer = inputs.first().is_some_and(|input| input.is_integer);
    let result = match (node.op_type.as_str(), inputs) {
        ("Cast", [input]) => {
            let element = element(node.int("to", 0) as i32)?;
            is_integer = !element.is_float();
            map(input, &|number| element.round(number))
        }
        ("Sqrt", [input]) => map(input, &f64::sqrt),
        ("Reciprocal", [input]) => map(input, &f64::recip),
        ("Add", [left, right]) => combine(left, right, |left, right| left + right)?,
        ("Sub", [left, right]) => combine(left, right, |left, right| left - right)?,
        ("Mul", [left, right]) => combine(left, right, |left, right| left * right)?,
        ("Div", [left, right]) if is_integer => combine(left, right, |left, right| (left / right).trunc())?,
        ("Div", [left, right]) => combine(left, right, |left, right| left / right)?,
        ("Max", [left, right]) => combine(left, right, f64::max)?,
        ("Transpose", [input]) if input.dims.len() > 1 && swaps(node)? => input.transposed()?,
        ("Transpose", [input]) => (*input).clone(),
        ("Concat", _) if are_lists => Constant::list(inputs.iter().flat_map(|input| input.numbers.iter().copied())),
        ("Gather", [list, indices]) if are_lists => {
            let pick = |index| Ok(list.numbers[shape::axis(index, list.numbers.len())?]);
            Constant::new(indices.dims.clone(), indices.integers()?.into_iter().map(pick).collect::<Checked<Vec<_>>>()?)
        }
        // Before opset 10 the bounds were attributes.
        ("Slice", [list]) if are_lists => {
            let first = |name| node.find(name).and_then(|bounds| bounds.ints.first().copied()).unwrap_or(0);
            slice(&list.numbers, first("starts"), first("ends"))
        }
        ("Slice", [list, start, end, ..]) if are_lists => {
            ensure!(!node.has_input(4) || *inputs[inputs.len() - 1].numbers == [1.0], "only a step of 1 is supported");
            let first = |bound: &Constant| bound.numbers.first().map_or(0, |&bound| bound as i64);
            slice(&list.numbers, first(start), first(end))
        }
        _ => return Err("it is not supported on these constants".to_owned()),
    };
    // What is picked out of a shape may be a width alone.
    let is_widths = matches!(node.op_type.as_str(), "Gather" | "Slice")
        && result.numbers.iter().all(|size| size.abs() <= operator::dense::MAX_INPUTS as f64);
    Ok(Constant { is_integer, counts_rows: !is_widths && inputs.iter().any(|input| input.counts_rows), ..result })
}

/// What the `Shape` operator gives for a tensor of `dims`.
pub(super) fn sizes(node: &Node, dims: &[usize]) -> Constant {
    let all: Vec<f64> = dims.iter().map(|&size| size as f64).collect();
    let sizes = slice(&all, node.int("start", 0), node.int("end", i64::MAX));
    let counts_rows = sizes.numbers.iter().any(|&size| size > 0.0 && size % ANY_ROWS as f64 == 0.0);
    Constant { is_integer: true, counts_rows, ..sizes }
}

/// Whether a `Transpose` swaps the two axes of a matrix, and does not leave them as they are.
pub(super) fn swaps(node: &Node) -> Checked<bool> {
    let order = node.find("perm").map_or(&[1, 0][..], |perm| &perm.ints);
    ensure!(order == [1, 0] || order.iter().copied().eq(0..order.len() as i64), "only a matrix can be transposed");
    Ok(order == [1, 0])
}

/// Bounds count from the end if they are negative, and are held within the list.
fn slice(list: &[f64], start: i64, end: i64) -> Constant {
    let length = list.len() as i64;
    let place = |bound: i64| (if bound < 0 { bound + length } else { bound }).clamp(0, length) as usize;
    Constant::list(list.get(place(start)..place(end)).unwrap_or_default().iter().copied())
}

fn combine(left: &Constant, right: &Constant, apply: fn(f64, f64) -> f64) -> Checked<Constant> {
    let mut dims = if left.numbers.len() < right.numbers.len() { &right.dims } else { &left.dims }.clone();
    shape::widen(&mut dims, left.dims.len().max(right.dims.len()));
    let count = shape::count(&dims);
    let pairs = left.spread(&dims, count)?.into_iter().zip(right.spread(&dims, count)?);
    Ok(Constant::new(dims, pairs.map(|(left, right)| apply(left, right))))
}
