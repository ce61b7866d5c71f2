//! Builds firmware, runs it in emulators and counts its cycles.
