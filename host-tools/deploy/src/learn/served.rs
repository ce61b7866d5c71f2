//! The model that a device serves, on the host: its image, and whatever it has learned.

use emberling::learn::{Layers, Overlay, Tail};
use emberling::{Head, Image, Score, Scorer, Value};
use emberling_device::learn;
use emberling_model::Graph;

use crate::{Error, Scored};

/// An image under an overlay. It scores with the same bits as the device.
pub struct Served<'a> {
    image: Image<'a>,
    learned: Option<(Tail<'a>, Vec<f32>)>,
}

impl<'a> Served<'a> {
    /// Checks `overlay`, which is what [`Device::pull_overlay`](crate::Device::pull_overlay) gave.
    pub fn new(image: &Image<'a>, overlay: &[u8]) -> Result<Self, Error> {
        let open = || {
            let aligned: Vec<u32> = overlay.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect();
            let overlay = Overlay::open(bytemuck::cast_slice(&aligned), image)?;
            Ok::<_, learn::Error>((Tail::new(image, Layers::Last(overlay.layers))?, overlay.parameters.to_vec()))
        };
        Ok(Self { image: *image, learned: (!overlay.is_empty()).then(open).transpose()? })
    }

    /// `image` with the `bytes` of bare parameters in place of its last `layers`.
    pub(super) fn with_parameters(image: &Image<'a>, layers: Layers, bytes: &[u8]) -> Result<Self, Error> {
        let tail = Tail::new(image, layers).map_err(learn::Error::from)?;
        if bytes.len() != size_of::<f32>() * tail.shape().parameters() {
            return Err(Error::MalformedReply);
        }
        let parameters = bytes.as_chunks().0.iter().copied().map(f32::from_le_bytes).collect();
        Ok(Self { image: *image, learned: Some((tail, parameters)) })
    }

    /// How many of its layers were learned on the device.
    pub fn learned_layers(&self) -> usize {
        self.learned.as_ref().map_or(0, |(tail, _)| tail.shape().layers().count())
    }

    /// What its outputs mean.
    pub fn head(&self) -> Head {
        self.learned.as_ref().map_or_else(|| self.image.head(), |(tail, _)| tail.head())
    }

    /// Scores records in order.
    pub fn score_all<'v>(
        &self,
        records: impl IntoIterator<Item = impl AsRef<[Value<'v>]>>,
    ) -> Result<Vec<Scored>, Error> {
        let (mut arena, records) = (vec![0; self.image.ram_bytes()], records.into_iter());
        let Some((tail, parameters)) = &self.learned else {
            let mut scorer = Scorer::new(&self.image, &mut arena)?;
            return records.map(|record| Ok(scorer.score(record.as_ref())?.into())).collect();
        };
        let mut scratch = vec![0.0; tail.scratch_words()];
        let mut score = |record: &[Value]| {
            let (logits, flags) = tail.score(parameters, &mut arena, record, &mut scratch)?;
            Ok(Score::new(tail.head(), logits, flags).into())
        };
        records.map(|record| score(record.as_ref())).collect()
    }

    /// Its layers in f32: the image's body, dequantized, and then the learned ones.
    pub fn network(&self) -> Result<Graph, Error> {
        let mut network = Graph::from_image(&self.image)?;
        let Some((tail, parameters)) = &self.learned else { return Ok(network) };
        let mut parameters = parameters.iter();
        let frozen = network.dense().count() - tail.shape().layers().count();
        for layer in network.dense_mut().skip(frozen) {
            for input in 0..layer.inputs {
                let column = layer.weights.iter_mut().skip(input).step_by(layer.inputs);
                column.zip(&mut parameters).for_each(|(weight, learned)| *weight = *learned);
            }
            layer.biases.iter_mut().zip(&mut parameters).for_each(|(bias, learned)| *bias = *learned);
        }
        Ok(network)
    }
}
