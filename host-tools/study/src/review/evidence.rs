//! Gathers what the rules of the findings look at.

use emberling::plan::Kind;
use emberling::{Head, Value};
use emberling_data::metrics::Metrics;
use emberling_data::recipe::InputKind;
use emberling_data::{Examples, Rows, Source, Targets};
use emberling_table::Records;
use emberling_train::Stop;

use crate::findings::{self, Finding, Miss, RawColumn, Shift};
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
        let head = if train.targets.labels().is_some() { self.checkpoint.head() } else { Head::Raw };
        let measure =
            |rows: &Examples| Metrics::measure(head, &trained.network.evaluate(&rows.features), &rows.targets);
        let (on_train, on_validation) = (measure(&train), measure(&validation));
        let mut found = Vec::new();
        let names = source.recipe.target.names();
        for (target, (truth, outputs)) in test.truth.each(outputs).into_iter().enumerate() {
            let [on_train, on_validation, metrics, baseline] =
                [&on_train, &on_validation, metrics, baseline].map(|all| &all.each()[target]);
            let unit =
                if let Head::Regression { deviation, .. } = prepared.heads[target] { deviation.into() } else { 1.0 };
            let misses = [
                Miss::new(on_train, train.rows(), unit),
                Miss::new(on_validation, validation.rows(), unit),
                Miss::new(metrics, test.rows.len(), 1.0),
            ];
            let drift = self.drift(&names[target], misses);
            // Drift opens the same gap as overfitting, and less capacity would not close it.
            let overfit = findings::overfit(on_train, (on_validation, validation.rows()), (metrics, test.rows.len()))
                .filter(|_| drift.is_none());
            let own = [
                self.wild_target(target),
                self.target_leak(target),
                drift,
                findings::collapsed(self.checkpoint.head(), &outputs, &truth, source.classes()),
                findings::no_better_than_baseline(metrics, baseline, test.rows.len(), self.independent_rows(&truth)),
                overfit,
            ];
            let about = if names.len() > 1 { format!("For {:?}: ", names[target]) } else { String::new() };
            found.extend(own.into_iter().flatten().map(|it| Finding { message: about.clone() + &it.message, ..it }));
        }
        let shared = [
            self.leaky_split(),
            prepared
                .distillation
                .is_none()
                .then(|| findings::unscaled_inputs(&train, |it| self.input_name(it)))
                .flatten(),
            findings::unstable(&trained.history, trained.stop == Stop::Diverged),
            findings::quantization(self.shipped(), self.shipped_precision()),
        ];
        let doubts = source.doubts(&prepared.train_rows);
        found.extend(shared.into_iter().flatten().chain(doubts.iter().map(findings::doubtful_column)));
        found.sort_by_key(|finding| finding.kind);
        found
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

    fn drift(&self, target: &str, misses: [Miss; 3]) -> Option<Finding> {
        let Self { source, prepared, test, .. } = self;
        if !source.rule.is_by_time() || test.rows.in_own_table() {
            return None;
        }
        let (table, inputs) = (&source.table, &source.recipe.inputs);
        let parts: [&Rows; 2] = [&prepared.train_rows, &test.rows];
        let of_numbers = |name: &str| {
            let values = table.numbers(table.find(name).ok()?).ok()?;
            let [train, later] = parts.map(|rows| Vec::from_iter(rows.iter().map(|&row| values[row as usize])));
            Some(Shift::of_numbers(name, &train, &later))
        };
        let of_levels = |name: &str| {
            let codes = table.categories(table.find(name).ok()?).codes;
            let [train, later] = parts.map(|rows| Vec::from_iter(rows.iter().map(|&row| codes[row as usize])));
            Some(Shift::of_levels(name, &train, &later))
        };
        // The recipe's columns include those that the plan left out as constant. A clock always runs on.
        let columns = inputs.columns.iter().flatten().enumerate().filter(|(at, _)| !inputs.clocks.contains(at));
        let shifts = columns.filter_map(|(_, column)| match column.kind {
            InputKind::Number => of_numbers(&column.name),
            InputKind::Category => of_levels(&column.name),
            _ => None,
        });
        let target = test.truth.labels().is_none().then(|| of_numbers(target)).flatten();
        findings::drift(shifts.chain(target).collect(), misses)
    }

    fn wild_target(&self, target: usize) -> Option<Finding> {
        let Source { table, labelled, .. } = self.source;
        let targets = labelled.targets.select(&labelled.rows);
        findings::wild_target(targets.columns().get(target)?, |index| table.place(labelled.rows[index] as usize))
    }

    fn independent_rows(&self, truth: &Targets) -> f64 {
        let Self { source, test, .. } = self;
        // A block is far longer than the stretch over which rows are alike.
        let groups = if source.rule.is_in_blocks { &source.rule.relatives } else { &source.rule.groups };
        let group = |&row: &u32| if test.rows.in_own_table() { row } else { groups.of_row[row as usize] };
        findings::independent_rows(truth, &test.rows.iter().map(group).collect::<Vec<_>>())
    }

    fn target_leak(&self, target: usize) -> Option<Finding> {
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
        let truth = |rows: &Rows| source.truth(rows).each(&[]).swap_remove(target).0;
        findings::target_leak(&columns.collect::<Vec<_>>(), &truth(&train), &truth(&validation))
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
