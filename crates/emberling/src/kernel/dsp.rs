//! The integer kernel of the `dsp` layout.

pub(super) use super::portable::run;
