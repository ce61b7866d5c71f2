//! The operators that depend on where the pixels lie: convolutions, poolings, padding and concatenation.

use emberling_model::{AveragePool, Concatenate, Convolution, Dense, MaxPool, Operator, Pad, Shape, Window, transpose};

use super::super::constant::Constant;
use super::super::operators::REMEDY;
use super::super::shape;
use super::operators::only_number;
use super::{Builder, Channels, View};
use crate::element::narrow;
use crate::error::{Checked, ensure};
use crate::onnx::proto::Node;

impl Builder {
    /// The graph's tensor for `view`, in the shape that it has with its `channels` there.
    pub(super) fn pixels(&mut self, view: &View, channels: Channels) -> Checked<(usize, Shape)> {
        ensure!(
            view.has(channels),
            "it reads {:?} in another order than the layer before gives, or with too many axes",
            view.row()
        );
        let (tensor, shape) = (self.settle(view)?.tensor, channels.shape(view.row()));
        Ok((self.reshaped(tensor, shape)?, shape))
    }

    /// Adds a node, whose result has the axes of `like`.
    fn add_like(&mut self, inputs: &[usize], operator: Operator, like: &View, channels: Channels) -> Checked<View> {
        let tensor = self.add(inputs, operator)?;
        let (sizes, axes) = (self.shape(tensor).sizes(), channels.axes(like.row().len()));
        Ok(View::new(
            tensor,
            [like.dims[0]].into_iter().chain(axes.into_iter().map(|axis| sizes[axis])).collect(),
            channels,
        ))
    }

    pub(super) fn concatenate(&mut self, node: &Node, views: &[&View]) -> Checked<View> {
        let channels =
            if views.iter().all(|view| view.has(Channels::First)) { Channels::First } else { Channels::Last };
        let tensors = views.iter().map(|view| Ok(self.pixels(view, channels)?.0)).collect::<Checked<Vec<_>>>()?;
        ensure!(
            views.iter().all(|view| view.dims.len() == views[0].dims.len()),
            "its inputs differ in their number of axes"
        );
        let axis = own_axis(node.int("axis", 0), views[0], channels)?;
        self.add_like(&tensors, Operator::Concatenate(Concatenate(axis as u8)), views[0], channels)
    }

    pub(super) fn read_spatial(&mut self, node: &Node, view: &View, constants: &[&Constant]) -> Checked<View> {
        let operator = node.op_type.as_str();
        let listed = |name| constants.first().map_or_else(|| Ok(integers(node, name).into()), |list| list.integers());
        let slides = operator == "Conv" || operator.ends_with("Pool");
        ensure!(slides || matches!(operator, "Pad" | "ReduceMean" | "ReduceMax"), "it is not supported here; {REMEDY}");
        ensure!(
            !slides || (2..=3).contains(&view.row().len()),
            "it slides in {} dimensions, and only 1 or 2 are supported",
            view.row().len() - 1
        );
        let channels = if slides || view.has(Channels::First) { Channels::First } else { Channels::Last };
        let (mut tensor, input) = self.pixels(view, channels)?;
        let pool = |window| match operator.contains("Max") {
            true => Operator::MaxPool(MaxPool { window }),
            false => Operator::AveragePool(AveragePool { window, is_mean: !matches!(operator, "AveragePool") }),
        };
        let added = match (operator, constants) {
            ("Conv", [weights, bias @ ..]) => {
                ensure!(
                    weights.dims.len() == view.dims.len() && !weights.numbers.is_empty(),
                    "its weights have the shape {:?}",
                    weights.dims
                );
                let window = window(node, &Vec::from_iter(weights.dims[2..].iter().map(|&size| size as i64)), input)?;
                Operator::Convolution(self.convolution(node.int("group", 1), window, weights, bias.first(), input)?)
            }
            ("MaxPool" | "AveragePool", []) => {
                let mut window = window(node, integers(node, "kernel_shape"), input)?;
                let stated = window.padding;
                if node.int("ceil_mode", 0) != 0 {
                    for (axis, [before, after]) in window.padding.iter_mut().enumerate() {
                        let (stride, size) = (usize::from(window.stride[axis].max(1)), usize::from(window.size[axis]));
                        let end = input.sizes()[axis] + usize::from(*before);
                        // A last window is added only if it starts before the input ends.
                        let last = (end + usize::from(*after)).saturating_sub(size).next_multiple_of(stride);
                        *after = if last < end {
                            small((last + size).saturating_sub(end) as i64)?.max(*after)
                        } else {
                            *after
                        };
                    }
                }
                if node.int("count_include_pad", 0) != 0 && stated != [[0; 2]; 2] {
                    tensor = self.add(&[tensor], Operator::Pad(Pad([stated[0], stated[1], [0, 0]])))?;
                    window.padding = [0, 1].map(|axis| [0, window.padding[axis][1] - stated[axis][1]]);
                }
                pool(window)
            }
            ("GlobalAveragePool" | "GlobalMaxPool", []) => {
                pool(Window::new([small(input.height as i64)?, small(input.width as i64)?], [1, 1]))
            }
            ("ReduceMean" | "ReduceMax", _) => {
                let (axes, mut size) = (listed("axes")?, [1, 1]);
                ensure!(!axes.is_empty(), "it reduces all axes");
                for &axis in &axes {
                    let axis = own_axis(axis, view, channels)?;
                    *size.get_mut(axis).ok_or("it reduces the channels, and only pixels can be")? =
                        small(input.sizes()[axis] as i64)?;
                }
                let mut result = self.add_like(&[tensor], pool(Window::new(size, [1, 1])), view, channels)?;
                let is_kept = |place| {
                    node.int("keepdims", 1) != 0
                        || !axes.iter().any(|&axis| shape::axis(axis, view.dims.len()) == Ok(place))
                };
                result.dims =
                    (0..view.dims.len()).filter(|&place| is_kept(place)).map(|place| result.dims[place]).collect();
                return Ok(result);
            }
            ("Pad", _) => {
                let (amounts, mut pad) = (listed("pads")?, Pad([[0; 2]; 3]));
                let value = if node.has_input(2) { only_number(constants.get(1))? } else { node.float("value", 0.0) };
                let is_plain =
                    node.text("mode").is_none_or(|mode| mode == b"constant") && value == 0.0 && !node.has_input(3);
                ensure!(
                    is_plain && amounts.len() == 2 * view.dims.len(),
                    "it can only add zeros, with two amounts for each axis"
                );
                let (before, after) = amounts.split_at(view.dims.len());
                for (axis, (&before, &after)) in
                    (0..).zip(before.iter().zip(after)).filter(|(_, pair)| *pair != (&0, &0))
                {
                    pad.0[own_axis(axis, view, channels)?] = [small(before)?, small(after)?];
                }
                Operator::Pad(pad)
            }
            _ => return Err(format!("it is not supported here; {REMEDY}")),
        };
        self.add_like(&[tensor], added, view, channels)
    }

    /// Groups other than depthwise ones become a plain convolution, with zeros for the channels that a filter does not read.
    fn convolution(
        &mut self,
        groups: i64,
        window: Window,
        weights: &Constant,
        bias: Option<&&Constant>,
        input: Shape,
    ) -> Checked<Convolution> {
        let (outputs, read, taps) = (weights.dims[0], weights.dims[1], shape::count(&weights.dims[2..]));
        let groups = usize::try_from(groups).unwrap_or(0);
        ensure!(
            read.checked_mul(groups) == Some(input.channels) && outputs.is_multiple_of(groups),
            "its {outputs} filters read {read} channels in {groups} groups, but it is given {}",
            input.channels
        );
        let is_depthwise = read == 1;
        let depth = if is_depthwise { 1 } else { input.channels };
        self.budget.spend(shape::count(&[outputs, taps, depth]))?;
        let biases = bias.map_or(vec![0.0; outputs], |bias| narrow(&bias.numbers));
        ensure!(biases.len() == outputs, "it has {} biases for {outputs} filters", biases.len());
        let mut filters =
            Dense { inputs: taps * depth, weights: vec![0.0; outputs * taps * depth], biases, norm: None };
        for (filter, (row, stated)) in
            filters.weights.chunks_mut(taps * depth).zip(weights.numbers.chunks(taps * read)).enumerate()
        {
            let first = if is_depthwise { 0 } else { filter / (outputs / groups) * read };
            for (pixel, own) in row.chunks_mut(depth).zip(transpose(&narrow(stated), taps).chunks(read)) {
                pixel[first..first + read].copy_from_slice(own);
            }
        }
        Ok(Convolution { window, is_depthwise, filters })
    }
}

/// Which of a [`Shape`]'s three an axis of `view` is.
fn own_axis(axis: i64, view: &View, channels: Channels) -> Checked<usize> {
    let place = shape::axis(axis, view.dims.len())?.checked_sub(1).ok_or("it works along the axis of the rows")?;
    Ok(channels.axes(view.row().len())[place])
}

fn integers<'a>(node: &'a Node, name: &str) -> &'a [i64] {
    node.find(name).map_or(&[], |list| &list.ints)
}

fn small(number: i64) -> Checked<u16> {
    number.try_into().map_err(|_| format!("it has a size of {number}, and the limits are 0 and 65535"))
}

/// The window of this `size`, with a node's strides, dilations and padding.
fn window(node: &Node, size: &[i64], input: Shape) -> Checked<Window> {
    let pair = |list: &[i64], default: u16| match *list {
        [] => Ok([default; 2]),
        [across] => Ok([default, small(across)?]),
        [down, across] => Ok([small(down)?, small(across)?]),
        _ => Err("it slides in more than 2 dimensions".to_owned()),
    };
    let (before, after) = integers(node, "pads").split_at(integers(node, "pads").len() / 2);
    let (before, after, dilation) = (pair(before, 0)?, pair(after, 0)?, pair(integers(node, "dilations"), 1)?);
    let padding = [0, 1].map(|axis| [before[axis], after[axis]]);
    let window = Window { size: pair(size, 1)?, stride: pair(integers(node, "strides"), 1)?, dilation, padding };
    Ok(match node.text("auto_pad") {
        Some(b"SAME_UPPER") => window.same(input),
        Some(b"SAME_LOWER") => {
            Window { padding: window.same(input).padding.map(|[before, after]| [after, before]), ..window }
        }
        _ => window,
    })
}
