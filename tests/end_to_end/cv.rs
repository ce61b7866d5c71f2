//! Cross-validation and findings.
