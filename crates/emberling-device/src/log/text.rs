//! The log as text, where there is an operating system. Each thread has its own, as tests run boards side by side.

use core::cell::RefCell;
use core::fmt::Arguments;

use heapless::Deque;

use super::queue::append;
use crate::link::LogFormat;

pub(crate) const FORMAT: LogFormat = LogFormat::Text;

pub(crate) type Queue = Deque<u8, 4096>;

std::thread_local! {
    pub(crate) static QUEUE: RefCell<Queue> = const { RefCell::new(Deque::new()) };
}

pub(crate) fn line(level: &str, message: Arguments) {
    let line = std::format!("{} {message}\n", level.to_uppercase());
    QUEUE.with_borrow_mut(|queue| append(queue, line.as_bytes(), b'\n'));
}

pub(crate) fn take() -> Option<u8> {
    QUEUE.with_borrow_mut(Deque::pop_front)
}
