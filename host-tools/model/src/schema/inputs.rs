//! A feature plan that computes the same features from a device's record.

use emberling::plan::{Column, Feature, Kind, Operand, Operator, Pieces, Sentinel, Step, Vector};
use emberling::{Plan, Value};

use super::{Matcher, Schema, match_column, pair, some_of};
use crate::Result;
use crate::checkpoint::encode;
use crate::error::ensure;
use crate::export::join;

/// Where each column of `plan` stands in the device's record. One that has no place there adds to `differences`.
pub(super) fn pair_columns(schema: &Schema, plan: &Plan, differences: &mut Vec<String>) -> Vec<usize> {
    let known = Vec::from_iter(schema.columns.iter().map(|column| column.name.clone()));
    let names = Vec::from_iter(plan.columns().map(|column| plan.name(&column).to_owned()));
    let (places, mut lacking) = (pair(&known, &names, match_column), Vec::new());
    for ((column, name), place) in plan.columns().zip(names).zip(&places) {
        let Some(sent) = place.map(|place| &schema.columns[place]) else {
            lacking.push(name);
            continue;
        };
        let (read, sent) = (contents(column.kind, column.size), contents(sent.kind, sent.size));
        if read != sent {
            differences.push(format!("the model reads {name:?} as {read}, and the firmware sends {sent}"));
        }
    }
    if !lacking.is_empty() {
        let (lacking, known) = (some_of(&lacking), some_of(&known));
        differences.push(format!("the model reads {lacking}, and the firmware sends only {known}"));
    }
    places.into_iter().flatten().collect()
}

fn contents(kind: Kind, size: u16) -> String {
    match kind {
        Kind::Number => "a number".into(),
        Kind::Date => "a date".into(),
        Kind::Category => "a category".into(),
        Kind::Bytes => format!("{size} bytes"),
    }
}

/// `plan` for the device's record, in postcard's encoding. `places` are those of [`pair_columns`].
pub(super) fn rewrite(schema: &Schema, plan: &Plan, places: &[usize], match_level: Matcher) -> Result<Vec<u8>> {
    let (mut columns, mut fills) = (schema.columns.clone(), vec![0.0; schema.columns.len()]);
    let mut program = Program { columns: columns.len(), steps: Vec::new() };
    // For each slot of `plan`: where its value is now, and how, if it holds the device's level numbers.
    let mut slots: Vec<(u16, Option<Renumbering>)> = Vec::new();
    let is_amount = read_as_amounts(plan);
    for ((column, &place), is_amount) in plan.columns().zip(places).zip(is_amount) {
        let sent = &mut columns[place];
        if column.kind != Kind::Category {
            fills[place] = column.fill;
            slots.push((place as u16, None));
            continue;
        }
        let own = Vec::from_iter(plan.levels(&column).iter().take(column.size.into()).map(str::to_owned));
        let renumbering = Renumbering::extending(&mut sent.levels, &own, match_level);
        ensure!(sent.levels.len() < usize::from(u16::MAX), "{:?} would have too many levels", sent.name);
        (sent.size, fills[place]) = (sent.levels.len() as u16, renumbering.apply(column.fill));
        slots.push(match is_amount {
            true => (renumbering.undo(place as u16, &mut program), None),
            false => (place as u16, Some(renumbering)),
        });
    }
    for Step { operator, left, right } in plan.steps() {
        let (left, renumbering) = &slots[usize::from(left)];
        let right = match right {
            Operand::Slot(right) => Operand::Slot(slots[usize::from(right)].0),
            Operand::Constant(level) => Operand::Constant(renumbering.as_ref().map_or(level, |it| it.apply(level))),
        };
        slots.push((program.push(operator, *left, right), None));
    }

    let (mut text, mut entries) = (Vec::new(), Vec::new());
    for (column, fill) in columns.iter().zip(fills) {
        let text_start = text.len() as u32;
        text.extend(join([&column.name].into_iter().chain(&column.levels))?);
        let (kind, size, text_end) = (column.kind, column.size, text.len() as u32);
        entries.push(Column { kind, size, fill, text_start, text_end }.to_bytes());
    }
    let place = |column: u16| places[usize::from(column)] as u16;
    let steps = Vec::from_iter(program.steps.iter().map(Step::to_bytes));
    let vectors = Vec::from_iter(plan.vectors().map(|it| Vector { column: place(it.column), ..it }.to_bytes()));
    let features = plan.features().map(|it| Feature { slot: slots[usize::from(it.slot)].0, ..it }.to_bytes());
    let features = Vec::from_iter(features);
    let mut sentinels = Vec::from_iter(plan.sentinels().map(|it| Sentinel { column: place(it.column), ..it }));
    // The firmware may go on sending -999 although the new rows had none. A value that they do have stays a value.
    for &sent in &schema.sentinels {
        let own = places.iter().position(|&place| place == usize::from(sent.column));
        if own.is_some_and(|column| !sentinels.contains(&sent) && is_clipped(plan, column, sent.value)) {
            sentinels.push(sent);
        }
    }
    let sentinels = Vec::from_iter(sentinels.iter().map(Sentinel::to_bytes));
    let pieces = plan.pieces().flat_map(|it| Pieces { slot: slots[usize::from(it.slot)].0, ..it }.to_bytes());
    let pieces = Vec::from_iter(pieces);
    let rewritten = Plan::new(&text, &entries, &steps, &vectors, &features)?.with_pieces(&pieces)?;
    Ok(encode(&rewritten.with_dialect(plan.dialect(), &sentinels)?, Vec::new()))
}

/// Whether two plans are equal, but for the padding that an image puts after the text.
pub(super) fn is_same(left: &Plan, right: &Plan) -> bool {
    let [left, right] = [left, right].map(|&plan| emberling::image::Description { heads: &[], plan }.sections());
    let ([left @ .., text], [right @ .., padded]) = (left, right);
    left == right && padded.starts_with(text)
}

/// For each slot, whether anything reads it otherwise than by asking if it equals a constant.
fn read_as_amounts(plan: &Plan) -> Vec<bool> {
    let mut is_amount = vec![false; plan.slots()];
    plan.input_slots().for_each(|slot| is_amount[usize::from(slot)] = true);
    for step in plan.steps() {
        match (step.operator, step.right) {
            (Operator::Equal, Operand::Constant(_)) => continue,
            (_, Operand::Slot(right)) => is_amount[usize::from(right)] = true,
            (_, Operand::Constant(_)) => {}
        }
        is_amount[usize::from(step.left)] = true;
    }
    is_amount
}

/// Whether `value` in `column` takes a feature beyond the bounds of the training rows.
fn is_clipped(plan: &Plan, column: usize, value: f32) -> bool {
    let zeros = vec![0; usize::from(u16::MAX)];
    let blank =
        |it: Column| if it.kind == Kind::Bytes { Value::Bytes(&zeros[..it.size.into()]) } else { Value::Missing };
    let (mut record, mut slots) = (Vec::from_iter(plan.columns().map(blank)), vec![0.0; plan.slots()]);
    record[column] = Value::Number(value);
    plan.standardize(&record, &mut slots, &mut vec![0.0; plan.width()]).is_ok_and(|flags| flags.clipped.is_some())
}

/// The steps of a plan under construction.
struct Program {
    columns: usize,
    steps: Vec<Step>,
}

impl Program {
    /// Gives the slot of the result. A plan with more slots than that can number is refused when it is checked.
    fn push(&mut self, operator: Operator, left: u16, right: Operand) -> u16 {
        self.steps.push(Step { operator, left, right });
        (self.columns + self.steps.len() - 1) as u16
    }
}

/// The device's number for each of a model's levels.
struct Renumbering {
    numbers: Vec<usize>,
    /// How many levels the device's column has, with the model's new ones.
    count: usize,
}

impl Renumbering {
    /// Finds the model's `own` levels among the device's `levels`, and appends those that are new.
    fn extending(levels: &mut Vec<String>, own: &[String], match_level: Matcher) -> Self {
        let places = pair(levels, own, match_level);
        let number = |(place, level): (Option<usize>, &String)| {
            place.unwrap_or_else(|| {
                levels.push(level.clone());
                levels.len() - 1
            })
        };
        Self { numbers: places.into_iter().zip(own).map(number).collect(), count: levels.len() }
    }

    /// What the device's slot holds where the model's held `value`. That need not be a level: -1 can mean "missing".
    fn apply(&self, value: f32) -> f32 {
        if value.fract() != 0.0 || !(0.0..self.count as f32).contains(&value) {
            return value;
        }
        self.numbers.get(value as usize).map_or(f32::NAN, |&number| number as f32)
    }

    /// Adds steps that turn the device's number in `slot` into the model's, and gives the slot of the result. A level
    /// that only the device has becomes NaN, as an unknown one does.
    fn undo(&self, slot: u16, program: &mut Program) -> u16 {
        let mut own_numbers = vec![None; self.count];
        self.numbers.iter().enumerate().for_each(|(own, &number)| own_numbers[number] = Some(own));
        let mut result = slot;
        for (number, own) in own_numbers.into_iter().enumerate().filter(|&(number, own)| own != Some(number)) {
            let number = number as f32;
            let change = if let Some(own) = own {
                let is_level = program.push(Operator::Equal, slot, Operand::Constant(number));
                program.push(Operator::Multiply, is_level, Operand::Constant(own as f32 - number))
            } else {
                // Zero divided by the distance from that level is NaN there, and zero for every other.
                let zero = program.push(Operator::Multiply, slot, Operand::Constant(0.0));
                let distance = program.push(Operator::Subtract, slot, Operand::Constant(number));
                program.push(Operator::Divide, zero, Operand::Slot(distance))
            };
            result = program.push(Operator::Add, result, Operand::Slot(change));
        }
        result
    }
}
