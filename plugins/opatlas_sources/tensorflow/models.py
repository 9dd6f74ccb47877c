"""Reading a SavedModel or a GraphDef, without TensorFlow and without its variables."""

import os
from pathlib import Path

from opatlas.catalog.support import Model, ModelReader, Support


class TensorFlowModelReader(ModelReader):
    suffixes = (".pb", ".pbtxt", ".graphdef")

    def takes(self, path: Path, start: bytes) -> bool:
        """A SavedModel and an ONNX model both start with a version, which is 1 in a SavedModel."""
        if start.startswith(b"\x08"):
            return start.startswith(b"\x08\x01\x12")
        is_graph = start.startswith((b"\n", b"node"))
        return is_graph or os.path.isdir(path) or super().takes(path, start)

    def read(self, path: Path, support: Support) -> Model:
        from opatlas_sources.tensorflow.graphs import read_graphs

        return read_graphs(path, support)
