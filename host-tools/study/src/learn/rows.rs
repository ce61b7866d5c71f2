//! The labelled rows of a table, as a device takes them.

use emberling::learn::Label;
use emberling::{Head, Image};
use emberling_data::metrics::Metrics;
use emberling_data::recipe::{Target, Task};
use emberling_data::{Labelled, Targets};
use emberling_deploy::learn::{Example, Served};
use emberling_table::{Records, Table};

use super::Error;

/// A label this many deviations from the training mean is a fault in the table. Its squared error would drown all others.
const MOST_DEVIATIONS: f32 = 1_000.0;

/// The true answers in `table` for `image`, from the column `target` or else the one that it was trained on.
pub fn read_labels(image: &Image, table: &Table, target: Option<&str>) -> Result<Labelled, Error> {
    let mut names = Vec::from_iter(image.heads().map(|named| named.target().to_owned()));
    if names.len() > 1 && image.heads().all(|named| matches!(named.head, Head::Regression { .. })) {
        if let Some(stated) = target.map(|stated| Vec::from_iter(stated.split(',').map(str::to_owned))) {
            if stated.len() != names.len() {
                return Err(Error::Labels(format!("--target must name one column for each of {names:?}")));
            }
            names = stated;
        }
        let labelled = Target { column: names.remove(0), others: names, ..Target::default() }.read_all(table)?;
        let none = || Error::Labels(format!("{}: no row has a value for every target", table.file()));
        return Some(labelled).filter(|labelled| !labelled.rows.is_empty()).ok_or_else(none);
    }
    let task = match image.head() {
        Head::Regression { .. } => Task::Regression,
        Head::Binary { .. } => Task::Binary,
        Head::Classes { .. } => Task::Classes,
        _ => {
            let advice = "so they cannot be measured or learned; import it with its task and target";
            return Err(Error::Labels(format!("the model's outputs have no stated meaning, {advice}")));
        }
    };
    let name = target.unwrap_or(image.target());
    if let Err(error) = table.find(name) {
        return Err(Error::Labels(format!("the true answers are needed; name their column with --target: {error}")));
    }
    let classes = Some(image.labels().iter().map(str::to_owned).collect());
    let labelled = Target { column: name.to_owned(), task: Some(task), classes, ..Target::default() }.read(table)?;
    if labelled.rows.is_empty() {
        return Err(Error::Labels(format!("{}: no row has a value in column {name:?}", table.file())));
    }
    Ok(labelled)
}

/// Rows that have a label.
pub struct LabelledRows<'a> {
    pub(super) table: &'a Table,
    pub(super) labelled: Labelled,
    /// One for each of the rows, in order.
    pub examples: Vec<Example<'a>>,
}

impl<'a> LabelledRows<'a> {
    /// Those among the `first` rows of `table`. `target` is as for [`read_labels`].
    pub fn read(image: &Image, table: &'a Table, first: usize, target: Option<&str>) -> Result<Self, Error> {
        let records = Records::bind(table, &image.plan())?;
        let mut labelled = read_labels(image, table, target)?;
        labelled.rows.retain(|&row| (row as usize) < first);
        if labelled.rows.is_empty() {
            return Err(Error::Labels(format!("{}: none of the first {first} rows has a label", table.file())));
        }
        let example = |&row: &u32| {
            let (row, mut record) = (row as usize, Vec::new());
            records.get(row, &mut record);
            let label = match &labelled.targets {
                Targets::Numbers(numbers) => Label::Number(numbers[row]),
                Targets::Several(_) => {
                    return Err(Error::Labels("a device learns one target, and this model has several".to_owned()));
                }
                Targets::Binary(labels) | Targets::Classes { labels, .. } => Label::Class(labels[row] as u16),
            };
            if let (Head::Regression { mean, deviation }, Label::Number(number)) = (image.head(), label)
                && (number - mean).abs() > MOST_DEVIATIONS * deviation.abs()
            {
                return Err(Error::Labels(format!(
                    "{}, column {:?}: {number:?} is more than {MOST_DEVIATIONS} standard deviations from the mean that \
                     the model was trained on, {mean:?}; correct it, or leave the cell empty",
                    table.place(row),
                    target.unwrap_or(image.target()),
                )));
            }
            Ok(Example { record, label })
        };
        Ok(Self { table, examples: labelled.rows.iter().map(example).collect::<Result<_, _>>()?, labelled })
    }

    pub(super) fn truth(&self) -> Targets {
        self.labelled.targets.select(&self.labelled.rows)
    }

    /// Some of them, by their places in `examples`.
    pub(super) fn select(&self, places: &[usize]) -> Self {
        let rows = places.iter().map(|&at| self.labelled.rows[at]).collect();
        Self {
            table: self.table,
            labelled: Labelled { targets: self.labelled.targets.clone(), rows },
            examples: places.iter().map(|&at| self.examples[at].clone()).collect(),
        }
    }

    /// Whether a two-class model expects, by three standard errors, another number of class 1 than they have. A model that
    /// has just learned from such rows does so only if it took their share for a skew.
    pub(super) fn is_skewed(&self, served: &Served) -> Result<bool, Error> {
        let Targets::Binary(labels) = self.truth() else { return Ok(false) };
        let scores = served.score_all(self.examples.iter().map(|example| &example.record))?;
        let chances = || scores.iter().filter_map(|score| score.answer.probability);
        let surplus = labels.iter().sum::<u32>() as f32 - chances().sum::<f32>();
        Ok(surplus.abs() > 1.0 + 3.0 * chances().map(|chance| chance * (1.0 - chance)).sum::<f32>().sqrt())
    }

    /// How a device's model does on them.
    pub(super) fn measure(&self, served: &Served) -> Result<Metrics, Error> {
        let scores = served.score_all(self.examples.iter().map(|example| &example.record))?;
        let outputs: Vec<f32> = scores.into_iter().flat_map(|score| score.logits).collect();
        Ok(Metrics::measure(served.head(), &outputs, &self.truth()))
    }
}
