"""CTC models: their networks, their checkpoints and their export to ONNX."""
