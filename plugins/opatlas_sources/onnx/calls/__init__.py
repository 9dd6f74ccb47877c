"""The measuring script for ONNX Runtime. It runs in the runtime's interpreter, without `onnx`."""
