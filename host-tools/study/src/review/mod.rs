//! Turns a finished run into its findings and its report.
