//! Scoring and updating models over the link.
