//! The part of a feature plan that comes before the features: its columns and steps.

use emberling::Plan;
use emberling::plan::{Kind, Vector};
use emberling_table::{Records, Table};

use super::PlanBuilder;
use super::compile::Compiled;
use super::profile::{Content, Profile};
use crate::Result;

/// A plan that computes some nodes of the graph, and has no features yet.
pub(super) struct Draft {
    pub builder: PlanBuilder,
    /// The profiled columns that it reads.
    pub columns: Vec<usize>,
    pub slots: Vec<u16>,
}

impl Draft {
    pub fn new(profiles: &[Profile], compiled: &Compiled, nodes: impl Iterator<Item = usize>, scale: bool) -> Self {
        let varies =
            |column: &usize| matches!(profiles[*column].content, Content::Bytes { deviation, .. } if deviation > 0.0);
        let program = compiled.graph.program(nodes.chain((0..profiles.len()).filter(varies)));
        let mut builder = PlanBuilder::default();
        for &column in &program.columns {
            let (Profile { name, content, .. }, fill) = (&profiles[column], compiled.fills[column]);
            match *content {
                Content::Numbers { is_date, .. } => {
                    _ = builder.column(name, if is_date { Kind::Date } else { Kind::Number }, &[], 0, fill)
                }
                Content::Category { ref levels, .. } => {
                    _ = builder.column(name, Kind::Category, levels, levels.len() as u16, fill)
                }
                Content::Bytes { length, mean, deviation } => {
                    let column = builder.column(name, Kind::Bytes, &[], length, fill);
                    let (mean, scale) = if scale { (mean, deviation.recip()) } else { (0.0, 1.0) };
                    builder.vectors.push(Vector { column, mean, scale });
                }
            }
        }
        builder.steps = program.steps;
        Self { builder, columns: program.columns, slots: program.slots }
    }

    /// Each node's value in each of `rows`.
    pub fn evaluate(&self, table: &Table, rows: &[u32], nodes: impl Iterator<Item = usize>) -> Result<Vec<Vec<f32>>> {
        let bytes = self.builder.to_bytes(table)?;
        let plan = Plan::from_bytes(&bytes)?;
        let records = Records::bind(table, &plan)?;
        let mut values: Vec<_> =
            nodes.map(|node| (usize::from(self.slots[node]), Vec::with_capacity(rows.len()))).collect();
        let (mut record, mut slots) = (Vec::new(), vec![0.0; plan.slots()]);
        for &row in rows {
            records.get(row as usize, &mut record);
            plan.evaluate(&record, &mut slots)?;
            values.iter_mut().for_each(|(slot, values)| values.push(slots[*slot]));
        }
        Ok(values.into_iter().map(|(_, values)| values).collect())
    }
}
