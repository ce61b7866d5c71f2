//! How often the loops of an image's node turn at worst.

use emberling::Layout;
use emberling::image::{Axis, FilterOrder, Filters, Form, Geometry, Node};
use emberling::operator::Operator;
use emberling::operator::combine::{Arithmetic, Operands};
use emberling::operator::function::Function;
use emberling::operator::place::Placement;

use super::dense;
use crate::worst_case::Loops;

/// Those of `node`, on the core that reads `layout`.
pub(crate) fn loops(node: &Node, layout: Layout) -> Option<Loops> {
    if node.is_dense() {
        return Some(dense::loops(node, layout));
    }
    let (operator, outputs) = (node.operator()?, node.outputs());
    let is_checked = node.has(Node::READS_INPUT) && node.has(Node::FLOAT_INPUT);
    let mut loops = vec![("layer", 1), ("checked input", if is_checked { node.inputs() } else { 0 })];
    let code = |word: usize, byte: usize| node.constants().get(word).map_or(0, |codes| codes.to_le_bytes()[byte]);
    let bounded = |bounds: [u8; 2]| ("bounded output", if bounds == [0, 255] { 0 } else { outputs });
    match (operator, geometry(node), node.filters()) {
        (_, _, Some(filters)) => {
            let is_moved = node.offsets()[0] == node.offsets()[1] && filters.lead > 0;
            loops.extend([("moved input", if is_moved { node.inputs() } else { 0 }), bounded(filters.bounds)]);
            loops.extend(if operator == Operator::Depthwise { depthwise(&filters) } else { plain(&filters, layout) });
        }
        (Operator::ConvolutionF32, Some(geometry), _) => {
            let (pixels, is_plain) = (geometry.pixels(), weights(node) == geometry.patch() * geometry.filters);
            let (input, product) =
                if is_plain { ("input", "product") } else { ("depthwise input", "depthwise product") };
            let blocks =
                if is_plain { geometry.filters / 16 + (geometry.filters % 16).count_ones() as usize } else { 0 };
            loops.extend([("output", outputs), (input, pixels * geometry.patch()), (product, products(node))]);
            loops.extend([("tile", pixels * geometry.patch() * blocks), ("tap", pixels * geometry.taps())]);
            loops.extend(gathering(&geometry, pixels));
        }
        (_, Some(geometry), _) => {
            // Only the taps within the input are visited.
            let taps =
                |axis: Axis| (0..axis.output).map(|place| axis.taps_inside(axis.start(place)).len()).sum::<usize>();
            let (windows, rows, pixels) =
                (geometry.pixels(), taps(geometry.down), taps(geometry.down) * taps(geometry.across));
            let (later, [words, bytes]) = (pixels - windows, [geometry.channels / 4, geometry.channels % 4]);
            let is_mean = operator == Operator::AveragePool && node.constants().get(2 + Geometry::WORDS) != Some(&0);
            loops.extend([("window", windows), ("row", rows * geometry.across.output), ("later pixel", later)]);
            loops.extend([("skipped tap", edges(&geometry) * (geometry.down.window + geometry.across.window))]);
            loops.extend([(
                if is_mean {
                    "rescaled output"
                } else if bytes == 0 {
                    "output"
                } else {
                    "odd output"
                },
                outputs,
            )]);
            loops.extend([
                ("word", later * words),
                ("byte", later * bytes),
                ("vector", later * geometry.channels.div_ceil(16)),
            ]);
            loops.extend([("pixel with words", later * words.min(1))]);
            loops.extend(
                (operator == Operator::AveragePool)
                    .then(|| bounded([2, 3].map(|byte| code(2 + Geometry::WORDS + 2, byte)))),
            );
        }
        (Operator::Combine | Operator::CombineF32, ..) => {
            let (operands, size) = (Operands::read(node)?, if operator == Operator::Combine { 1 } else { 4 });
            let right = Some(operands.constant.len() / size).filter(|&length| length > 0).unwrap_or(node.inputs());
            let is_quick = operands.rescaling.get(1).is_none_or(|&exponent| (-22..0).contains(&(exponent as i32)));
            let is_sum = operands.arithmetic != Arithmetic::Multiply && is_quick;
            loops.extend([(if is_sum { "sum" } else { "product" }, outputs), ("repetition", outputs / right)]);
            loops.extend((operator == Operator::Combine).then(|| bounded([1, 2].map(|byte| code(6, byte)))));
        }
        (Operator::Place, ..) => {
            let [rows, columns, _] = Placement::read(node)?.0.input;
            loops.extend([("output", outputs), ("input", node.inputs()), ("row", rows), ("pixel", rows * columns)]);
        }
        (Operator::FunctionF32, ..) if matches!(Function::read(node.constants())?, Function::Clip(..)) => {
            loops.push(("clip", outputs))
        }
        _ => loops.push(("output", outputs)),
    }
    Some(loops)
}

/// The windows that reach past an edge.
fn edges(geometry: &Geometry) -> usize {
    let inside =
        |axis: Axis| (0..axis.output).filter(|&place| axis.taps_inside(axis.start(place)).len() == axis.window).count();
    geometry.pixels() - inside(geometry.down) * inside(geometry.across)
}

/// For copying so many windows into patches. Those at an edge are filled first, and dilated ones go column by column.
fn gathering(geometry: &Geometry, windows: usize) -> Loops {
    let (edges, columns) = (edges(geometry), if geometry.across.dilation == 1 { 1 } else { geometry.across.window });
    let parted = if geometry.across.dilation == 1 { edges } else { windows };
    let value = if geometry.channels.is_multiple_of(4) { "gathered value" } else { "gathered odd value" };
    vec![
        ("gathered window", windows),
        ("parted window", parted * columns),
        ("gathered row", windows * geometry.down.window * columns),
        (value, windows * geometry.patch()),
        ("filled value", edges * geometry.patch()),
    ]
}

/// For turning sums into codes. Filters past the last whole block of four take a slower loop.
fn rescaling(filters: &Filters) -> Loops {
    let (pixels, count) = (filters.geometry.pixels(), filters.geometry.filters);
    let form = ["long output", "short output", "signed output"][filters.form as usize];
    vec![
        (form, pixels * count.next_multiple_of(filters.order.lanes)),
        ("odd output", pixels * (count % 4)),
        ("window", pixels),
    ]
}

fn plain(filters: &Filters, layout: Layout) -> Loops {
    let (geometry, FilterOrder { inputs, padded, tiling, .. }) = (&filters.geometry, filters.order);
    let (pixels, is_undilated) = (geometry.pixels(), geometry.across.dilation == 1);
    if filters.order.is_paired {
        let (pairs, is_direct) =
            (pixels.div_ceil(2), is_undilated && (geometry.channels * geometry.across.window).is_multiple_of(4));
        let block = if filters.form == Form::Signed { "signed paired block" } else { "paired block" };
        let copied = if padded == geometry.filters { pixels % 2 } else { pairs };
        let mut loops = gathering(geometry, 2 * if is_direct { edges(geometry).min(pairs) } else { pairs });
        loops.extend([("pair", pairs), (block, pairs * padded), ("paired tile", pairs * padded * inputs / 4)]);
        loops.extend([("widened input", pairs * inputs), ("widened row", pairs * geometry.down.window)]);
        loops.extend([("copied pair", copied), ("copied output", copied * padded)]);
        return loops;
    }
    let (block, group) = tiling.map_or((1, 1), |tiling| (tiling.block, tiling.group));
    let (groups, blocks) = (inputs.div_ceil(group), padded / block);
    let (passes, is_in_one_piece) =
        (groups.div_ceil(112), geometry.down.window == 1 && is_undilated && edges(geometry) == 0);
    let is_gathered = !is_in_one_piece || layout == Layout::Neon && !inputs.is_multiple_of(4);
    let mut loops = [rescaling(filters), gathering(geometry, if is_gathered { pixels } else { 0 })].concat();
    loops.extend([
        ("input", pixels * inputs),
        ("pass", pixels * passes),
        ("block", pixels * passes * blocks),
        ("tile", pixels * groups * blocks),
    ]);
    // NEON takes the last few pixels alone, and RV32 takes only as much of the last block as it needs.
    let lanes =
        [2, 8, 12].into_iter().find(|&width| geometry.filters % 16 <= width).unwrap_or(16) + geometry.filters / 16 * 16;
    loops.extend((layout == Layout::Neon).then_some(("lone tile", pixels % 4 * groups * blocks)));
    loops.extend((layout == Layout::RiscV).then_some(("lane", pixels * groups * lanes)));
    loops
}

fn depthwise(filters: &Filters) -> Loops {
    let (geometry, order) = (&filters.geometry, filters.order);
    let (blocks, taps) = (order.padded / order.lanes, geometry.pixels() * geometry.taps());
    if let Some((_, words)) = order.plane {
        let word = if filters.form == Form::Signed { "signed plane word" } else { "plane word" };
        return vec![("plane", blocks), (word, blocks * words), ("plane output", geometry.outputs())];
    }
    // A block is quick if each of its lanes has a channel of its own.
    let quick = if geometry.filters == geometry.channels { geometry.filters / order.lanes } else { 0 };
    let listed = (2 * edges(geometry) + 1).min(geometry.pixels());
    let mut loops = rescaling(filters);
    loops.extend([
        ("block", geometry.pixels() * blocks),
        ("tile", taps * quick),
        ("slow tile", taps * (blocks - quick)),
    ]);
    loops.extend([("slow window", geometry.pixels() * (blocks - quick).min(1)), ("padded filter", order.padded)]);
    loops.extend([("listed row", listed * geometry.down.window), ("listed tap", listed * geometry.taps())]);
    loops
}

/// How a node slides its window, if it has one.
pub fn geometry(node: &Node) -> Option<Geometry> {
    let start = match node.operator()? {
        Operator::Convolution | Operator::Depthwise | Operator::AveragePool => 2,
        Operator::MaxPool | Operator::MaxPoolF32 | Operator::ConvolutionF32 | Operator::AveragePoolF32 => 0,
        _ => return None,
    };
    Geometry::read(&mut node.constants().get(start..)?)
}

/// The weights of a node, without any padding.
pub fn weights(node: &Node) -> usize {
    match (node.operator(), geometry(node)) {
        (Some(Operator::Convolution), Some(geometry)) => geometry.patch() * geometry.filters,
        (Some(Operator::Depthwise), Some(geometry)) => geometry.taps() * geometry.filters,
        (Some(Operator::ConvolutionF32), Some(geometry)) => {
            node.constants().len() - Geometry::WORDS - 1 - geometry.filters
        }
        _ if node.is_dense() => node.inputs() * node.outputs(),
        _ => 0,
    }
}

/// How often a node multiplies a value by a weight, counting zeros and padding too.
pub fn products(node: &Node) -> usize {
    weights(node) * geometry(node).map_or(1, |geometry| geometry.pixels())
}
