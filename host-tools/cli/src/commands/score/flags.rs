//! A row's flags in words, such as `missing: TotalCharges; clipped: tenure`.

use std::collections::BTreeSet;

use emberling::plan::{Operand, Operator};
use emberling::{Flags, Plan, Value};

/// The names that a plan's flags point to.
pub struct FlagNames<'a> {
    columns: Vec<&'a str>,
    /// For each feature, the columns that it is computed from. An image knows no other name for it.
    features: Vec<String>,
}

impl<'a> FlagNames<'a> {
    pub fn new(plan: &Plan<'a>) -> Self {
        let columns: Vec<&str> = plan.columns().map(|column| plan.name(&column)).collect();
        let mut sources: Vec<BTreeSet<usize>> = (0..columns.len()).map(|column| [column].into()).collect();
        for step in plan.steps() {
            let mut own = sources[usize::from(step.left)].clone();
            if let Operand::Slot(right) = step.right
                && step.operator != Operator::Otherwise
            {
                own.extend(&sources[usize::from(right)]);
            }
            sources.push(own);
        }
        let name = |slot: u16| {
            sources[usize::from(slot)].iter().map(|&column| columns[column]).collect::<Vec<_>>().join(" with ")
        };
        Self { features: plan.features().map(|feature| name(feature.slot)).collect(), columns }
    }

    /// Every column that was missing or unknown, and the first feature that was clipped.
    #[inline]
    pub fn describe(&self, flags: Flags, record: &[Value]) -> Option<String> {
        if flags == Flags::default() {
            return None;
        }
        let list = |word: &str, value: Value| {
            let names: Vec<&str> =
                self.columns.iter().zip(record).filter(|(_, own)| **own == value).map(|(name, _)| *name).collect();
            format!("{word}: {}", names.join(", "))
        };
        let parts = [
            flags.missing.map(|_| list("missing", Value::Missing)),
            flags.unknown.map(|_| list("unknown", Value::UNKNOWN)),
            flags
                .clipped
                .and_then(|feature| self.features.get(usize::from(feature)))
                .map(|name| format!("clipped: {name}")),
        ];
        Some(parts.into_iter().flatten().collect::<Vec<_>>().join("; "))
    }
}
