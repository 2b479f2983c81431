"""A model as one ONNX file, which runs without torch or this package."""
