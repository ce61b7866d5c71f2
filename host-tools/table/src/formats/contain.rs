//! Turning a decoder's panic on damaged bytes into an error.

use std::cell::Cell;
use std::fmt::Display;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

use crate::{Error, Result};

thread_local! {
    static DECODING: Cell<bool> = const { Cell::new(false) };
}

/// Runs a library's decoder on `file`. Some index past the end of a page that lies about its length.
///
/// The decoder must not be used again after an error. Panics anywhere else are reported as before.
pub(super) fn decode<T, E: Display>(file: &str, decoder: impl FnOnce() -> Result<T, E>) -> Result<T> {
    static QUIET: Once = Once::new();
    QUIET.call_once(|| {
        let report = panic::take_hook();
        panic::set_hook(Box::new(move |panic| {
            if !DECODING.get() {
                report(panic);
            }
        }));
    });
    DECODING.set(true);
    let outcome = panic::catch_unwind(AssertUnwindSafe(decoder));
    DECODING.set(false);
    outcome.map_err(|_| Error::unreadable(file, "it is damaged"))?.map_err(|cause| Error::unreadable(file, cause))
}
