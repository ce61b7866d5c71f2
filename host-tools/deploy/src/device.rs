//! A device that has answered the handshake.

use emberling::{Image, Value};
use emberling_device::Drift;
use emberling_device::learn::Learning;
use emberling_device::link::{Info, Request, VERSION};
use emberling_device::sim::{Setup, Simulator};
use emberling_firmware::{Board, Emulator, Options};
use serde::de::DeserializeOwned;

use crate::session::{MESSAGE_LIMIT, Session, encode};
use crate::{Error, Port, Simulated, Transport};

/// The RAM in which the `sim` board learns.
const SIMULATED_LEARNING_BYTES: usize = 64 << 20;

/// A simulated, emulated or real board.
pub struct Device<T = Box<dyn Transport>> {
    pub(crate) session: Session<T>,
    info: Info,
}

impl Device {
    /// Starts `board`, in this process or in QEMU, with `image` as its factory model. It stops when it is dropped.
    pub fn start(board: Board, image: &Image, options: &Options) -> Result<Self, Error> {
        Self::connect(if board == Board::Sim {
            let setup = Setup { public_key: options.public_key, allow_pull: options.allow_pull, ..Setup::default() };
            if options.learn {
                let learning = Learning::over_link(vec![0; SIMULATED_LEARNING_BYTES]);
                Box::new(Simulated::from(Simulator::with_learner(image.bytes(), setup, learning)?))
            } else {
                Box::new(Simulated::from(Simulator::start(image.bytes(), setup)?))
            }
        } else {
            Box::new(Emulator::start(board, image, options)?)
        })
    }

    /// Connects to the real board on a serial port.
    pub fn open(port: &str, baud: u32) -> Result<Self, Error> {
        Self::connect(Box::new(Port::open(port, baud)?))
    }
}

impl<T: Transport> Device<T> {
    /// Shakes hands, which fails unless the device speaks this version of the protocol.
    pub fn connect(transport: T) -> Result<Self, Error> {
        let mut session = Session::new(transport);
        let info = hello(&mut session)?;
        Ok(Self { session, info })
    }

    /// What the device held at the last handshake.
    pub fn info(&self) -> &Info {
        &self.info
    }

    /// Shakes hands again.
    pub fn refresh(&mut self) -> Result<&Info, Error> {
        self.info = hello(&mut self.session)?;
        Ok(&self.info)
    }

    /// Whether its image is `image`, signed or not. If it [has learned](Info::has_learned), it scores otherwise.
    pub fn holds(&self, image: &Image) -> bool {
        self.info.digest == image.digest()
    }

    /// The byte stream to it.
    pub fn transport(&mut self) -> &mut T {
        &mut self.session.transport
    }

    /// How many times a request had to be sent again.
    pub fn retries(&self) -> u64 {
        self.session.retries
    }

    /// The digest of one layer's outputs for `record`. Layer 0 is the features.
    pub fn layer_digest(&mut self, record: &[Value], layer: u16) -> Result<u32, Error> {
        self.ask(Request::LayerDigest { layer }, &encode(record))
    }

    /// The ticks of the device's clock from a raw record to its outputs.
    pub fn time(&mut self, record: &[Value]) -> Result<u32, Error> {
        self.ask(Request::Time, &encode(record))
    }

    /// Reads the drift counters, and with `clear` starts them again.
    pub fn drift(&mut self, clear: bool) -> Result<Drift, Error> {
        self.ask(Request::Drift { clear }, &[])
    }

    /// The longest body that any request may have.
    pub(crate) fn body_bytes(&self) -> usize {
        // A request is its tag and at most one u32.
        self.request_bytes().saturating_sub(6)
    }

    /// Sends any request, and gives the reply that follows its `Ok`.
    pub fn request(&mut self, request: Request, body: &[u8]) -> Result<Vec<u8>, Error> {
        let bytes = encode(&request).len() + body.len();
        if bytes > self.request_bytes() {
            return Err(Error::RequestTooLong { bytes, limit: self.request_bytes() });
        }
        self.session.call(request, body)
    }

    fn request_bytes(&self) -> usize {
        MESSAGE_LIMIT.min(self.info.request_bytes as usize)
    }

    fn ask<R: DeserializeOwned>(&mut self, request: Request, body: &[u8]) -> Result<R, Error> {
        Ok(postcard::from_bytes(&self.request(request, body)?)?)
    }
}

fn hello(session: &mut Session<impl Transport>) -> Result<Info, Error> {
    let info: Info = postcard::from_bytes(&session.call(Request::Hello { version: VERSION }, &[])?)?;
    if let Some(last) = info.sequence {
        session.continue_after(last);
    }
    Ok(info)
}
