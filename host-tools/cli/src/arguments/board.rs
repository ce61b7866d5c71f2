//! `--board` and `--port`.
