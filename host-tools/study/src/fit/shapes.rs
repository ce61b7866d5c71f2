//! The shapes of network that are worth trying within a budget.

use emberling::Precision;
use emberling_data::{Prepared, Source};
use emberling_model::{Calibration, Checkpoint, Dense, Export, Footprint, Graph};

use super::Budget;
use crate::checkpoint::calibrated;
use crate::{Error, Result};

const MAX_WIDTH: usize = 512;
/// A first layer up to this wide is tried however few the rows are.
const MODEST_WIDTH: usize = 64;
/// A wider net than this many weights for each training row only memorizes better.
const WEIGHTS_A_ROW: usize = 8;
const MAX_DEPTH: usize = 3;
/// How many widths are tried at each depth, each half the one before.
const WIDTHS: usize = 4;

/// Hidden widths, and the precision that they are trained for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Shape {
    pub hidden: Vec<usize>,
    pub precision: Precision,
}

impl Shape {
    /// `depth` hidden layers, each half as wide as the one before.
    fn tapered(depth: usize, width: usize, precision: Precision) -> Self {
        Self { hidden: (0..depth).map(|layer| width.div_ceil(1 << layer)).collect(), precision }
    }
}

/// For each depth and precision, the widest net that fits and a few narrower ones, the quickest to train first.
pub(super) fn within(budget: &Budget, source: &Source, prepared: &Prepared) -> Result<Vec<Shape>> {
    let sizer = Sizer::new(budget, source, prepared)?;
    let linear = |precision| Shape::tapered(0, 0, precision);
    if budget.cycles.is_some() && sizer.cost(&linear(Precision::Int8))?.worst_case.is_none() {
        return Err(Error::Budget("this board's core has no cost model, so --cycles cannot be kept".to_owned()));
    }

    let mut shapes = Vec::new();
    for shape in [Precision::Int8, Precision::Int4].map(linear) {
        if shapes.is_empty() && budget.admits(&sizer.cost(&shape)?) {
            shapes.push(shape);
        }
    }
    for depth in 1..=MAX_DEPTH {
        let (int8, int4) = (sizer.widest(depth, Precision::Int8)?, sizer.widest(depth, Precision::Int4)?);
        // A deep net that ends in a handful of units learns less than a shallow one.
        let least = if depth == 1 { int8.clamp(1, 4) } else { 4 << depth };
        let tried = (0..WIDTHS).map(|halvings| (int8 >> halvings, Precision::Int8));
        let tried = tried.chain((int4 > int8).then_some((int4, Precision::Int4))).filter(|&(width, _)| width >= least);
        shapes.extend(tried.map(|(width, precision)| Shape::tapered(depth, width, precision)));
    }
    if shapes.is_empty() {
        return Err(Error::Budget(sizer.shortfall()?));
    }
    shapes.sort_by_key(|shape| sizer.parameters(shape));
    Ok(shapes)
}

/// Finds the flash, RAM and cycles of a shape before it is trained, by exporting a network of that shape whose weights
/// are all zero.
struct Sizer<'a> {
    budget: &'a Budget,
    prepared: &'a Prepared,
    checkpoint: Checkpoint,
}

impl<'a> Sizer<'a> {
    fn new(budget: &'a Budget, source: &Source, prepared: &'a Prepared) -> Result<Self> {
        Ok(Self { budget, prepared, checkpoint: calibrated(source, prepared, blank(&widths(prepared, &[])))? })
    }

    fn parameters(&self, shape: &Shape) -> usize {
        widths(self.prepared, &shape.hidden).array_windows().map(|[inputs, outputs]| (inputs + 1) * outputs).sum()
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
        let (mut fitting, mut too_wide) = (0, MAX_WIDTH + 1);
        while fitting + 1 < too_wide {
            let width = fitting.midpoint(too_wide);
            let shape = Shape::tapered(depth, width, precision);
            let is_useful =
                width <= MODEST_WIDTH || self.parameters(&shape) <= WEIGHTS_A_ROW * self.prepared.train.rows();
            if is_useful && self.budget.admits(&self.cost(&shape)?) {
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
            let needs = self.budget.needs(&self.cost(&Shape::tapered(depth, 1, precision))?);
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
