//! A model's heads and last layer, with the classes in a device's order.

use std::mem::discriminant;

use emberling::image::Node;
use emberling::{Head, Image};

use super::{Matcher, Schema, match_column, pair, some_of};
use crate::image::{Body, IntegerTensors};
use crate::{Error, NamedHead, Result};

/// The outputs that a device expects.
#[derive(Default)]
pub(super) struct Rearranged {
    pub heads: Vec<NamedHead>,
    /// For each output, which of the model's it is, and a factor of 1 or -1.
    sources: Vec<(usize, f32)>,
}

impl Rearranged {
    /// What cannot be mended by another order adds to `differences`.
    pub fn new(schema: &Schema, image: &Image, match_level: Matcher, differences: &mut Vec<String>) -> Self {
        let (own, mut found) = (Vec::from_iter(image.heads()), Self::default());
        let targets = Vec::from_iter(own.iter().map(|named| named.target().to_owned()));
        let wanted = Vec::from_iter(schema.outputs.iter().map(|output| output.target.clone()));
        // The name of a sole target may change. Several are told apart by theirs.
        let order = if own.len() == 1 { vec![Some(0)] } else { pair(&targets, &wanted, match_column) };
        if own.len() != wanted.len() || order.contains(&None) {
            let (targets, wanted) = (some_of(&targets), some_of(&wanted));
            differences.push(format!("the model predicts {targets}, and the firmware expects {wanted}"));
            return found;
        }
        for (wanted, place) in schema.outputs.iter().zip(order.into_iter().flatten()) {
            let (start, mut named) = (own[place].outputs.start, NamedHead::from(own[place].clone()));
            let classes: Option<Vec<usize>> = pair(&named.labels, &wanted.labels, match_level).into_iter().collect();
            let shape = |it: &NamedHead| (discriminant(&it.head), it.outputs, it.labels.len());
            let Some(classes) = classes.filter(|_| shape(&named) == shape(wanted)) else {
                let (own, wanted) = (answers(&named), answers(wanted));
                differences.push(format!("the model gives {own}, and the firmware expects {wanted}"));
                continue;
            };
            if classes.len() == named.outputs {
                found.sources.extend(classes.iter().map(|class| (start + class, 1.0)));
            } else if classes == [1, 0] {
                turn_over(&mut named);
                found.sources.push((start, -1.0));
            } else {
                found.sources.extend((start..start + named.outputs).map(|output| (output, 1.0)));
            }
            found.heads.push(NamedHead { labels: wanted.labels.clone(), ..named });
        }
        found
    }

    /// The network's last `node`, giving these outputs.
    pub fn last_layer(&self, node: &Node) -> Result<Body> {
        let (body, sources) = (Body::read(node), || self.sources.iter().copied());
        if sources().enumerate().all(|(output, source)| source == (output, 1.0)) {
            return Ok(body);
        }
        match (body, node.float_layer()) {
            (Body::Integer(layer), _) => {
                let IntegerTensors { inputs, weights, biases, multipliers, .. } = &layer;
                // The multiplier of an f32 output is an f32. Unlike a weight of -128, it can always change its sign.
                let multiplier = |(from, sign): (usize, f32)| f32::from_bits(multipliers[from] as u32) * sign;
                Ok(Body::Integer(IntegerTensors {
                    weights: sources().flat_map(|(from, _)| &weights[from * inputs..][..*inputs]).copied().collect(),
                    biases: sources().map(|(from, _)| biases[from]).collect(),
                    multipliers: sources().map(|source| multiplier(source).to_bits() as i32).collect(),
                    ..layer.clone()
                }))
            }
            (Body::Plain(spec, _), Some(layer)) if !layer.relu && layer.norms.is_empty() => {
                let rows = [layer.biases].into_iter().chain(layer.weights.chunks(layer.outputs));
                let moved = rows.flat_map(|row| sources().map(move |(from, sign)| row[from] * sign));
                Ok(Body::Plain(spec, layer.origins.iter().copied().chain(moved).map(f32::to_bits).collect()))
            }
            _ => Err(Error::Invalid(
                "the firmware expects the classes in another order, which the model's last layer cannot give".into(),
            )),
        }
    }
}

/// Makes the other of two classes the positive one, for a logit of the opposite sign. Every row keeps its class.
fn turn_over(named: &mut NamedHead) {
    if let Head::Binary { threshold, slope, offset } = named.head {
        // A logit that equals the threshold belongs to the class that was negative.
        named.head = Head::Binary { threshold: (-threshold).next_down(), slope, offset: -offset };
        named.expected.iter_mut().for_each(|expected| expected.answer_mean = 1.0 - expected.answer_mean);
    }
}

fn answers(NamedHead { head, outputs, labels, .. }: &NamedHead) -> String {
    match head {
        Head::Regression { .. } => "a number".into(),
        Head::Raw => format!("{outputs} raw outputs"),
        Head::Binary { .. } if labels.is_empty() => "2 unnamed classes from one output".into(),
        Head::Classes { .. } if labels.is_empty() => format!("{outputs} unnamed classes"),
        Head::Classes { .. } if *outputs == 2 => format!("the classes {} from two outputs", some_of(labels)),
        Head::Binary { .. } | Head::Classes { .. } => format!("the classes {}", some_of(labels)),
    }
}
