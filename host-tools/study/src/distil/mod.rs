//! Distillation: a teacher that no device could hold answers many rows, and one small network learns those answers.
//!
//! Most of these rows are made up. They show the student what the teacher does between the real ones, which a small network
//! could not have found from the real ones alone. `docs/training.md` describes the steps.

mod effort;
mod losses;
mod network;
mod student;
mod teacher;
mod trees;

use emberling::Head;
use emberling_data::features::Variables;
use emberling_data::metrics::sigmoid;
use emberling_data::recipe::Inputs;
use emberling_data::settings::Distillation;
use emberling_data::{Examples, Rows, Source, Targets, Train, Validation};
use emberling_statistics::sample;
use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};
pub(crate) use student::Student;
use teacher::Teacher;
use trees::Threshold;

use crate::Result;

/// By default each number is cut at its quartiles, and the trees add knots until the student has so many inputs.
const PIECES: usize = 4;
const INPUTS: usize = 360;
const FEWEST_KNOTS: usize = 128;
const ROWS_FOR_A_KNOT: usize = 8;
/// More validation rows than this would choose the same.
const MOST_VALIDATION_ROWS: usize = 10_000;
const MADE_UP_ROWS: [usize; 2] = [8_000, 60_000];
const MADE_UP_FOR_EACH_ROW: usize = 40;
/// A student learns nothing more from more real rows than this, nor from more values or outputs than that.
const MOST_REAL_ROWS: usize = 300_000;
const MOST_VALUES: usize = 16_000_000;
/// The share of a made-up row's cells that come from other rows.
const SWAPPED_SHARE: f64 = 0.2;
/// So many rows show how much the teacher depends on each variable.
const PROBED_ROWS: usize = 256;

/// Real and made-up rows with the teacher's answers: all that a student needs.
pub(crate) struct Lesson {
    variables: Variables,
    teacher: Teacher,
    /// The teacher's settings, with those of the recipe's student or the default one.
    pub settings: Distillation,
    thresholds: Vec<Threshold>,
    /// The values of the variables. Their targets only say what kind the task is.
    rows: Train<Examples>,
    answers: Vec<f32>,
    validation: Validation<Examples>,
    train_rows: Train<Rows>,
    validation_rows: Validation<Rows>,
    /// The training rows with the least and the greatest value of each variable.
    extremes: Vec<u32>,
}

impl Lesson {
    /// Trains the teacher that is `stated`, or else the one that the validation rows choose.
    pub fn new(
        source: &Source,
        inputs: &Inputs,
        stated: Option<&Distillation>,
        (train_rows, validation_rows): (Train<Rows>, Validation<Rows>),
        seed: u64,
    ) -> Result<Self> {
        let (heads, variables) = (&source.heads(&train_rows)?, Variables::fit(&source.table, inputs, &train_rows)?);
        let examples = |rows: &Rows| examples(source, &variables, heads, rows, |_, _| {});
        let train = Train::new(examples(&train_rows)?);
        let judge = |rows: &Validation<Rows>| {
            let mut rows = sample::rows(rows, 1, MOST_VALIDATION_ROWS);
            rows.sort_unstable();
            examples(&Rows::new(rows)).map(Validation::new)
        };
        let validation = judge(&validation_rows)?;
        let teacher = match (stated, source.interleave(&train_rows, &validation_rows)) {
            (Some(it), _) => Teacher::fit(&variables, &train, it.trees.as_ref(), &it.networks, seed)?,
            // The newest rows alone would choose whichever model happens to suit the latest change.
            (None, Some((known, judged))) => {
                let (known, judged) = (Train::new(examples(&known)?), judge(&judged)?);
                let (trees, networks) = Teacher::search(&variables, &known, &judged, &source.recipe, seed)?.settings();
                Teacher::fit(&variables, &train, trees.as_ref(), &networks, seed)?
            }
            (None, None) => Teacher::search(&variables, &train, &validation, &source.recipe, seed)?,
        };
        let room = MOST_VALUES / train.width.max(train.targets.outputs());
        let mut settings =
            stated.cloned().unwrap_or_else(|| default_settings(&variables, &teacher, train.rows(), room));
        settings.refit &= !source.recipe.no_refit;
        let extremes = extreme_rows(&train).map(|row| train_rows[row]).collect();
        drop(train);

        let rows = lesson_rows(source, &variables, heads, &train_rows, settings.made_up_rows, room, seed)?;
        let mut answers = Vec::new();
        for values in rows.features.chunks(65_536 * rows.width) {
            answers.extend(teacher.outputs(values, rows.width));
        }
        answers.chunks_mut(rows.targets.outputs()).for_each(|outputs| soften(outputs, &rows.targets));
        let thresholds = teacher.trees.as_ref().map(|(_, trees)| trees.thresholds()).unwrap_or_default();
        let rows = Train::new(rows);
        Ok(Self {
            variables,
            teacher,
            settings,
            thresholds,
            rows,
            answers,
            validation,
            train_rows,
            validation_rows,
            extremes,
        })
    }

    /// The names of the features, from the one that the teacher depends on most.
    pub fn ranked_features(&self) -> Vec<String> {
        let width = self.rows.width;
        let values = sample::rows(&self.rows.features, width, PROBED_ROWS);
        let before = self.teacher.outputs(&values, width);
        let change = |variable: usize| {
            let mut shuffled = values.clone();
            let others = values.iter().cycle().skip(width + variable).step_by(width);
            shuffled.iter_mut().skip(variable).step_by(width).zip(others).for_each(|(own, other)| *own = *other);
            let after = self.teacher.outputs(&shuffled, width);
            before.iter().zip(after).map(|(before, after)| (before - after).powi(2)).sum::<f32>()
        };
        let mut ranked = Vec::from_iter(
            self.variables.whole.names.iter().enumerate().map(|(variable, name)| (change(variable), name)),
        );
        ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
        ranked.into_iter().map(|(_, name)| name.clone()).collect()
    }
}

/// For a table with so many training `rows`, and `room` for so many in its lesson.
fn default_settings(variables: &Variables, teacher: &Teacher, rows: usize, room: usize) -> Distillation {
    let (trees, networks) = teacher.settings();
    let made_up_rows = (MADE_UP_FOR_EACH_ROW * rows).clamp(MADE_UP_ROWS[0], MADE_UP_ROWS[1]).min(room / 2);
    let numbers = variables.distributions.iter().filter(|distribution| distribution.levels.is_none()).count();
    // Without trees to choose knots, half of the inputs go to finer quantiles.
    let most_pieces = if trees.is_some() { PIECES } else { PIECES.max(INPUTS / 2 / numbers.max(1)) };
    let pieces = (INPUTS / numbers.max(1)).clamp(1, most_pieces);
    let inputs = variables.quantiles(pieces).iter().map(|knots| knots.values.len() - 1).sum();
    let knots = INPUTS.saturating_sub(inputs).max(FEWEST_KNOTS).min(rows / ROWS_FOR_A_KNOT);
    Distillation { refit: true, pieces, knots, features: None, made_up_rows, trees, networks }
}

/// The variables' values in `rows`. `swap` gets the index of each, and may take some of its cells from other rows.
fn examples(
    source: &Source,
    variables: &Variables,
    heads: &[Head],
    rows: &Rows,
    swap: impl Fn(usize, &mut [u32]) + Sync,
) -> Result<Examples> {
    let features = variables.values(&source.table, rows.len(), |index, cells| {
        cells.fill(rows[index]);
        swap(index, cells);
    })?;
    Ok(Examples { width: variables.count(), features, targets: source.scaled_truth(heads, rows) })
}

/// Real rows, repeated until they are a third of all, and then those that are `made_up`.
fn lesson_rows(
    source: &Source,
    variables: &Variables,
    heads: &[Head],
    train: &Train<Rows>,
    made_up: usize,
    room: usize,
    seed: u64,
) -> Result<Examples> {
    let known = sample::rows(train, 1, MOST_REAL_ROWS.min(room));
    let real = known.len().max(made_up / 2);
    let rows = Rows::new(known.iter().copied().cycle().take(real + made_up).collect());
    examples(source, variables, heads, &rows, |index, cells| {
        if index >= real {
            // Each row has a stream of its own, so that the threads have no say.
            let mut random = ChaCha8Rng::seed_from_u64(seed);
            random.set_stream(index as u64);
            // A row with no cell from another would only be a real one again.
            let surely = random.random_range(0..cells.len());
            let share = (SWAPPED_SHARE * cells.len() as f64 - 1.0).max(0.0) / cells.len() as f64;
            for (column, cell) in cells.iter_mut().enumerate() {
                if column == surely || random.random_bool(share) {
                    *cell = known[random.random_range(0..known.len())];
                }
            }
        }
    })
}

/// Turns one row's logits into probabilities.
fn soften(outputs: &mut [f32], kind: &Targets) {
    match kind {
        Targets::Numbers(_) | Targets::Several(_) => {}
        Targets::Binary(_) => outputs[0] = sigmoid(outputs[0].into()) as f32,
        Targets::Classes { .. } => {
            let top = outputs.iter().copied().fold(f32::MIN, f32::max);
            outputs.iter_mut().for_each(|output| *output = (*output - top).exp());
            let total: f32 = outputs.iter().sum();
            outputs.iter_mut().for_each(|output| *output /= total);
        }
    }
}

fn extreme_rows(examples: &Examples) -> impl Iterator<Item = usize> {
    let mut extremes = vec![[(0, f32::MAX), (0, f32::MIN)]; examples.width];
    for (row, values) in examples.features.chunks(examples.width).enumerate() {
        for ([least, most], &value) in extremes.iter_mut().zip(values) {
            *least = if value < least.1 { (row, value) } else { *least };
            *most = if value > most.1 { (row, value) } else { *most };
        }
    }
    extremes.into_iter().flatten().map(|(row, _)| row)
}
