//! Talks to simulated, emulated and real boards.
