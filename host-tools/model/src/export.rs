//! From a checkpoint to an image.

use emberling::image::Description;
use emberling::plan::Feature;
use emberling::{Layout, Plan, Precision};

use crate::checkpoint::encode;
use crate::error::ensure;
use crate::image::{Body, Packer};
use crate::quantize::quantize;
use crate::{Checkpoint, Graph, ImageBytes, NamedHead, Node, Result};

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
        let bodies = match precision {
            Precision::F32 => self.float_bodies(network, &plan),
            _ => quantize(network, &plan, &self.calibration, precision)?,
        };
        for (node, body) in network.nodes.iter().zip(bodies) {
            packer.push(node.inputs[0], node.activation, body)?;
        }
        packer.finish(self.product)
    }

    fn float_bodies(&self, network: &Graph, plan: &Plan) -> Vec<Body> {
        // Moving an input's zero costs a little accuracy, so it is done only where it saves work.
        let (mut origins, shapes) = (vec![0.0; plan.width()], network.shapes());
        let spreads = self.calibration.spreads.iter().flatten();
        for ((origin, quantization), spread) in origins.iter_mut().zip(plan.quantizations()).zip(spreads) {
            *origin = if spread.zero_share > 0.02 { quantization.offset } else { 0.0 };
        }
        let lower = |node: &Node| {
            node.operator.meaning().lower(shapes[node.inputs[0]], if node.inputs[0] == 0 { &origins } else { &[] })
        };
        network.nodes.iter().map(lower).collect()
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
