//! Cutting rows into batches on a device.

use std::ops::Range;

use burn::tensor::{Device, Int, Tensor, TensorData};
use emberling_data::Examples;
use emberling_data::features::Ramps;
use emberling_data::metrics::loss::write_target;

use crate::model::matrix;
use crate::{Backend, Job, cpu};

/// Rows in a batch of eval mode, where the size changes nothing but speed and memory.
pub(crate) const EVALUATION_ROWS: usize = 1024;

/// Features, and targets in the shape of the network's outputs, so that a loss has nothing to broadcast.
#[derive(Clone)]
pub(crate) struct Batch {
    pub(crate) features: Tensor<2>,
    pub(crate) targets: Tensor<2>,
}

/// Examples in an order that can change.
pub(crate) struct Feed<'a> {
    examples: &'a Examples,
    ramps: Option<&'a Ramps>,
    soft_targets: &'a [f32],
    device: Device,
    order: Vec<u32>,
    /// All rows on the device, and their order there unless it is still the first one.
    resident: Option<(Batch, Option<Tensor<1, Int>>)>,
}

impl<'a> Feed<'a> {
    pub(crate) fn training(job: &Job<'a>, backend: &Backend) -> Self {
        Self::new(job.train, job.ramps, job.soft_targets, backend, job.batch_rows())
    }

    pub(crate) fn validation(job: &Job<'a>, backend: &Backend) -> Self {
        Self::new(job.validation, job.ramps, &[], backend, EVALUATION_ROWS)
    }

    /// The rows stay on the device if it has memory of its own with room for them, or if every batch takes all of them anyway.
    fn new(
        examples: &'a Examples,
        ramps: Option<&'a Ramps>,
        soft_targets: &'a [f32],
        backend: &Backend,
        batch_rows: usize,
    ) -> Self {
        let (rows, device) = (examples.rows(), backend.device.clone());
        let mut feed =
            Self { examples, ramps, soft_targets, device, order: (0..rows as u32).collect(), resident: None };
        let bytes =
            rows * ramps.map_or(examples.width, Ramps::width).max(examples.targets.outputs()) * size_of::<f32>();
        if batch_rows >= rows || backend.largest_tensor.is_some_and(|largest| bytes <= largest) {
            feed.resident = Some((feed.batch(0..rows), None));
        }
        feed
    }

    pub(crate) fn reorder(&mut self, change: impl FnOnce(&mut Vec<u32>)) {
        change(&mut self.order);
        if let Some((_, order)) = &mut self.resident {
            *order = Some(Tensor::from_data(TensorData::new(self.order.clone(), [self.order.len()]), &self.device));
        }
    }

    /// The rows at these places in the order.
    pub(crate) fn batch(&self, places: Range<usize>) -> Batch {
        let Some((all, order)) = &self.resident else {
            return self.gather(&self.order[places]);
        };
        let rows = order.clone().map(|order| order.narrow(0, places.start, places.len()));
        let pick = |tensor: &Tensor<2>| match &rows {
            Some(rows) => tensor.clone().select(0, rows.clone()),
            None if places.len() == self.order.len() => tensor.clone(),
            None => tensor.clone().narrow(0, places.start, places.len()),
        };
        Batch { features: pick(&all.features), targets: pick(&all.targets) }
    }

    fn gather(&self, rows: &[u32]) -> Batch {
        let Examples { width, features, targets } = self.examples;
        let (picked, inputs) = match self.ramps {
            Some(ramps) => (cpu::rows::expand(ramps, features, *width, rows), ramps.width()),
            None => (cpu::rows::gather(features, *width, rows), *width),
        };
        let mut wanted = vec![0.0; rows.len() * targets.outputs()];
        for (&row, wanted) in rows.iter().zip(wanted.chunks_exact_mut(targets.outputs())) {
            match self.soft_targets.chunks_exact(wanted.len()).nth(row as usize) {
                Some(soft) => wanted.copy_from_slice(soft),
                None => write_target(targets, row as usize, wanted),
            }
        }
        let device = &self.device;
        Batch { features: matrix(picked, inputs, device), targets: matrix(wanted, targets.outputs(), device) }
    }
}

/// Cuts `rows` places into runs of `size`. A last run shorter than `smallest` joins the one before it.
pub(crate) fn cut(rows: usize, size: usize, smallest: usize) -> impl Iterator<Item = Range<usize>> {
    let count = (rows / size + usize::from(rows % size >= smallest)).max(1);
    (0..count).map(move |index| index * size..if index + 1 == count { rows } else { (index + 1) * size })
}
