//! The device's log, which waits in RAM until a host asks for it over the link.

#[cfg(all(feature = "defmt", not(feature = "std")))]
mod defmt_logger;
#[cfg(any(feature = "std", feature = "defmt"))]
mod queue;
#[cfg(feature = "std")]
pub(crate) mod text;

#[cfg(all(feature = "defmt", not(feature = "std")))]
pub(crate) use defmt_logger::{FORMAT, take};
#[cfg(feature = "std")]
pub(crate) use text::{FORMAT, take};

#[cfg(not(any(feature = "std", feature = "defmt")))]
pub(crate) const FORMAT: crate::link::LogFormat = crate::link::LogFormat::None;

#[cfg(not(any(feature = "std", feature = "defmt")))]
pub(crate) fn take() -> Option<u8> {
    None
}

/// Logs at a defmt level. Only `{}` may stand in the text, as it must suit `format!` too.
macro_rules! log {
    ($level:ident, $text:literal $(, $argument:expr)* $(,)?) => {{
        #[cfg(all(feature = "defmt", not(feature = "std")))]
        defmt::$level!($text $(, $argument)*);
        #[cfg(feature = "std")]
        $crate::log::text::line(stringify!($level), format_args!($text $(, $argument)*));
        #[cfg(not(any(feature = "std", feature = "defmt")))]
        let _ = ($(&$argument,)*);
    }};
}
pub(crate) use log;
