//! Gathers what the rules of the findings look at.

use emberling::plan::Kind;
use emberling::{Head, Value};
use emberling_data::metrics::Metrics;
use emberling_data::{Examples, Rows, Source, Targets};
use emberling_table::Records;
use emberling_train::Stop;

use crate::findings::{self, Finding, RawColumn};
use crate::{Run, sample};

/// Enough to measure an accuracy to about half a point.
const SAMPLED_ROWS: usize = 5_000;

impl Run<'_> {
    /// What looks wrong with it, causes before their symptoms.
    pub fn findings(&self) -> Vec<Finding> {
        let Self { source, prepared, trained, test, outputs, metrics, baseline, .. } = self;
        let [train, validation] =
            [&*prepared.train, &*prepared.validation].map(|rows| sample::examples(rows, SAMPLED_ROWS));
        // The examples' targets are standardized, as the outputs are. Neither accuracy nor R² minds.
        let head = if train.targets.labels().is_some() { prepared.head } else { Head::Raw };
        let measure =
            |rows: &Examples| Metrics::measure(head, &trained.network.evaluate(&rows.features), &rows.targets);
        let found = [
            self.wild_target(),
            self.target_leak(),
            self.leaky_split(),
            findings::unscaled_inputs(&train, |input| self.input_name(input)),
            findings::unstable(&trained.history, trained.stop == Stop::Diverged),
            findings::collapsed(prepared.head, outputs, &test.truth, source.classes()),
            findings::no_better_than_baseline(metrics, baseline, test.rows.len(), self.independent_rows()),
            findings::overfit(&measure(&train), (&measure(&validation), validation.rows()), (metrics, test.rows.len())),
            findings::quantization(&self.checkpoint, self.precision),
        ];
        found.into_iter().flatten().collect()
    }

    fn leaky_split(&self) -> Option<Finding> {
        let Self { source, prepared, test, .. } = self;
        // A split by time asks about the future of the same machines or customers, so they belong on both sides.
        if source.rule.is_by_time() {
            return None;
        }
        let held_out: &Rows = if test.rows.in_own_table() { &prepared.validation_rows } else { &test.rows };
        let (groups, seen) = (&source.rule.relatives, &prepared.train_rows);
        findings::leaky_split(&groups.of_row, &groups.reasons.join("; "), seen, held_out)
            .or_else(|| findings::leaky_neighbours(source.rule.log.as_ref()?, seen, held_out))
    }

    fn wild_target(&self) -> Option<Finding> {
        let Source { table, labelled, .. } = self.source;
        let Targets::Numbers(values) = labelled.targets.select(&labelled.rows) else { return None };
        findings::wild_target(&values, |index| table.place(labelled.rows[index] as usize))
    }

    fn independent_rows(&self) -> f64 {
        let Self { source, test, .. } = self;
        // A block is far longer than the stretch over which rows are alike.
        let groups = if source.rule.is_in_blocks { &source.rule.relatives } else { &source.rule.groups };
        let group = |&row: &u32| if test.rows.in_own_table() { row } else { groups.of_row[row as usize] };
        findings::independent_rows(&test.truth, &test.rows.iter().map(group).collect::<Vec<_>>())
    }

    fn target_leak(&self) -> Option<Finding> {
        let Self { source, prepared, .. } = self;
        let plan = prepared.plan.plan().ok()?;
        let records = Records::bind(&source.table, &plan).ok()?;
        let [train, validation] =
            [&*prepared.train_rows, &*prepared.validation_rows].map(|rows| sample::rows(rows, SAMPLED_ROWS));
        let by_column = |rows: &Rows| {
            let (mut columns, mut record) = (vec![Vec::new(); plan.columns().count()], Vec::new());
            for &row in rows.iter() {
                records.get(row as usize, &mut record);
                columns.iter_mut().zip(&record).for_each(|(column, value)| column.push(as_number(value)));
            }
            columns
        };
        let values = by_column(&train).into_iter().zip(by_column(&validation));
        let columns = plan.columns().zip(values).map(|(column, (train, validation))| RawColumn {
            name: plan.name(&column).to_owned(),
            train,
            validation,
        });
        findings::target_leak(&columns.collect::<Vec<_>>(), &source.truth(&train), &source.truth(&validation))
    }

    /// The bytes of each vector column are the first inputs, and the named features follow.
    fn input_name(&self, input: usize) -> String {
        let plan = &self.prepared.plan;
        let bytes = plan.plan().into_iter().flat_map(|plan| {
            let vectors = plan.columns().filter(|column| column.kind == Kind::Bytes);
            vectors.flat_map(move |column| (0..column.size).map(move |at| format!("{}[{at}]", plan.name(&column))))
        });
        bytes.chain(plan.names.iter().cloned()).nth(input).unwrap_or_default()
    }
}

fn as_number(value: &Value) -> f32 {
    match *value {
        Value::Number(number) => number,
        Value::Level(level) => level.into(),
        _ => f32::NAN,
    }
}
