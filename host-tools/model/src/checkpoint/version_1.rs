//! The checkpoint of format version 1, which holds a multilayer perceptron with one head.
//!
//! It shares the types of its fields with the current version. One that changes leaves a copy here.

use emberling::operator::dense::{MAX_INPUTS, MAX_OUTPUTS};
use emberling::{Expected, Head, Image, Precision};
use serde::Deserialize;

use super::{NamedHead, Provenance, Quality};
use crate::{Calibration, Dense, Graph, limits, product_number};

#[derive(Deserialize)]
pub(super) struct Checkpoint {
    #[serde(deserialize_with = "limits::at_most::<{ Image::MAX_LAYERS }, _, _>")]
    layers: Vec<Dense>,
    plan: Vec<u8>,
    #[serde(deserialize_with = "limits::at_most::<MAX_INPUTS, _, _>")]
    feature_names: Vec<String>,
    head: Head,
    target: String,
    #[serde(deserialize_with = "limits::at_most::<MAX_OUTPUTS, _, _>")]
    labels: Vec<String>,
    id_column: Option<String>,
    calibration: Calibration,
    #[serde(deserialize_with = "limits::at_most::<{ limits::FIGURES }, _, _>")]
    quality: Vec<Quality>,
    expected: Option<Expected>,
    provenance: Provenance,
}

impl From<Checkpoint> for super::Checkpoint {
    fn from(old: Checkpoint) -> Self {
        let Checkpoint {
            plan, feature_names, head, target, labels, id_column, calibration, quality, provenance, ..
        } = old;
        let (network, product) = (Graph::perceptron(old.layers), product_number(&target));
        let heads = vec![NamedHead { target, head, outputs: network.outputs(), labels, expected: old.expected }];
        let precision = Precision::Int8;
        Self { network, plan, feature_names, heads, id_column, product, calibration, precision, quality, provenance }
    }
}
