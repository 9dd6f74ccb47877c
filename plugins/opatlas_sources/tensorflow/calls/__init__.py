"""The measuring script for TensorFlow. It runs in TensorFlow's interpreter."""
