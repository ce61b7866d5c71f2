//! Learning on the device.
