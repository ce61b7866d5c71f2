//! The shapes of network that are worth trying within a budget.

use emberling::Precision;
use emberling_data::{Prepared, Source};
use emberling_model::{Calibration, Checkpoint, Dense, Export, Footprint, Graph};

use super::Budget;
use crate::checkpoint::calibrated;
use crate::{Error, Result, Setup};

const MAX_WIDTH: usize = 512;
/// A first layer up to this wide is tried however few the rows are.
const MODEST_WIDTH: usize = 64;
/// A wider net than this many weights for each training row only memorizes better.
const WEIGHTS_A_ROW: usize = 8;
const MAX_DEPTH: usize = 3;
/// How many widths are tried at each depth, each half the one before.
const WIDTHS: usize = 4;

/// A student's first layer is tried from this width on, unless no plan leaves that much room.
const USEFUL_WIDTH: usize = 12;
/// And up to this one, beyond which it has nothing more to learn from its teacher.
const MAX_STUDENT_WIDTH: usize = 128;
/// The share of the budget that is kept free for a refit.
const REFIT_RESERVE: f64 = 0.03;
/// So many plans are tried, of those that leave room.
const PLANS: usize = 5;

/// A plan, hidden widths, and the precision that they are trained for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Shape {
    /// Which of the search's setups has the plan.
    pub setup: usize,
    pub hidden: Vec<usize>,
    pub precision: Precision,
}

/// The shapes to try first, the quickest to train first.
pub(super) fn within(budget: &Budget, source: &Source, setups: &[Setup]) -> Result<Vec<Shape>> {
    let sizer = |setup| Sizer::new(budget, source, setups, setup);
    let least = sizer(setups.len() - 1)?;
    if budget.cycles.is_some() && least.cost(&least.tapered(0, 0, Precision::Int8))?.worst_case.is_none() {
        return Err(Error::Budget("this board's core has no cost model, so --cycles cannot be kept".to_owned()));
    }
    let (mut shapes, mut plans) = (Vec::new(), 0);
    for setup in (0..setups.len()).filter(|&setup| setups[setup].student.is_some()) {
        let found = sizer(setup)?.for_student()?;
        plans += usize::from(!found.is_empty());
        shapes.extend(found);
        if plans == PLANS {
            break;
        }
    }
    if shapes.is_empty() {
        shapes = least.all()?;
    }
    if shapes.is_empty() {
        return Err(Error::Budget(least.shortfall()?));
    }
    shapes.sort_by_key(|shape| parameters(&setups[shape.setup].prepared, shape));
    Ok(shapes)
}

/// Finds the flash, RAM and cycles of a shape before it is trained, by exporting a network of that shape whose weights
/// are all zero.
struct Sizer<'a> {
    budget: &'a Budget,
    setup: usize,
    prepared: &'a Prepared,
    checkpoint: Checkpoint,
}

impl<'a> Sizer<'a> {
    fn new(budget: &'a Budget, source: &Source, setups: &'a [Setup], setup: usize) -> Result<Self> {
        let prepared = &setups[setup].prepared;
        Ok(Self {
            budget,
            setup,
            prepared,
            checkpoint: calibrated(source, prepared, blank(&widths(prepared, &[])), None)?,
        })
    }

    /// `depth` hidden layers, each half as wide as the one before.
    fn tapered(&self, depth: usize, width: usize, precision: Precision) -> Shape {
        Shape { setup: self.setup, hidden: (0..depth).map(|layer| width.div_ceil(1 << layer)).collect(), precision }
    }

    /// For each depth and precision, the widest net that fits and a few narrower ones.
    fn all(&self) -> Result<Vec<Shape>> {
        let mut shapes = Vec::new();
        for shape in [Precision::Int8, Precision::Int4].map(|precision| self.tapered(0, 0, precision)) {
            if shapes.is_empty() && self.budget.admits(&self.cost(&shape)?) {
                shapes.push(shape);
            }
        }
        for depth in 1..=MAX_DEPTH {
            let (int8, int4) = (self.widest(depth, Precision::Int8)?, self.widest(depth, Precision::Int4)?);
            // A deep net that ends in a handful of units learns less than a shallow one.
            let least = if depth == 1 { int8.clamp(1, 4) } else { 4 << depth };
            let tried = (0..WIDTHS).map(|halvings| (int8 >> halvings, Precision::Int8));
            let tried = tried.chain((int4 > int8).then_some((int4, Precision::Int4)));
            let tried = tried.filter(|&(width, _)| width >= least);
            shapes.extend(tried.map(|(width, precision)| self.tapered(depth, width, precision)));
        }
        Ok(shapes)
    }

    /// A student cannot overfit, so only the widest nets are worth trying.
    fn for_student(&self) -> Result<Vec<Shape>> {
        let mut shapes = Vec::new();
        for (depth, precision) in [(1, Precision::Int8), (2, Precision::Int8), (2, Precision::Int4)] {
            let shape = self.tapered(depth, self.widest(depth, precision)?, precision);
            if shape.hidden[0] >= USEFUL_WIDTH && shapes.iter().all(|other: &Shape| other.hidden != shape.hidden) {
                shapes.push(shape);
            }
        }
        Ok(shapes)
    }

    fn cost(&self, shape: &Shape) -> Result<Footprint> {
        let (network, train) = (blank(&widths(self.prepared, &shape.hidden)), &self.prepared.train);
        let calibration = Calibration::measure(&network, &self.checkpoint.plan()?, &train.features[..train.width]);
        let checkpoint = Checkpoint { network, calibration, ..self.checkpoint.clone() };
        let export = Export { precision: shape.precision, layout: self.budget.layout, ..Export::default() };
        Ok(Footprint::of(&checkpoint.export(&export)?.image(), export.layout))
    }

    /// The widest first layer at this depth that is of use and fits, or zero.
    fn widest(&self, depth: usize, precision: Precision) -> Result<usize> {
        // A refit may find a few more levels and knots.
        let (most, budget) = match &self.prepared.distillation {
            Some(settings) if settings.refit => (MAX_STUDENT_WIDTH, self.budget.less(REFIT_RESERVE)),
            Some(_) => (MAX_STUDENT_WIDTH, *self.budget),
            None => (MAX_WIDTH, *self.budget),
        };
        let (mut fitting, mut too_wide) = (0, most + 1);
        while fitting + 1 < too_wide {
            let width = fitting.midpoint(too_wide);
            let shape = self.tapered(depth, width, precision);
            let is_useful = width <= MODEST_WIDTH
                || parameters(self.prepared, &shape) <= WEIGHTS_A_ROW * self.prepared.train_rows.len();
            if is_useful && budget.admits(&self.cost(&shape)?) {
                fitting = width;
            } else {
                too_wide = width;
            }
        }
        Ok(fitting)
    }

    /// The nearest budget that some model keeps.
    fn shortfall(&self) -> Result<String> {
        let mut options = Vec::new();
        for (depth, precision) in
            [0, 1].into_iter().flat_map(|depth| [(depth, Precision::Int8), (depth, Precision::Int4)])
        {
            let needs = self.budget.needs(&self.cost(&self.tapered(depth, 1, precision))?);
            options.push(Vec::from_iter(needs.filter(|(_, limit, need)| need > limit)));
        }
        let excess = |raised: &Vec<(&str, u64, u64)>| {
            raised.iter().map(|&(_, limit, need)| need as f64 / limit.max(1) as f64).sum::<f64>()
        };
        let nearest = options.into_iter().min_by(|a, b| excess(a).total_cmp(&excess(b))).unwrap_or_default();
        let flags: Vec<_> = nearest.iter().map(|(flag, _, need)| format!("{flag} {need}")).collect();
        let plan = self.checkpoint.plan.len();
        Ok(format!(
            "the smallest possible budget is {}. The feature plan alone takes {plan} bytes; fewer columns shrink it",
            flags.join(" ")
        ))
    }
}

fn parameters(prepared: &Prepared, shape: &Shape) -> usize {
    widths(prepared, &shape.hidden).array_windows().map(|[inputs, outputs]| (inputs + 1) * outputs).sum()
}

fn widths(prepared: &Prepared, hidden: &[usize]) -> Vec<usize> {
    [&[prepared.train.width], hidden, &[prepared.train.targets.outputs()]].concat()
}

fn blank(widths: &[usize]) -> Graph {
    let layer = |&[inputs, outputs]: &[usize; 2]| Dense {
        inputs,
        weights: vec![0.0; inputs * outputs],
        biases: vec![1.0; outputs],
        norm: None,
    };
    Graph::perceptron(widths.array_windows().map(layer))
}
