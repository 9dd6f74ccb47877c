"""TensorFlow: one conversion from OpDef, for the live registry, files and C++ source."""
