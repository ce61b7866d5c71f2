//! Why a device does not learn.

use core::fmt;

use emberling::learn::{self, Gate};
use serde::{Deserialize, Serialize};

/// Why a device does not learn. The serving model is as it was.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum Error {
    /// A row or a setting was refused.
    Refused(learn::Error),
    /// A count in the config is zero, or it holds back too few rows.
    Config,
    /// The config does not fit the memory.
    Ram {
        /// Bytes needed.
        needed: u32,
        /// Bytes given.
        given: u32,
    },
    /// Two overlays do not fit the flash.
    Flash {
        /// Bytes that each needs.
        needed: u32,
        /// Bytes that each can have.
        given: u32,
    },
    /// The flash reported a failure, or did not keep what was written. The round is given up.
    FlashFailed,
    /// The serving model has more learned layers than the config.
    FewerLayers {
        /// How many it has.
        learned: u8,
    },
    /// The held-back rows cannot change while a round is being judged on them.
    Busy,
    /// A host has not set a config since the device started or its model changed.
    NoConfig,
}

impl From<learn::Error> for Error {
    fn from(error: learn::Error) -> Self {
        Self::Refused(error)
    }
}

impl From<emberling::Error> for Error {
    fn from(error: emberling::Error) -> Self {
        Self::Refused(error.into())
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Refused(error) => error.fmt(f),
            Self::Config => {
                write!(f, "a config holds back at least {} rows, and none of its counts is 0", Gate::LEAST_ROWS)
            }
            Self::Ram { needed, given } => write!(
                f,
                "learning this way needs {needed} bytes of RAM, and the firmware has {given} for it; \
                 learn fewer layers, or by plain SGD on one row at a time"
            ),
            Self::Flash { needed, given } => write!(
                f,
                "the learned weights need two places of {needed} bytes in flash, and the firmware has two of {given}; \
                 learn fewer layers"
            ),
            Self::FlashFailed => f.write_str("the flash failed to erase or write"),
            Self::FewerLayers { learned } => write!(
                f,
                "the device already serves {learned} learned layers; learn at least as many, or reset it first"
            ),
            Self::Busy => f.write_str("no row can be held back while a round is under way"),
            Self::NoConfig => f.write_str("the device has restarted or changed its model; start learning again"),
        }
    }
}

impl core::error::Error for Error {}
