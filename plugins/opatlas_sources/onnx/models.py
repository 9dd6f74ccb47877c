"""Reading ONNX model files, without their weights."""

import os
from contextlib import suppress
from io import BytesIO
from pathlib import Path
from typing import BinaryIO

from google.protobuf.message import DecodeError

from opatlas import OpatlasError
from opatlas.catalog.support import Model, ModelReader, Support
from opatlas.collect import MEGABYTE, read_bytes, shown
from opatlas.model import replace

SIZE_LIMIT = 2048 * MEGABYTE  # protobuf's own limit


class OnnxModelReader(ModelReader):
    suffixes = (".onnx",)

    def read(self, path: Path, support: Support) -> Model:
        try:
            import onnx
        except ImportError:
            raise OpatlasError(
                f"Reading {shown(path)} needs the onnx package. Run `pip install onnx`."
            ) from None
        from opatlas_sources.onnx.graphs import OnnxWalker
        from opatlas_sources.onnx.weights import external_problems, without_weights

        with _opened(path) as file:
            start, size = file.read(8), file.seek(0, os.SEEK_END)
            file.seek(0)
            try:
                content = without_weights(file, size)
                model = onnx.ModelProto.FromString(content)
            except (DecodeError, RecursionError):
                model = onnx.ModelProto()
        if start[4:] == b"ORTM":
            raise OpatlasError(
                f"{shown(path)} is in ONNX Runtime's own format, which opatlas does not read. "
                "Give the .onnx file that it was converted from."
            )
        if not (model.HasField("graph") and model.opset_import):
            raise OpatlasError(
                f"{shown(path)} is not an ONNX model, or is cut short. "
                "Give a binary .onnx file, a .pt2 file, a SavedModel folder or a GraphDef file."
            )
        found = OnnxWalker(model, support, shown(path)).read()
        if b"location" not in content:  # this key names a file of weights
            return found
        return replace(found, problems=[*found.problems, *external_problems(model, path.parent)])


def _opened(path: Path) -> BinaryIO:
    with suppress(OSError):
        if path.is_file() and path.stat().st_size <= SIZE_LIMIT:
            return path.open("rb")
    return BytesIO(read_bytes(path, SIZE_LIMIT))  # this reads a pipe, or raises a clear error
