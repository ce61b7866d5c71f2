//! The defmt global logger. Whatever the firmware itself logs with defmt goes the same way.

use core::cell::RefCell;

use critical_section::{CriticalSection, Mutex, RestoreState};
use heapless::Deque;

use super::queue::append;
use crate::link::LogFormat;

pub(crate) const FORMAT: LogFormat = LogFormat::Defmt;

struct State {
    queue: Deque<u8, 256>,
    encoder: defmt::Encoder,
    restore: RestoreState,
    /// Above one while a value that is being logged logs something itself. That is dropped, where others panic.
    depth: u8,
}

static STATE: Mutex<RefCell<State>> = Mutex::new(RefCell::new(State {
    queue: Deque::new(),
    encoder: defmt::Encoder::new(),
    restore: RestoreState::invalid(),
    depth: 0,
}));

pub(crate) fn take() -> Option<u8> {
    critical_section::with(|section| STATE.borrow(section).try_borrow_mut().ok()?.queue.pop_front())
}

/// # Safety
///
/// The critical section must be held.
unsafe fn with_state<T>(change: impl FnOnce(&mut State) -> T) -> Option<T> {
    // SAFETY: the caller's promise.
    let section = unsafe { CriticalSection::new() };
    STATE.borrow(section).try_borrow_mut().ok().map(|mut state| change(&mut state))
}

#[defmt::global_logger]
struct Logger;

// SAFETY: the outermost `acquire` holds the critical section until its `release`, so frames never interleave.
unsafe impl defmt::Logger for Logger {
    fn acquire() {
        // SAFETY: a nested section ends here and the outermost one in `release`, so they end in reverse order.
        unsafe {
            let restore = critical_section::acquire();
            let outermost = with_state(|state| {
                state.depth += 1;
                if state.depth == 1 {
                    state.restore = restore;
                    state.encoder.start_frame(|bytes| append(&mut state.queue, bytes, 0));
                }
                state.depth == 1
            });
            if outermost != Some(true) {
                critical_section::release(restore);
            }
        }
    }

    unsafe fn write(bytes: &[u8]) {
        // SAFETY: defmt calls this between `acquire` and `release`.
        unsafe {
            with_state(|state| {
                if state.depth == 1 {
                    state.encoder.write(bytes, |bytes| append(&mut state.queue, bytes, 0));
                }
            });
        }
    }

    unsafe fn flush() {}

    unsafe fn release() {
        // SAFETY: defmt pairs this with `acquire`.
        unsafe {
            let restore = with_state(|state| {
                state.depth -= 1;
                (state.depth == 0).then(|| {
                    state.encoder.end_frame(|bytes| append(&mut state.queue, bytes, 0));
                    state.restore
                })
            });
            if let Some(restore) = restore.flatten() {
                critical_section::release(restore);
            }
        }
    }
}
