//! Exporting and inspecting models.
