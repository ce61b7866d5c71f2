//! Everything that can go wrong between a host and a device.

use std::io;
use std::path::PathBuf;

use emberling_device::Refusal;

/// Why talking to a device failed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A serial port cannot be opened.
    #[error(
        "cannot open the port {port}: {cause}; check that the board is plugged in, and that the port is free and yours to use"
    )]
    Port {
        /// Its name.
        port: String,
        /// What the system said.
        cause: serialport::Error,
    },
    /// The link broke.
    #[error("lost {device}: {cause}; it was unplugged or has stopped")]
    Lost {
        /// The device, in words.
        device: String,
        /// What the system said.
        cause: io::Error,
    },
    /// No valid reply came.
    #[error("no answer from {device} after {attempts} tries in {seconds:.0} s; {}", match heard {
        0 => "check that it is plugged in, powered and running Emberling's firmware",
        _ => "bytes arrive, but not as valid frames: check the cable, the baud rate and the firmware",
    })]
    NoAnswer {
        /// The device, in words.
        device: String,
        /// How often the request was sent.
        attempts: u32,
        /// For how long.
        seconds: f64,
        /// Bytes that came meanwhile.
        heard: usize,
    },
    /// A reply passed its checksum, but makes no sense.
    #[error("the device's reply is malformed; flash it with this release's firmware")]
    MalformedReply,
    /// The device said no.
    #[error("the device refused: {0}")]
    Refused(Refusal),
    /// A request is too long for the device's buffer.
    #[error("a request of {bytes} bytes is longer than the {limit} that the device can receive")]
    RequestTooLong {
        /// Its length.
        bytes: usize,
        /// The device's limit.
        limit: usize,
    },
    /// The device's model reads other records than the host's.
    #[error("the device holds a different model, with other columns or outputs; flash it with this one")]
    OtherSchema,
    /// The device does not hold the model that it was meant to.
    #[error("the device holds a different model, or this one at another precision; push or flash this one first")]
    OtherModel,
    /// The device scores with layers of its own, which the host's model lacks.
    #[error(
        "the board has learned, and this is not the model that it now serves; give the checkpoint that the last `learn` wrote, or read the board's with `pull`"
    )]
    HasLearned,
    /// A signing key cannot be read or created.
    #[error("signing key {}: {problem}", path.display())]
    Key {
        /// Its file.
        path: PathBuf,
        /// What is wrong, and what to do.
        problem: String,
    },
    /// There is no default place for a signing key.
    #[error("this user has no configuration folder for a signing key; name a file with --key")]
    NoKeyFolder,
    /// A defmt log cannot be decoded.
    #[error("cannot decode the log: {0}")]
    Log(String),
    /// The device does not learn as asked.
    #[error("the device cannot learn: {0}")]
    Learning(emberling_device::learn::Error),
    /// The firmware's learner lacks the guards of this release.
    #[error(
        "the device's firmware is of an earlier release, whose learning can forget classes; `pull` what it has learned, \
         and flash it again"
    )]
    OldLearner,
    /// The runtime refused a model or a record on the host.
    #[error(transparent)]
    Runtime(#[from] emberling::Error),
    /// An image cannot be made or read.
    #[error(transparent)]
    Model(#[from] emberling_model::Error),
    /// The firmware cannot be built or started.
    #[error(transparent)]
    Firmware(#[from] emberling_firmware::Error),
}

impl From<emberling_device::learn::Error> for Error {
    fn from(error: emberling_device::learn::Error) -> Self {
        Self::Learning(error)
    }
}

impl From<postcard::Error> for Error {
    fn from(_: postcard::Error) -> Self {
        Self::MalformedReply
    }
}
