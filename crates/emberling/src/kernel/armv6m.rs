//! The integer kernel of the `armv6m` layout.

pub(super) use super::portable::run;
