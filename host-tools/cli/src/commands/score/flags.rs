//! A row's flags in words, such as `missing: TotalCharges; clipped: tenure`.

use std::borrow::Cow;
use std::collections::BTreeSet;

use emberling::plan::{Operand, Operator, Sentinel};
use emberling::{Flags, Plan, Value};

/// A feature of more columns than this is named after the first of them.
const MOST_SOURCES: usize = 8;

/// The names that a plan's flags point to.
pub struct FlagNames<'a> {
    columns: Vec<&'a str>,
    /// For each feature, the columns that it is computed from. An image knows no other name for it.
    features: Vec<String>,
    /// A table may spell one of these in another way than training did, and the record then holds it as a number.
    sentinels: Vec<Sentinel>,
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
            sources.push(own.into_iter().take(MOST_SOURCES).collect());
        }
        let name = |slot: u16| {
            sources[usize::from(slot)].iter().map(|&column| columns[column]).collect::<Vec<_>>().join(" with ")
        };
        let features = plan.input_slots().map(name).collect();
        Self { columns, features, sentinels: plan.sentinels().collect() }
    }

    /// Names every column that is missing or unknown. The runtime's flags name only the first of each.
    #[inline]
    pub fn of_record(&self, record: &[Value]) -> String {
        let mut record = Cow::from(record);
        for &Sentinel { column, value } in &self.sentinels {
            if record[usize::from(column)] == Value::Number(value) {
                record.to_mut()[usize::from(column)] = Value::Missing;
            }
        }
        if !record.iter().any(|value| matches!(*value, Value::Missing | Value::UNKNOWN)) {
            return String::new();
        }
        let list = |(word, value): (&str, Value)| {
            let names: Vec<&str> =
                self.columns.iter().zip(&*record).filter(|(_, own)| **own == value).map(|(name, _)| *name).collect();
            (!names.is_empty()).then(|| format!("{word}: {}", names.join(", ")))
        };
        [("missing", Value::Missing), ("unknown", Value::UNKNOWN)]
            .into_iter()
            .filter_map(list)
            .collect::<Vec<_>>()
            .join("; ")
    }

    /// Adds the first feature that was clipped.
    #[inline]
    pub fn add_clipped(&self, words: &mut String, flags: Flags) {
        if let Some(name) = flags.clipped.and_then(|feature| self.features.get(usize::from(feature))) {
            words.extend([if words.is_empty() { "" } else { "; " }, "clipped: ", name]);
        }
    }
}
