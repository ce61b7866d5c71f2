//! Importing and exporting ONNX.
