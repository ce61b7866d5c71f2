//! Set-up, demo, tests, benchmarks and release archives.

fn main() {}
