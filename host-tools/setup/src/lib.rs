//! Finds and installs cross targets, emulators and drivers.
