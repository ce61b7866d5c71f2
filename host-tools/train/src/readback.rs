//! Reading many tensors in one wait, because each wait stalls a GPU.

use burn::tensor::{Tensor, TensorData, Transaction};

use crate::Error;

#[derive(Default)]
pub(crate) struct Readback {
    transaction: Transaction,
    count: usize,
}

impl Readback {
    /// Returns the tensor's place in what `read` gives.
    pub(crate) fn request<const D: usize>(&mut self, tensor: &Tensor<D>) -> usize {
        self.transaction = std::mem::take(&mut self.transaction).register(tensor.clone());
        self.count += 1;
        self.count - 1
    }

    pub(crate) fn read(self) -> Result<Vec<Vec<f32>>, Error> {
        let tensors = self.transaction.try_execute().map_err(|error| Error::Device(error.to_string()))?;
        Ok(tensors.into_iter().map(values).collect())
    }
}

pub(crate) fn values(data: TensorData) -> Vec<f32> {
    data.as_bytes().as_chunks().0.iter().map(|&bytes| f32::from_ne_bytes(bytes)).collect()
}
