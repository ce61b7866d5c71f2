//! The most that scoring can cost on a core, worked out from a model's shape alone.
//!
//! Kernels skip zeros, so the worst case is an input with no zero in any layer. An end-to-end test holds the
//! result to what the emulated cores measure.

mod rates;

use std::fmt;

use emberling::image::Node;
use emberling::plan::{Kind, Operator};
use emberling::{Image, Layout, Plan, Precision};
use rates::{ARMV8, CORTEX_M0, CORTEX_M4, CORTEX_M55, NARROW_M0, NARROW_M4, NARROW_M55, RV32IM};
use serde::Serialize;

/// What a core's cost is counted in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Unit {
    /// Estimated cycles, for memory without wait states.
    Cycles,
    /// Instructions, where there is no model of the core's timing.
    Instructions,
}

impl fmt::Display for Unit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Cycles => "cycles",
            Self::Instructions => "instructions",
        })
    }
}

/// Upper bounds on the cost of one row.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct WorstCase {
    /// What is counted.
    pub unit: Unit,
    /// From the dense input to the outputs.
    pub forward: u64,
    /// From a raw record, with its categories given as levels, to the outputs.
    pub record: u64,
}

impl WorstCase {
    /// For an image on the core that it was exported for, if that core has a cost model.
    pub fn of(image: &Image) -> Option<Self> {
        Self::on(image, &Vec::from_iter(image.nodes()), image.layout())
    }

    /// For the same model, exported for another core.
    pub(crate) fn on(image: &Image, nodes: &[Node], layout: Layout) -> Option<Self> {
        let (core, precision) = (Core::of(layout)?, image.precision());
        let widths = Vec::from_iter([image.inputs()].into_iter().chain(nodes.iter().map(Node::outputs)));
        let normed = nodes.iter().filter(|node| node.has(Node::NORM)).map(Node::outputs).sum::<usize>();
        let layers = core.kernels[precision as usize].forward(&widths, precision, layout);
        let forward = (layers + normed as f64 * 3.0 * core.arithmetic).ceil() as u64;
        Some(Self { unit: core.unit, forward, record: forward + core.plan(&image.plan(), precision).ceil() as u64 })
    }
}

/// What the parts of a forward pass cost in one kernel.
struct Kernel {
    call: f64,
    layer: f64,
    /// Each input of the first layer, beside `input`.
    feature: f64,
    /// Each input of a layer.
    input: f64,
    /// Each walk over a list of inputs.
    pass: f64,
    /// Each block of outputs, in each pass.
    block: f64,
    /// Each block of outputs, for each group of inputs.
    tile: f64,
    /// Each lane, for each group of inputs, beside `tile`.
    weight: f64,
    /// Each padded output of a hidden layer.
    hidden: f64,
    /// Each output of the last layer.
    logit: f64,
}

impl Kernel {
    fn forward(&self, widths: &[usize], precision: Precision, layout: Layout) -> f64 {
        let layer = |(index, &[inputs, outputs]): (usize, &[usize; 2])| {
            if precision != Precision::F32 && layout.is_narrow(outputs) {
                let [layer, output, weight] = match layout {
                    Layout::Helium => NARROW_M55,
                    Layout::Dsp => NARROW_M4,
                    _ => NARROW_M0,
                };
                return layer + outputs as f64 * (output + inputs as f64 * weight);
            }
            let Loops { groups, passes, blocks, lanes, padded } = Loops::of(inputs, outputs, precision, layout);
            self.layer
                + inputs as f64 * self.input
                + passes as f64 * (self.pass + blocks as f64 * self.block)
                + groups as f64 * (blocks as f64 * self.tile + lanes as f64 * self.weight)
                + if index + 2 < widths.len() { padded as f64 * self.hidden } else { outputs as f64 * self.logit }
        };
        let features = widths.first().map_or(0.0, |&inputs| inputs as f64 * self.feature);
        self.call + features + widths.array_windows().enumerate().map(layer).sum::<f64>()
    }
}

/// How often a kernel's loops turn in one layer.
struct Loops {
    groups: usize,
    passes: usize,
    /// The sets of outputs that are in registers together.
    blocks: usize,
    /// The outputs that they work out, or for f32 the registers that those take.
    lanes: usize,
    padded: usize,
}

impl Loops {
    fn of(inputs: usize, outputs: usize, precision: Precision, layout: Layout) -> Self {
        if precision == Precision::F32 {
            // The largest blocks, and then one for each smaller power of two.
            let (block, lanes) = if layout == Layout::Neon { (32, outputs / 4 + outputs % 4) } else { (16, outputs) };
            let blocks = outputs / block + (outputs % block).count_ones() as usize;
            return Self { groups: inputs, passes: inputs.div_ceil(128), blocks, lanes, padded: outputs };
        }
        let tiling = layout.tiling(precision);
        let (groups, padded) = (inputs.div_ceil(tiling.group), tiling.padded_outputs(outputs));
        let usual = Self { groups, passes: groups.div_ceil(128), blocks: padded / tiling.block, lanes: padded, padded };
        match layout {
            Layout::Dsp => Self { passes: groups.div_ceil(112), ..usual },
            Layout::Helium => Self { passes: 1, ..usual },
            Layout::Neon => Self { passes: 1, blocks: usual.blocks.div_ceil(2), ..usual },
            Layout::RiscV => {
                let last = [0, 2, 8, 12].into_iter().find(|&width| outputs % 16 <= width).unwrap_or(16);
                Self { lanes: outputs / 16 * 16 + last, padded: outputs, ..usual }
            }
            _ => usual,
        }
    }
}

/// The rates of one kind of core.
struct Core {
    unit: Unit,
    /// In the order of [`Precision::ALL`].
    kernels: [Kernel; 3],
    /// A call of the feature plan.
    record: f64,
    /// Reading one column, which is slowest when its value is missing, or looking for one sentinel.
    column: f64,
    /// A step that only compares.
    step: f64,
    /// An f32 addition or multiplication, with its operands.
    arithmetic: f64,
    /// An f32 division.
    division: f64,
    /// Clipping and scaling one feature.
    feature: f64,
    /// One byte of a vector, as a code and as an f32.
    byte: [f64; 2],
}

impl Core {
    fn of(layout: Layout) -> Option<&'static Self> {
        match layout {
            Layout::ArmV6m => Some(&CORTEX_M0),
            Layout::Dsp => Some(&CORTEX_M4),
            Layout::Helium => Some(&CORTEX_M55),
            Layout::RiscV => Some(&RV32IM),
            Layout::Neon => Some(&ARMV8),
            Layout::Portable | Layout::Avx2 => None,
        }
    }

    fn plan(&self, plan: &Plan, precision: Precision) -> f64 {
        let arithmetic = |operator| match operator {
            Operator::Divide => self.division,
            Operator::FloorDivide => self.division + 2.0 * self.step,
            Operator::Compress => 4.0 * self.arithmetic + self.step,
            Operator::Add | Operator::Subtract | Operator::Multiply => self.arithmetic,
            _ => 0.0,
        };
        if precision != Precision::F32 && plan.is_one_vector() {
            // The bytes are read where they lie.
            return self.column;
        }
        let bytes = plan.columns().filter(|column| column.kind == Kind::Bytes).map(|column| f64::from(column.size));
        self.record * (1 + plan.vectors().count()) as f64
            + self.column * (plan.columns().count() + plan.sentinels().count()) as f64
            + plan.steps().map(|step| self.step + arithmetic(step.operator)).sum::<f64>()
            + self.feature * plan.features().count() as f64
            + self.byte[usize::from(precision == Precision::F32)] * bytes.sum::<f64>()
    }
}
