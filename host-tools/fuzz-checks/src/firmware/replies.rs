//! A host at work with a device that answers anything.

use std::collections::VecDeque;
use std::io::{self, Read};
use std::sync::LazyLock;
use std::time::Duration;

use emberling::Precision;
use emberling_deploy::learn::Served;
use emberling_deploy::{Device, Error, Log, Transport, compare_drift};
use emberling_model::ImageBytes;

use super::board::{self, FACTORY};
use super::examples::record;
use super::link::{messages, wire};

/// How many there are of [`work`].
pub const JOBS: u8 = 5;

pub static UPDATE: LazyLock<ImageBytes> = LazyLock::new(|| board::signed(board::model(Precision::F32, &[1]), 1));

/// Whether the host got to the end of its job.
pub fn run(job: u8, replies: &[&[u8]]) -> bool {
    let script = Script { replies: replies.iter(), wire: VecDeque::new() };
    let outcome = Device::connect(script).and_then(|mut device| work(&mut device, job % JOBS));
    outcome.map_err(|error| error.to_string()).is_ok()
}

/// Between them, the jobs make every request.
pub fn work(device: &mut Device<impl Transport>, job: u8) -> Result<(), Error> {
    let factory = FACTORY.image();
    let records = Vec::from_iter((0..3).map(|row| record(&factory.plan(), row)));
    match job {
        0 => {
            device.score_all(&records)?;
            compare_drift(&device.drift(true)?, factory.expected());
        }
        1 => {
            device.layer_digest(&records[1], 1)?;
            let _ = device.time(&records[1]);
            let lines = Log::of(device, None)?.read(device)?.unwrap_or_default();
            assert!(!lines.concat().contains(char::is_control), "{lines:?}");
        }
        2 => device.push(UPDATE.bytes(), |_| {}).and_then(|()| device.reset())?,
        3 => _ = device.pull()?,
        _ => {
            board::teach(device)?;
            Served::new(&factory, &device.pull_overlay()?)?.score_all(&records)?;
        }
    }
    Ok(())
}

/// Gives each request the next reply, in a valid frame, and is gone after the last.
struct Script<'a> {
    replies: std::slice::Iter<'a, &'a [u8]>,
    wire: VecDeque<u8>,
}

impl Transport for Script<'_> {
    fn send(&mut self, bytes: &[u8]) -> io::Result<()> {
        let reply = self.replies.next().ok_or(io::ErrorKind::BrokenPipe)?;
        self.wire.extend(wire(messages(bytes)[0].0, reply));
        Ok(())
    }

    fn receive(&mut self, buffer: &mut [u8], _: Duration) -> io::Result<usize> {
        self.wire.read(buffer)
    }

    fn name(&self) -> String {
        "a script".to_owned()
    }
}
