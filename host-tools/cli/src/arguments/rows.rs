//! `--data`, for commands that apply a model.
