//! Why a device said no.

use core::fmt;

use serde::{Deserialize, Serialize};

/// Why a device refused a request. New reasons go at the end, as the order is part of the protocol.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum Refusal {
    /// The host speaks another version of the protocol.
    Version {
        /// The device's version.
        device: u16,
    },
    /// The request passed its checksum, but makes no sense.
    Malformed,
    /// The reply would not fit the device's buffer.
    ReplyTooLong,
    /// A record cannot be scored.
    Record(emberling::Error),
    /// The firmware has no clock.
    NoClock,
    /// The firmware does not let its model be read.
    PullOff,
    /// The firmware does not learn.
    LearningOff,
    /// The firmware has no key, and so takes no update.
    NoKey,
    /// The image is larger than a slot.
    TooLarge {
        /// The size of the image.
        image: u32,
        /// The size of each slot.
        slot: u32,
    },
    /// No update is under way, or a piece of it is missing.
    NoUpdate,
    /// The flash reported a failure, or did not keep what was written.
    Flash,
    /// The image is damaged, of another format version, or needs a kernel that the firmware lacks.
    Image(emberling::Error),
    /// The image has no signature.
    Unsigned,
    /// The signature is another key's, or the image was changed after signing.
    BadSignature,
    /// The image is no newer than one that the device has accepted.
    Replayed {
        /// The image's update counter.
        image: u32,
        /// The device's.
        device: u32,
    },
    /// The image has other inputs or outputs than the firmware was built for.
    Schema,
    /// The image needs more RAM than the firmware sets aside.
    Ram {
        /// Bytes needed.
        needed: u32,
        /// Bytes set aside.
        available: u32,
    },
    /// The image does not give the result that it carries for its test input.
    SelfTest,
    /// The image was signed for another product than the factory model's.
    Product,
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Version { device } if device < super::VERSION => write!(
                f,
                "the firmware is of version {device} and this program of version {}, whose images it cannot run; \
                 flash the board again with `emberling flash`, or rebuild your own firmware with this release",
                super::VERSION
            ),
            Self::Version { device } => write!(
                f,
                "the firmware speaks version {device} of the link and this program version {}; upgrade this program",
                super::VERSION
            ),
            Self::Malformed => f.write_str("the request is malformed"),
            Self::ReplyTooLong => f.write_str("the reply would not fit the device's buffer"),
            Self::Record(error) => error.fmt(f),
            Self::NoClock => f.write_str("the firmware has no clock to time with"),
            Self::PullOff => f.write_str("reading the model back is off; it needs firmware built with --allow-pull"),
            Self::LearningOff => f.write_str("the firmware was not built to learn"),
            Self::NoKey => f.write_str("the firmware was built without a signing key, so it takes no updates"),
            Self::TooLarge { image, slot } => write!(
                f,
                "the image is too large: it takes {image} bytes, and the board has room for two slots of {slot}. \
                 A safe update needs two, so that a power cut leaves one whole; push a smaller model, or flash this one"
            ),
            Self::NoUpdate => f.write_str("the update was interrupted, perhaps by a restart; push again"),
            Self::Flash => f.write_str("the flash failed to erase or write"),
            Self::Image(error) => write!(f, "the image cannot be used: {error}"),
            Self::Unsigned => f.write_str("the image is unsigned; sign it with the firmware's key"),
            Self::BadSignature => {
                f.write_str("the signature does not match: the image was signed with another key, or altered since")
            }
            Self::Replayed { image, device } => write!(
                f,
                "the image is a replay: its update counter is {image}, and the device has accepted {device}; \
                 sign it again to install it on purpose"
            ),
            Self::Schema => f.write_str(
                "the image has another schema (columns, levels or outputs) than the firmware was built for; \
                 `emberling push` adapts a checkpoint to it, or says what differs",
            ),
            Self::Ram { needed, available } => {
                write!(f, "the image needs {needed} bytes of RAM, and the firmware sets aside {available}")
            }
            Self::SelfTest => f.write_str("the image failed its self-test on the device"),
            Self::Product => f.write_str(
                "the image was signed for another product than this board's; if it is meant for this one, sign it again",
            ),
        }
    }
}

impl core::error::Error for Refusal {}
