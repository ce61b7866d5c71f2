//! How often the loops of a feature plan turn.

use emberling::operator::Operator;
use emberling::plan::{self, Kind};
use emberling::{Plan, Precision};

use super::Loops;

/// The loops of the scorer and of each stage, by its name.
pub(super) fn loops(plan: &Plan, precision: Precision) -> Vec<(&'static str, Loops)> {
    let float = precision == Precision::F32;
    if !float && plan.is_one_vector() {
        return vec![("scorer", vec![("record read in place", 1)])];
    }
    // A stage with no entries is not called.
    let stage = |operator: Operator, entries: usize, more: Loops| {
        (operator.name(), [vec![("call", entries.min(1)), ("entry", entries)], more].concat())
    };
    let arithmetic = |step: plan::Step| match step.operator {
        plan::Operator::Add | plan::Operator::Subtract => Some(("sum", 1)),
        plan::Operator::Multiply => Some(("product", 1)),
        plan::Operator::Divide => Some(("quotient", 1)),
        plan::Operator::FloorDivide => Some(("rounded quotient", 1)),
        plan::Operator::Compress => Some(("compression", 1)),
        _ => None,
    };
    let bytes = plan.columns().filter(|column| column.kind == Kind::Bytes).map(|column| usize::from(column.size)).sum();
    // A search halves the knots until one is left.
    let halvings = plan.pieces().map(|pieces| pieces.knots.len().next_power_of_two().ilog2() as usize).sum();
    let shares = (if float { "f32" } else { "code" }, plan.pieces().map(|pieces| pieces.width()).sum());
    vec![
        ("scorer", vec![("record", 1), ("column", plan.column_count())]),
        stage(Operator::Sentinels, plan.sentinels().len(), Vec::new()),
        stage(Operator::Steps, plan.steps().count(), plan.steps().filter_map(arithmetic).collect()),
        stage(Operator::Vectors, plan.vectors().len(), vec![(if float { "f32" } else { "code" }, bytes)]),
        stage(if float { Operator::Standardize } else { Operator::Encode }, plan.features().len(), Vec::new()),
        stage(Operator::Pieces, plan.pieces().count(), vec![("halving", halvings), shares]),
    ]
}
