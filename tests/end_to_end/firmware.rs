//! Benchmarks and firmware projects.
