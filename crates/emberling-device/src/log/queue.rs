//! The queue in which entries wait.

/// Appends to a log in which `separator` ends each entry. When it is full, its oldest entry goes, whole.
#[inline(never)]
pub(super) fn append(queue: &mut heapless::deque::DequeView<u8>, bytes: &[u8], separator: u8) {
    for &byte in bytes {
        if queue.is_full() {
            while queue.pop_front().is_some_and(|oldest| oldest != separator) {}
        }
        let _ = queue.push_back(byte);
    }
}
