//! Asking a device which records its firmware sends, and which answers it reads.

use emberling::image::Description;
use emberling::{Names, Plan};
use emberling_device::link::Request;
use emberling_model::schema::Schema;

use crate::{Device, Error, Transport};

impl<T: Transport> Device<T> {
    /// The schema of its factory model, which every update must keep. The firmware need not allow pulling.
    pub fn schema(&mut self) -> Result<Schema, Error> {
        let mut read = |section| self.read_section(section);
        let (heads, columns, sentinels, text) = (read(0)?, read(1)?, read(2)?, read(3)?);
        let plan = Plan::new(&text, columns.as_chunks().0, &[], &[], &[])
            .and_then(|plan| plan.with_dialect(Names::default(), sentinels.as_chunks().0))
            .map_err(|_| Error::MalformedReply)?;
        let description = Description { heads: &heads, plan };
        Ok(Schema::new(&description, self.info().outputs as usize, self.info().schema_hash)?)
    }

    fn read_section(&mut self, section: u8) -> Result<Vec<u8>, Error> {
        /// More than the names of any model that the host opens.
        const MOST_BYTES: usize = 20 << 20;
        let mut bytes = Vec::new();
        while bytes.len() <= MOST_BYTES {
            let piece = self.request(Request::Schema { section, offset: bytes.len() as u32 }, &[])?;
            if piece.is_empty() {
                return Ok(bytes);
            }
            bytes.extend(piece);
        }
        Err(Error::MalformedReply)
    }
}
