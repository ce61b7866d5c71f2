//! The host and the firmware's logic together, on the simulated board and in QEMU.

mod drift;
mod emulated;
mod examples;
mod keys;
mod noise;
mod power;
mod protocol;
mod reflashing;
mod refusals;
mod scoring;
