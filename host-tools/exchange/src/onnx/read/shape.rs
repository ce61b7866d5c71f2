//! The operators that change a tensor's shape and leave its values in order.

use crate::error::{Checked, ensure};
use crate::limits;
use crate::onnx::proto::Node;

/// How many values a shape holds, or the most that `usize` does.
pub(super) fn count(dims: &[usize]) -> usize {
    dims.iter().fold(1, |count, &size| size.saturating_mul(count))
}

/// One of `rank` places, which counts from the end if it is negative.
pub(super) fn axis(axis: i64, rank: usize) -> Checked<usize> {
    let place = usize::try_from(if axis < 0 { axis + rank as i64 } else { axis });
    place.ok().filter(|&place| place < rank).ok_or_else(|| format!("the axis or index {axis} is not among {rank}"))
}

/// The shape after `Flatten`, `Reshape`, `Squeeze` or `Unsqueeze`. `list` holds the sizes or the axes.
pub(super) fn reshaped(node: &Node, dims: &[usize], list: Option<&[i64]>) -> Checked<Vec<usize>> {
    let axes = |list: &[i64], rank| list.iter().map(|&listed| axis(listed, rank)).collect::<Checked<Vec<_>>>();
    let new: Vec<usize> = match (node.op_type.as_str(), list) {
        ("Flatten", _) => {
            let stated = node.int("axis", 1);
            let (outer, inner) = dims.split_at(axis(stated, dims.len() + usize::from(stated >= 0))?);
            vec![count(outer), count(inner)]
        }
        ("Squeeze", None) => dims.iter().copied().filter(|&size| size != 1).collect(),
        ("Squeeze", Some(list)) => {
            let axes = axes(list, dims.len())?;
            (0..dims.len()).filter(|place| !axes.contains(place)).map(|place| dims[place]).collect()
        }
        ("Unsqueeze", Some(list)) => {
            let (rank, mut sizes) = (dims.len() + list.len(), dims.iter().copied());
            let axes = axes(list, rank)?;
            (0..rank).map(|place| if axes.contains(&place) { 1 } else { sizes.next().unwrap_or(1) }).collect()
        }
        (_, Some(list)) => {
            let copies = node.int("allowzero", 0) == 0;
            let size = |(place, &size): (usize, &i64)| match size {
                0 if copies => dims.get(place).copied().unwrap_or(0),
                -1 => 1,
                _ => usize::try_from(size).unwrap_or(0),
            };
            let mut new: Vec<usize> = list.iter().enumerate().map(size).collect();
            if let Some(open) = list.iter().position(|&size| size == -1) {
                new[open] = count(dims) / count(&new).max(1);
            }
            new
        }
        (_, None) => return Err("it states no shape or axes".to_owned()),
    };
    ensure!(new.len() <= limits::RANK, "it gives more than the limit of {} dimensions", limits::RANK);
    ensure!(count(&new) == count(dims), "the new shape {:?} does not hold the same values", list.unwrap_or_default());
    Ok(new)
}

/// Puts axes of one in front, as broadcasting against a tensor of `rank` does.
pub(super) fn widen(dims: &mut Vec<usize>, rank: usize) {
    dims.splice(..0, std::iter::repeat_n(1, rank.saturating_sub(dims.len())));
}
