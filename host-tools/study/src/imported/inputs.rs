//! Connecting a table's columns to an imported network's inputs.

use emberling::plan::{Kind, Vector};
use emberling_data::Source;
use emberling_data::features::{FeaturePlan, PlanBuilder};
use emberling_data::recipe::{self, InputColumn, InputKind};
use emberling_exchange::{ImportedModel, Scaling};
use emberling_model::Graph;
use emberling_table::{ColumnType, Table};

use super::ranges;
use super::task::refuse;
use crate::Result;

/// How rows become an imported network's inputs.
pub enum Inputs<'a> {
    /// Each column is one input, as it is.
    Columns(Columns),
    /// The features of a recipe, fitted on its training rows.
    Features(&'a Source),
}

/// Which columns are inputs.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Columns {
    /// Their names, in the network's order. Without any, all but the target, in the table's order.
    pub names: Vec<String>,
    /// Columns to leave out.
    pub ignore: Vec<String>,
    /// What was done to the bytes of an image before the network saw them.
    pub bytes: Option<Scaling>,
}

/// A feature plan, and the network that takes its features.
pub(super) struct Wiring {
    pub plan: Vec<u8>,
    pub names: Vec<String>,
    pub id_column: Option<String>,
    pub network: Graph,
}

impl<'a> Inputs<'a> {
    /// What a recipe's `stated` inputs mean for an imported network: its features, unless it only chooses among `columns`.
    pub fn of_recipe(stated: recipe::Inputs, source: &'a Source, mut columns: Columns) -> Result<Self> {
        let are_numbers = |listed: &Vec<InputColumn>| listed.iter().all(|column| column.kind == InputKind::Number);
        if stated.features.is_none()
            && stated.columns.as_ref().is_none_or(|listed| !stated.scale && are_numbers(listed))
        {
            if columns.names.is_empty() {
                columns.names.extend(stated.columns.into_iter().flatten().map(|column| column.name));
            }
            columns.ignore.extend(stated.ignore);
            Ok(Self::Columns(columns))
        } else if columns == Columns::default() {
            Ok(Self::Features(source))
        } else {
            refuse("the recipe's [inputs] say how the inputs are computed; drop them, or --columns, --ignore and --normalize".to_owned())
        }
    }

    pub(super) fn wire(
        self,
        model: &ImportedModel,
        table: &Table,
        rows: &[u32],
        target: &str,
        notes: &mut Vec<String>,
    ) -> Result<Wiring> {
        let columns = match self {
            Self::Columns(columns) => columns,
            Self::Features(source) => return features(model, source),
        };
        let (chosen, names) = (columns.choose(table, target, model.scaler.len())?, table.names());
        let is_id =
            |&at: &usize| table.column_type(at) == ColumnType::Id && !chosen.contains(&at) && names[at] != target;
        let id_column = (0..names.len()).find(is_id).map(|at| names[at].clone());
        let mut builder = PlanBuilder::default();
        let (names, network) = if let Ok((_, length)) = table.bytes(chosen[0]) {
            let Scaling { mean, scale } = columns.bytes.unwrap_or_else(|| {
                notes.push(
                    "The network gets bytes from 0 to 255. If it was trained on others, pass --normalize.".into(),
                );
                Scaling::NONE
            });
            let column = builder.column(&names[chosen[0]], Kind::Bytes, &[], length as u16, 0.0);
            builder.vectors.push(Vector { column, mean, scale });
            (Vec::new(), model.unscaled())
        } else if columns.bytes.is_some() {
            return refuse("--normalize is for the bytes of IDX images, and this table has none".to_owned());
        } else {
            let mut values = Vec::new();
            for (input, &column) in chosen.iter().enumerate() {
                let (fill, filled) = filled(model, input, &table.numbers(column)?, rows);
                builder.column(&names[column], Kind::Number, &[], 0, fill);
                values.push(filled);
            }
            builder.features = ranges::features(model, values);
            (chosen.iter().map(|&column| names[column].clone()).collect(), model.network.clone())
        };
        Ok(Wiring { plan: builder.to_bytes(table)?, names, id_column, network })
    }
}

/// What stands in for a missing `input`, and its values in `rows` with that filled in, in no particular order.
fn filled(model: &ImportedModel, input: usize, numbers: &[f32], rows: &[u32]) -> (f32, Vec<f32>) {
    let mut values: Vec<f32> = rows.iter().map(|&row| numbers[row as usize]).filter(|value| !value.is_nan()).collect();
    values.sort_unstable_by(f32::total_cmp);
    let stated = model.fills.as_ref().map(|fills| fills[input]).filter(|fill| fill.is_finite());
    let fill = stated.or(values.get(values.len() / 2).copied()).unwrap_or(model.scaler[input].mean);
    values.resize(rows.len(), fill);
    (fill, values)
}

impl Columns {
    /// The columns for `width` inputs. IDs are left out only if there are too many with them, as a count can look like one.
    fn choose(&self, table: &Table, target: &str, width: usize) -> Result<Vec<usize>> {
        let find = |names: &[String]| names.iter().map(|name| Ok(table.find(name)?)).collect::<Result<Vec<_>>>();
        let (ignored, mut chosen) = (find(&self.ignore)?, find(&self.names)?);
        let is_image = |&column: &usize| table.column_type(column) == ColumnType::Bytes;
        chosen.retain(|at| !ignored.contains(at));
        if self.names.is_empty() {
            chosen.extend((0..table.names().len()).filter(|at| !ignored.contains(at) && table.names()[*at] != target));
            if chosen.iter().any(is_image) {
                chosen.retain(is_image);
            }
            let is_no_id = |&column: &usize| table.column_type(column) != ColumnType::Id;
            if chosen.iter().copied().filter(is_no_id).count() == width {
                chosen.retain(is_no_id);
            }
        }
        match chosen[..] {
            [column] if is_image(&column) => match table.bytes(column)?.1 {
                length if length == width => Ok(chosen),
                length => {
                    refuse(format!("{} would put images of {length} bytes into a {width}-input net", table.file()))
                }
            },
            _ if chosen.iter().any(is_image) => refuse("an image must be a network's only input".to_owned()),
            _ if chosen.len() == width => Ok(chosen),
            _ => refuse(format!(
                "{} would put {} columns into a {width}-input net; give the columns that it was trained on, and set others \
                 aside with --target, --ignore or --columns, or compute its inputs with --recipe",
                table.file(),
                chosen.len()
            )),
        }
    }
}

fn features(model: &ImportedModel, source: &Source) -> Result<Wiring> {
    let train = source.split(source.recipe.seed)?.train;
    let plan = FeaturePlan::fit_keeping_constants(&source.table, &source.recipe.inputs, &train)?;
    let (found, width) = (plan.plan()?.width(), model.scaler.len());
    if found != width {
        let notes = plan.notes.join(" ");
        return refuse(format!("the recipe would put {found} features into a {width}-input net. {notes}"));
    }
    let id_column = source.recipe.data.id.clone();
    Ok(Wiring { plan: plan.bytes, names: plan.names, id_column, network: model.unscaled() })
}
