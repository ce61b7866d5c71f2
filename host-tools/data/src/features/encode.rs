//! Writing a feature plan in the form that the runtime reads.

use emberling::plan::{Column, Feature, Kind, Sentinel, Step, Vector};
use emberling::{Names, Plan};
use emberling_table::Table;

use crate::{Error, Result};

/// The parts of a feature plan.
#[derive(Clone, Debug, Default)]
pub struct PlanBuilder {
    text: Vec<u8>,
    columns: Vec<Column>,
    /// The computations. Their slots follow those of the columns.
    pub steps: Vec<Step>,
    /// The byte vectors.
    pub vectors: Vec<Vector>,
    /// The single inputs.
    pub features: Vec<Feature>,
    /// The table of values that are cut into pieces.
    pub pieces: Vec<u8>,
}

impl PlanBuilder {
    /// Adds a raw column, and gives its slot. `size` counts a category's levels or a vector's bytes.
    pub fn column(&mut self, name: &str, kind: Kind, levels: &[String], size: u16, fill: f32) -> u16 {
        let text_start = self.text.len() as u32;
        self.text.extend(std::iter::once(name).chain(levels.iter().map(String::as_str)).flat_map(terminated));
        self.columns.push(Column { kind, size, fill, text_start, text_end: self.text.len() as u32 });
        (self.columns.len() - 1) as u16
    }

    /// The plan in postcard's encoding, for [`Plan::from_bytes`]. It keeps the dialect of `table`, which has its columns.
    pub fn to_bytes(&self, table: &Table) -> Result<Vec<u8>> {
        let columns: Vec<_> = self.columns.iter().map(Column::to_bytes).collect();
        let steps: Vec<_> = self.steps.iter().map(Step::to_bytes).collect();
        let vectors: Vec<_> = self.vectors.iter().map(Vector::to_bytes).collect();
        let features: Vec<_> = self.features.iter().map(Feature::to_bytes).collect();
        let plan = Plan::new(&self.text, &columns, &steps, &vectors, &features)?.with_pieces(&self.pieces)?;
        let dialect: Vec<u8> = table.dialect().kept().iter().flat_map(|entry| terminated(entry)).collect();
        let mut sentinels = Vec::new();
        if !table.dialect().missing.is_empty() {
            for (slot, column) in (0..).zip(plan.columns()) {
                let values = table.sentinels(table.find(plan.name(&column))?, column.kind);
                sentinels.extend(values.into_iter().map(|value| Sentinel { column: slot, value }.to_bytes()));
            }
        }
        let plan = plan.with_dialect(Names::new(&dialect), &sentinels)?;
        postcard::to_allocvec(&plan).map_err(|_| Error::Runtime(emberling::Error::MalformedPlan))
    }
}

/// One entry of a [`Names`].
fn terminated(name: &str) -> impl Iterator<Item = u8> {
    name.bytes().filter(|&byte| byte != 0).chain([0])
}
