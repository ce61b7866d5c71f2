//! The host and the firmware's logic together, on the simulated board and in QEMU.

mod button;
mod drift;
mod dumps;
mod emulated;
mod encodings;
mod examples;
mod keys;
mod learners;
mod learning;
mod noise;
mod overlays;
mod patience;
mod power;
mod protocol;
mod reflashing;
mod refusals;
mod scoring;
