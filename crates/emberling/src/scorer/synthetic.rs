//! Running the layers on inputs that come from no record.

use super::{Scorer, view_mut};
use crate::{Error, Precision};

impl Scorer<'_> {
    /// The bytes that at most `layers` layers give when each input has the code nearest to a standardized value that
    /// `draw` gives.
    pub(crate) fn run_synthetic(&mut self, layers: usize, draw: &mut dyn FnMut() -> f32) -> Result<&[u8], Error> {
        let codes = self.plan.codings().map(|coding| (coding, ((draw() - coding.offset) / coding.step + 0.5) as u8));
        if self.precision == Precision::F32 {
            let values = codes.map(|(coding, code)| coding.offset + coding.step * f32::from(code));
            self.even.iter_mut().zip(values).for_each(|(input, value)| *input = value.to_bits());
        } else {
            view_mut(self.even).iter_mut().zip(codes).for_each(|(input, (_, code))| *input = code);
        }
        self.run(layers)
    }
}
