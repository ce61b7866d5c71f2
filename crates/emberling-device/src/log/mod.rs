//! The device's log, which waits in RAM until a host asks for it over the link.

#[cfg(all(feature = "defmt", not(feature = "std")))]
mod defmt_logger;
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

/// Appends to a log in which `separator` ends each entry. When it is full, its oldest entry goes, whole.
#[cfg(any(feature = "std", feature = "defmt"))]
#[inline(never)]
fn append(queue: &mut heapless::deque::DequeView<u8>, bytes: &[u8], separator: u8) {
    for &byte in bytes {
        if queue.is_full() {
            while queue.pop_front().is_some_and(|oldest| oldest != separator) {}
        }
        let _ = queue.push_back(byte);
    }
}
