"""A delivered model as one ONNX file. Each module here restates in a graph what some stored classes do in NumPy."""
