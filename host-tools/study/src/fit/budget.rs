//! What a board has room and time for, and which shapes stay within that.

use emberling::{Image, Layout, Precision};
use emberling_data::{Prepared, Source};
use emberling_model::{Calibration, Checkpoint, Export, Layer, Network, WorstCase};
use serde::Serialize;

use crate::checkpoint::calibrated;
use crate::{Error, Result};

const MAX_WIDTH: usize = 512;
/// A wider net than this many weights for each training row only memorizes better.
const WEIGHTS_A_ROW: usize = 8;
const MAX_DEPTH: usize = 3;
const RUNGS: usize = 4;

/// The limits that a model must keep.
#[derive(Clone, Copy, Debug)]
pub struct Budget {
    /// The kind of core.
    pub layout: Layout,
    /// The most bytes of image.
    pub flash: u64,
    /// The most bytes of the scorer's buffer.
    pub ram: Option<u64>,
    /// The most that the network may cost in the worst case, in the unit of the core's cost model.
    pub cycles: Option<u64>,
}

/// What an image takes of a budget.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Cost {
    /// The size of the image.
    pub image_bytes: u64,
    /// The size of the scorer's buffer.
    pub ram_bytes: u64,
    /// The time, if the core has a cost model.
    pub worst_case: Option<WorstCase>,
}

impl Cost {
    pub(super) fn of(image: &Image) -> Self {
        Self {
            image_bytes: image.bytes().len() as u64,
            ram_bytes: image.ram_bytes() as u64,
            worst_case: WorstCase::of(image),
        }
    }
}

/// Hidden widths, and the precision that they are trained for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Shape {
    pub hidden: Vec<usize>,
    pub precision: Precision,
}

impl Budget {
    pub(super) fn admits(&self, cost: &Cost) -> bool {
        self.needs(cost).all(|(_, limit, need)| need <= limit)
    }

    /// Each limit's flag and value, and what `cost` takes of it.
    fn needs(&self, cost: &Cost) -> impl Iterator<Item = (&'static str, u64, u64)> {
        let cycles = cost.worst_case.map(|worst| worst.forward);
        let limits = [
            ("--flash", Some(self.flash), Some(cost.image_bytes)),
            ("--ram", self.ram, Some(cost.ram_bytes)),
            ("--cycles", self.cycles, cycles),
        ];
        limits.into_iter().filter_map(|(flag, limit, need)| Some((flag, limit?, need?)))
    }

    /// For each depth and precision, the widest net that fits and a few narrower ones, the quickest to train first.
    pub(super) fn shapes(&self, source: &Source, prepared: &Prepared) -> Result<Vec<Shape>> {
        let scale = Scale::new(source, prepared, self.layout)?;
        let fits = |hidden: &[usize], precision| scale.cost(hidden, precision).is_ok_and(|cost| self.admits(&cost));
        let is_useful = |hidden: &[usize]| {
            hidden[0] <= 64 || scale.blank(hidden).parameters() <= WEIGHTS_A_ROW * prepared.train.rows()
        };
        if self.cycles.is_some() && scale.cost(&[], Precision::Int8)?.worst_case.is_none() {
            return Err(Error::Budget("this board's core has no cost model, so --cycles cannot be kept".to_owned()));
        }

        let mut shapes = Vec::new();
        let precisions = [Precision::Int8, Precision::Int4];
        shapes.extend(
            precisions
                .into_iter()
                .find(|&precision| fits(&[], precision))
                .map(|precision| Shape { hidden: Vec::new(), precision }),
        );
        let widths: Vec<usize> = (1..=MAX_WIDTH).collect();
        for depth in 1..=MAX_DEPTH {
            let tapered = |width: usize| (0..depth).map(|layer| width.div_ceil(1 << layer)).collect::<Vec<_>>();
            let [int8, int4] = precisions.map(|precision| {
                widths.partition_point(|&width| is_useful(&tapered(width)) && fits(&tapered(width), precision))
            });
            // A deep net that ends in a handful of units learns less than a shallow one.
            let least = if depth == 1 { int8.clamp(1, 4) } else { 4 << depth };
            let rungs = (0..RUNGS)
                .map(|rung| (int8 >> rung, Precision::Int8))
                .chain((int4 > int8).then_some((int4, Precision::Int4)));
            shapes.extend(
                rungs
                    .filter(|&(width, _)| width >= least)
                    .map(|(width, precision)| Shape { hidden: tapered(width), precision }),
            );
        }
        if shapes.is_empty() {
            return Err(Error::Budget(self.shortfall(&scale)?));
        }
        shapes.sort_by_key(|shape| scale.blank(&shape.hidden).parameters());
        Ok(shapes)
    }

    /// The budget nearest to this one that some model keeps.
    fn shortfall(&self, scale: &Scale) -> Result<String> {
        let mut options = Vec::new();
        for (hidden, precision) in
            [&[][..], &[1]].into_iter().flat_map(|hidden| [(hidden, Precision::Int8), (hidden, Precision::Int4)])
        {
            options.push(
                self.needs(&scale.cost(hidden, precision)?).filter(|(_, limit, need)| need > limit).collect::<Vec<_>>(),
            );
        }
        let excess = |raised: &Vec<(&str, u64, u64)>| {
            raised.iter().map(|&(_, limit, need)| need as f64 / limit.max(1) as f64).sum::<f64>()
        };
        let nearest = options.into_iter().min_by(|a, b| excess(a).total_cmp(&excess(b))).unwrap_or_default();
        let flags: Vec<_> = nearest.iter().map(|(flag, _, need)| format!("{flag} {need}")).collect();
        let plan = scale.checkpoint.plan.len();
        Ok(format!(
            "the smallest possible budget is {}. The feature plan alone takes {plan} bytes; fewer columns shrink it",
            flags.join(" ")
        ))
    }
}

/// Weighs shapes by exporting them with no weights in them, so that sizes are the exporter's own.
struct Scale {
    checkpoint: Checkpoint,
    row: Vec<f32>,
    outputs: usize,
    layout: Layout,
}

impl Scale {
    fn new(source: &Source, prepared: &Prepared, layout: Layout) -> Result<Self> {
        let (inputs, outputs) = (prepared.train.width, prepared.train.targets.outputs());
        let checkpoint = calibrated(source, prepared, blank(&[inputs, outputs]))?;
        Ok(Self { checkpoint, row: prepared.train.features[..inputs].to_vec(), outputs, layout })
    }

    fn blank(&self, hidden: &[usize]) -> Network {
        blank(&[&[self.row.len()], hidden, &[self.outputs]].concat())
    }

    fn cost(&self, hidden: &[usize], precision: Precision) -> Result<Cost> {
        let network = self.blank(hidden);
        let calibration = Calibration::measure(&network, &self.checkpoint.plan()?, &self.row);
        let checkpoint = Checkpoint { network, calibration, ..self.checkpoint.clone() };
        Ok(Cost::of(&checkpoint.export(&Export { precision, layout: self.layout, ..Export::default() })?.image()))
    }
}

fn blank(widths: &[usize]) -> Network {
    let layer = |pair: &[usize]| Layer {
        inputs: pair[0],
        weights: vec![0.0; pair[0] * pair[1]],
        biases: vec![1.0; pair[1]],
        norm: None,
    };
    Network { layers: widths.windows(2).map(layer).collect() }
}
