//! Compares models over folds.
