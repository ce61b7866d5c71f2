//! `MODEL` and `--precision`.
