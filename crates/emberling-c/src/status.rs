//! The runtime's errors as C sees them.

use core::ffi::{CStr, c_char};

use emberling::Error;

/// How a call went. `emberling_describe` puts it into words.
#[repr(i32)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    /// It worked.
    Ok = 0,
    /// A pointer is null.
    NullPointer,
    /// The bytes are no image.
    NotAnImage,
    /// The image is of a newer format, or needs a kernel that this library does not have.
    NewerImage,
    /// The image is truncated or altered.
    DamagedImage,
    /// The image does not start at a multiple of four bytes.
    MisalignedImage,
    /// The image was exported for another kind of core.
    WrongBoard,
    /// The arena is smaller than `emberling_arena_bytes` says.
    ArenaTooSmall,
    /// The model has no such column.
    NoSuchColumn,
    /// The value is of another kind than its column, or the bytes are of another length.
    WrongKind,
    /// A number is NaN or infinite.
    NotFinite,
}

/// In the order of the statuses.
const DESCRIPTIONS: [&CStr; Status::NotFinite as usize + 1] = [
    c"no error",
    c"a pointer is null",
    c"the bytes are not an image that `emberling export` wrote",
    c"the image is newer than this library",
    c"the image is truncated or altered",
    c"the image is not aligned to 4 bytes",
    c"the image was exported for another board",
    c"the arena is smaller than emberling_arena_bytes says",
    c"the model has no such column",
    c"the value is not of its column's kind or length",
    c"a number is NaN or infinite; leave a missing value unset",
];

/// A status in words.
#[unsafe(no_mangle)]
pub extern "C" fn emberling_describe(status: i32) -> *const c_char {
    DESCRIPTIONS.get(status as usize).unwrap_or(&c"no such status").as_ptr()
}

impl Status {
    pub(crate) fn of(call: impl FnOnce() -> Result<(), Self>) -> Self {
        call().err().unwrap_or(Self::Ok)
    }
}

impl From<Error> for Status {
    #[inline(always)]
    fn from(error: Error) -> Self {
        match error {
            Error::WrongMagic => Self::NotAnImage,
            Error::Version { .. } | Error::UnknownKernel | Error::MissingOperators { .. } => Self::NewerImage,
            Error::Misaligned => Self::MisalignedImage,
            Error::WrongLayout { .. } => Self::WrongBoard,
            Error::BufferTooSmall { .. } => Self::ArenaTooSmall,
            Error::ColumnCount { .. } => Self::NoSuchColumn,
            Error::WrongKind { .. } => Self::WrongKind,
            Error::NotFinite { .. } | Error::FeatureNotFinite { .. } => Self::NotFinite,
            _ => Self::DamagedImage,
        }
    }
}
