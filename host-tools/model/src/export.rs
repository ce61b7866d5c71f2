//! From a checkpoint to an image.

use emberling::image::Description;
use emberling::plan::Feature;
use emberling::{Layout, Plan, Precision};

use crate::checkpoint::encode;
use crate::error::ensure;
use crate::graph::operator::Meaning;
use crate::grid::{self, Grid};
use crate::image::{Body, Packer, Program, Step, Tensor};
use crate::quantize::quantize;
use crate::{Activation, Checkpoint, Function, Graph, ImageBytes, NamedHead, Node, Result};

/// How to export. The default is int8 in the portable layout.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Export {
    /// The type of the weights.
    pub precision: Precision,
    /// The kind of core that will run the image.
    pub layout: Layout,
    /// Keeps BatchNorm as a step of its own. Only f32 can.
    pub unfolded: bool,
}

impl Checkpoint {
    /// Makes an image. It does not ask [`Checkpoint::check_quality`], so that a harmful precision can be measured.
    pub fn export(&self, export: &Export) -> Result<ImageBytes> {
        self.check()?;
        let &Export { precision, layout, unfolded } = export;
        ensure!(!unfolded || precision == Precision::F32, "only f32 can keep BatchNorm unfolded");
        let (heads, plan) = (head_records(&self.heads, self.id_column.as_deref())?, self.plan()?);
        let features =
            plan.features().map(|feature| if precision == Precision::F32 { feature } else { bounded(feature) });
        let features = Vec::from_iter(features.map(|feature| feature.to_bytes()));
        let plan = plan.with_features(&features)?;
        let mut packer = Packer::new(&Description { heads: &heads, plan }, precision, layout);
        let folded =
            (!unfolded && self.network.dense().any(|dense| dense.norm.is_some())).then(|| self.network.folded());
        let network = folded.as_ref().unwrap_or(&self.network);
        folded.iter().try_for_each(Graph::check)?;
        let program = match precision {
            Precision::F32 => self.float_program(network, &plan),
            _ if !network.is_perceptron() => grid::lower(network, &plan, precision)?,
            _ => {
                let bodies = network.nodes.iter().zip(quantize(network, &plan, &self.calibration, precision)?);
                let step = |(node, body): (&Node, Body)| Step {
                    source: node.inputs[0],
                    updated: None,
                    activation: node.activation,
                    body,
                };
                Program { steps: bodies.map(step).collect(), given: 0 }
            }
        };
        ensure!(!program.steps.is_empty(), "the network computes nothing");
        let input = plan.quantizations().next().filter(|_| precision != Precision::F32).map(Grid::nearest);
        program.with_copies(input).into_iter().try_for_each(|step| packer.push_step(step))?;
        packer.finish(self.product)
    }

    fn float_program(&self, network: &Graph, plan: &Plan) -> Program {
        // Moving an input's zero costs a little accuracy, so it is done only where it saves work.
        let (mut origins, shapes) = (vec![0.0; plan.width()], network.shapes());
        let spreads = self.calibration.spreads.iter().flatten();
        for ((origin, quantization), spread) in origins.iter_mut().zip(plan.quantizations()).zip(spreads) {
            *origin = if spread.zero_share > 0.02 { quantization.offset } else { 0.0 };
        }
        let (mut program, mut tensors) = (Program::default(), vec![Tensor::float(0, network.input)]);
        for (node, &shape) in network.nodes.iter().zip(&shapes[1..]) {
            let inputs = node.pick(&tensors);
            let origins = if inputs[0].number == 0 { &origins[..] } else { &[] };
            let mut tensor = Tensor::float(node.operator.meaning().lower(&inputs, origins, &mut program), shape);
            match (node.dense(), node.activation) {
                (Some(_), activation) => program.steps[tensor.number - 1].activation = activation,
                (None, Activation::Relu) => tensor.number = Function::RELU.lower(&[tensor], &[], &mut program),
                (None, Activation::None) => {}
            }
            tensors.push(tensor);
        }
        program
    }
}

/// The heads as an image stores them. The last has no count, as it takes the outputs that are left.
pub(crate) fn head_records(heads: &[NamedHead], id_column: Option<&str>) -> Result<Vec<u8>> {
    let mut bytes = Vec::from_iter((heads.len() > 1).then_some(Description::SEVERAL_HEADS));
    for (number, NamedHead { target, head, outputs, labels, expected }) in (1..).zip(heads) {
        let columns = [target.as_str()].into_iter().chain(id_column.filter(|_| number == 1));
        bytes = encode(&(head, expected, join(columns)?, join(labels)?), bytes);
        if number < heads.len() {
            bytes = encode(outputs, bytes);
        }
    }
    Ok(bytes)
}

/// An imported feature has no bounds, but its codes do. Stating those changes no code, and flags a value beyond them.
fn bounded(feature: Feature) -> Feature {
    if (feature.low, feature.high) != (f32::MIN, f32::MAX) {
        return feature;
    }
    let [a, b] = [-0.5, 255.5].map(|code| (f64::from(feature.origin) + code / f64::from(feature.gain)) as f32);
    Feature { low: a.min(b).next_down().max(f32::MIN), high: a.max(b).next_up().min(f32::MAX), ..feature }
}

/// The bytes of a [`Names`](emberling::Names).
pub(crate) fn join(names: impl IntoIterator<Item = impl AsRef<str>>) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    for name in names {
        let name = name.as_ref();
        ensure!(!name.contains('\0'), "the name {name:?} holds a zero byte, which an image cannot store");
        bytes.extend(name.bytes().chain([0]));
    }
    Ok(bytes)
}
