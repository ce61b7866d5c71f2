//! Scoring and evaluating tables.
