//! Training on each backend.
