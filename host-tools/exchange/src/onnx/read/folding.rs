//! Operators on constants alone, with which exporters compute shapes and prepare weights.

use super::constant::{Budget, Constant, element};
use super::shape;
use crate::error::{Checked, ensure};
use crate::onnx::proto::Node;

/// What `node` gives for constant inputs.
pub(super) fn fold(node: &Node, inputs: &[&Constant], budget: &mut Budget) -> Checked<Constant> {
    budget.spend(inputs.iter().map(|input| input.numbers.len()).sum())?;
    let map = |input: &Constant, apply: &dyn Fn(f64) -> f64| {
        Ok(Constant::new(input.dims.clone(), input.numbers.iter().map(|&number| apply(number))))
    };
    let are_lists = inputs.iter().all(|input| input.dims.len() <= 1 && input.strings.is_empty());
    match (node.op_type.as_str(), inputs) {
        ("Cast", [input]) if input.strings.is_empty() => {
            let element = element(node.int("to", 0) as i32)?;
            map(input, &|number| element.round(number))
        }
        (_, _) if inputs.iter().any(|input| !input.strings.is_empty()) => Err("it computes with strings".to_owned()),
        ("Sqrt", [input]) => map(input, &f64::sqrt),
        ("Reciprocal", [input]) => map(input, &f64::recip),
        ("Add", [left, right]) => combine(left, right, |left, right| left + right),
        ("Sub", [left, right]) => combine(left, right, |left, right| left - right),
        ("Mul", [left, right]) => combine(left, right, |left, right| left * right),
        ("Div", [left, right]) => combine(left, right, |left, right| left / right),
        ("Max", [left, right]) => combine(left, right, f64::max),
        ("Transpose", [input]) if swaps(node)? => input.transposed(),
        ("Transpose", [input]) => Ok((*input).clone()),
        ("Concat", _) if are_lists => Ok(Constant::list(inputs.iter().flat_map(|input| input.numbers.iter().copied()))),
        ("Gather", [list, indices]) if are_lists => {
            let pick = |index| Ok(list.numbers[shape::axis(index, list.numbers.len())?]);
            let picked = indices.integers()?.into_iter().map(pick).collect::<Checked<Vec<_>>>()?;
            Ok(Constant::new(indices.dims.clone(), picked))
        }
        ("Slice", [list, start, end, rest @ ..])
            if are_lists && rest.get(1).is_none_or(|step| *step.numbers == [1.0]) =>
        {
            let first = |bound: &Constant| bound.numbers.first().map_or(0, |&bound| bound as i64);
            Ok(slice(&list.numbers, first(start), first(end)))
        }
        _ => Err("it is not supported on these constants".to_owned()),
    }
}

/// Whether a `Transpose` swaps the two axes of a matrix, and does not leave them as they are.
pub(super) fn swaps(node: &Node) -> Checked<bool> {
    let order = node.find("perm").map_or(&[1, 0][..], |perm| &perm.ints);
    ensure!(order == [1, 0] || order.iter().copied().eq(0..order.len() as i64), "only a matrix can be transposed");
    Ok(order == [1, 0])
}

/// Bounds count from the end if they are negative, and are held within the list.
pub(super) fn slice(list: &[f64], start: i64, end: i64) -> Constant {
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
