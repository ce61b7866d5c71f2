//! `SOURCE`, for commands that train.
