//! The feature plan as ONNX operators, from a matrix of raw columns to the network's inputs.

use std::collections::HashMap;
use std::f32::consts::LOG2_E;

use emberling::Plan;
use emberling::plan::{Column, Feature, Kind, Operand, Operator, Pieces};

use super::graph::Builder;
use crate::onnx::proto::{Attribute, data_type};

/// How many columns of the input matrix a raw column takes.
pub(super) fn width(column: &Column) -> usize {
    if column.kind == Kind::Bytes { column.size.into() } else { 1 }
}

/// Adds the plan, and names the standardized features.
pub(super) fn standardize(builder: &mut Builder, plan: &Plan, input: &str) -> String {
    let columns: Vec<Column> = plan.columns().collect();
    let input = blank_sentinels(builder, plan, &columns, input);
    let raw = read_columns(builder, &columns, &input);

    // Where each slot starts, in the matrix of raw columns followed by the results of the steps.
    let sizes = columns.iter().map(width).chain(plan.steps().map(|_| 1));
    let places: Vec<usize> = sizes.scan(0, |next, size| Some(std::mem::replace(next, *next + size))).collect();
    let mut slots: HashMap<usize, String> = HashMap::new();
    for (slot, step) in (columns.len()..).zip(plan.steps()) {
        let mut read = |builder: &mut Builder, slot: u16| {
            slots.entry(slot.into()).or_insert_with(|| builder.gather(&raw, &[places[usize::from(slot)]])).clone()
        };
        let left = read(builder, step.left);
        let right = match step.right {
            Operand::Slot(slot) => read(builder, slot),
            Operand::Constant(number) => builder.list(&[number]),
        };
        slots.insert(slot, operate(builder, step.operator, &left, &right));
    }
    let results = (columns.len()..plan.slots()).map(|slot| slots[&slot].as_str());
    let parts: Vec<&str> = std::iter::once(raw.as_str()).chain(results).collect();
    let values = if parts.len() > 1 { builder.concat(&parts) } else { raw.clone() };
    let may_be_nan =
        parts.len() > 1 || columns.iter().any(|column| column.kind == Kind::Category || column.fill.is_nan());

    let bytes = plan.vectors().flat_map(|vector| {
        let (slot, mean, scale) = (vector.column, vector.mean, vector.scale);
        let feature = Feature { slot, low: f32::MIN, high: f32::MAX, mean, scale, origin: 0.0, gain: 1.0 };
        let start = places[usize::from(slot)];
        (start..start + width(&columns[usize::from(slot)])).map(move |place| (place, feature))
    });
    let singles = plan.features().map(|feature| (places[usize::from(feature.slot)], feature));
    let (picked, features): (Vec<usize>, Vec<Feature>) = bytes.chain(singles).unzip();
    let mut inputs = Vec::new();
    if !features.is_empty() {
        let is_all = picked.iter().copied().eq(0..columns.iter().map(width).sum::<usize>() + plan.steps().count());
        let picked = if is_all { values.clone() } else { builder.gather(&values, &picked) };
        inputs.push(scale(builder, picked, &features, may_be_nan));
    }
    if plan.pieces().next().is_some() {
        inputs.push(spread(builder, &values, plan.pieces().map(|pieces| (places[usize::from(pieces.slot)], pieces))));
    }
    match &inputs[..] {
        [only] => only.clone(),
        all => builder.concat(&Vec::from_iter(all.iter().map(String::as_str))),
    }
}

/// Each knot's share of its value, which is in that place of `values`: the lesser of a rising and a falling ramp.
fn spread<'a>(builder: &mut Builder, values: &str, all: impl Iterator<Item = (usize, Pieces<'a>)>) -> String {
    // For each input: the origin, the first and the last knot, its own knot, and the widths of the pieces beside that.
    let (mut picked, mut constants) = (Vec::new(), Vec::new());
    for (place, pieces) in all {
        let (knots, origin) = (Vec::from_iter(pieces.knots()), usize::from(pieces.origin));
        let width = |piece: usize| knots.get(piece..piece.wrapping_add(2)).map_or(1.0, |ends| ends[1] - ends[0]);
        for own in (0..knots.len()).filter(|&own| own != origin) {
            picked.push(place);
            let (before, after) = (width(own.wrapping_sub(1)), width(own));
            constants.push([knots[origin], knots[0], knots[pieces.width()], knots[own], before, after]);
        }
    }
    let [origin, first, last, own, before, after] =
        std::array::from_fn(|field| Vec::from_iter(constants.iter().map(|input| input[field])));
    let (values, origin) = (builder.gather(values, &picked), builder.list(&origin));
    let values = builder.unless_nan(&values, &values, &origin);
    let values = builder.with("Max", &values, &first);
    let values = builder.with("Min", &values, &last);
    let distance = builder.with("Sub", &values, &own);
    let rising = builder.with("Div", &distance, &before);
    let falling = builder.with("Div", &distance, &Vec::from_iter(after.iter().map(|width| -width)));
    let lesser = builder.apply("Min", &[&rising, &falling]);
    let share = builder.with("Add", &lesser, &[1.0]);
    builder.with("Max", &share, &[0.0])
}

/// Clips and standardizes `values`, which has a column for each feature.
fn scale(builder: &mut Builder, mut values: String, features: &[Feature], may_be_nan: bool) -> String {
    let each = |field: fn(&Feature) -> f32| features.iter().map(field).collect::<Vec<_>>();
    let unclipped = values.clone();
    if features.iter().any(|feature| feature.low > f32::MIN || feature.high < f32::MAX) {
        values = builder.with("Max", &values, &each(|feature| feature.low));
        values = builder.with("Min", &values, &each(|feature| feature.high));
    }
    if may_be_nan {
        let means = builder.list(&each(|feature| feature.mean));
        values = builder.unless_nan(&unclipped, &values, &means);
    }
    values = builder.with("Sub", &values, &each(|feature| feature.mean));
    builder.with("Mul", &values, &each(|feature| feature.scale))
}

/// Turns each number that stands for a missing value into NaN.
fn blank_sentinels(builder: &mut Builder, plan: &Plan, columns: &[Column], input: &str) -> String {
    // One comparison takes a sentinel of every column, and NaN where a column has no more.
    let mut sentinels = vec![Vec::new(); columns.len()];
    plan.sentinels().for_each(|sentinel| sentinels[usize::from(sentinel.column)].push(sentinel.value));
    (0..sentinels.iter().map(Vec::len).max().unwrap_or(0)).fold(input.to_owned(), |values, turn| {
        let own = |(column, sentinels): (&Column, &Vec<f32>)| {
            std::iter::repeat_n(sentinels.get(turn).copied().unwrap_or(f32::NAN), width(column))
        };
        let is_missing = builder.with("Equal", input, &Vec::from_iter(columns.iter().zip(&sentinels).flat_map(own)));
        let nan = builder.list(&[f32::NAN]);
        builder.apply("Where", &[&is_missing, &nan, &values])
    })
}

/// Fills in missing values, and turns the index of an unknown level into NaN.
fn read_columns(builder: &mut Builder, columns: &[Column], input: &str) -> String {
    let each = |field: &dyn Fn(&Column) -> f32| -> Vec<f32> {
        columns.iter().flat_map(|column| std::iter::repeat_n(field(column), width(column))).collect()
    };
    let mut values = input.to_owned();
    if columns.iter().any(|column| column.kind == Kind::Category) {
        let is_category = |column: &Column| column.kind == Kind::Category;
        let below = builder.with("Less", input, &each(&|column| if is_category(column) { 0.0 } else { f32::MIN }));
        let last = each(&|column| if is_category(column) { f32::from(column.size) - 1.0 } else { f32::MAX });
        let above = builder.with("Greater", input, &last);
        let (is_unknown, nan) = (builder.apply("Or", &[&below, &above]), builder.list(&[f32::NAN]));
        values = builder.apply("Where", &[&is_unknown, &nan, input]);
    }
    let fills = builder.list(&each(&|column| column.fill));
    builder.unless_nan(input, &values, &fills)
}

fn operate(builder: &mut Builder, operator: Operator, left: &str, right: &str) -> String {
    let mut both = |operator| builder.apply(operator, &[left, right]);
    let result = match operator {
        Operator::Add => both("Add"),
        Operator::Subtract => both("Sub"),
        Operator::Multiply | Operator::Compress => both("Mul"),
        Operator::Divide | Operator::FloorDivide => both("Div"),
        Operator::Equal => both("Equal"),
        Operator::Greater | Operator::Min => both("Greater"),
        Operator::Less | Operator::Max => both("Less"),
        Operator::Otherwise => builder.unless_nan(left, left, right),
    };
    match operator {
        Operator::Equal | Operator::Greater | Operator::Less => {
            builder.apply_with("Cast", &[&result], [Attribute::int("to", data_type::FLOAT.into())])
        }
        // ONNX's own Min and Max would pass on a NaN from the right side.
        Operator::Min | Operator::Max => builder.apply("Where", &[&result, right, left]),
        Operator::FloorDivide => builder.apply("Floor", &[&result]),
        Operator::Compress => compress(builder, left, &result),
        _ => result,
    }
}

/// The exponent of `1 + |product|` plus its mantissa's fraction. The function is continuous, so it does no harm that
/// the logarithm may land on the wrong side of a power of two.
fn compress(builder: &mut Builder, value: &str, product: &str) -> String {
    let size = builder.apply("Abs", &[product]);
    let magnitude = builder.with("Add", &size, &[1.0]);
    let (top, two) = (builder.list(&[2f32.powi(127)]), builder.list(&[2.0]));
    let magnitude = operate(builder, Operator::Min, &magnitude, &top);
    let natural = builder.apply("Log", &[&magnitude]);
    let logarithm = builder.with("Mul", &natural, &[LOG2_E]);
    let exponent = builder.apply("Floor", &[&logarithm]);
    let power = builder.apply("Pow", &[&two, &exponent]);
    let mantissa = builder.apply("Div", &[&magnitude, &power]);
    let fraction = builder.with("Sub", &mantissa, &[1.0]);
    let (sum, sign) = (builder.apply("Add", &[&exponent, &fraction]), builder.apply("Sign", &[value]));
    builder.apply("Mul", &[&sum, &sign])
}
