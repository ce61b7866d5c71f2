//! How much to put into one request.

use std::time::{Duration, Instant};

use emberling_device::link::Request;

use crate::{Device, Error, Transport, Work};

/// Long frames save round trips, but short ones get through noise and keep a slow device from seeming gone.
pub(crate) struct Pace {
    /// The rows or chunks for the next request.
    pub count: usize,
    most: usize,
}

impl Pace {
    const QUICK: Duration = Duration::from_millis(300);

    pub fn up_to(most: usize) -> Self {
        Self { count: 1, most: most.max(1) }
    }

    /// Sends a request, and sizes the next by how it went.
    pub fn request(
        &mut self,
        device: &mut Device<impl Transport>,
        request: Request,
        body: &[u8],
    ) -> Result<Vec<u8>, Error> {
        self.request_for(device, request, body, Work::Brief)
    }

    /// The same, for any kind of work.
    pub fn request_for(
        &mut self,
        device: &mut Device<impl Transport>,
        request: Request,
        body: &[u8],
        work: Work,
    ) -> Result<Vec<u8>, Error> {
        let (start, retries) = (Instant::now(), device.retries());
        let reply = device.request(request, body, work)?;
        let smooth = device.retries() == retries && start.elapsed() < Self::QUICK;
        self.count = if smooth { self.most.min(self.count + 1) } else { self.count.div_ceil(2) };
        Ok(reply)
    }
}
