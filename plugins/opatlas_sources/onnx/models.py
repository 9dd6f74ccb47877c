"""Reading ONNX model files, without their external weights."""

from pathlib import Path

from google.protobuf.message import DecodeError

from opatlas import OpatlasError
from opatlas.catalog.support import Model, ModelReader, Support
from opatlas.collect import MEGABYTE, read_bytes, shown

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

        content = read_bytes(path, SIZE_LIMIT)
        if content[4:8] == b"ORTM":
            raise OpatlasError(
                f"{shown(path)} is in ONNX Runtime's own format, which opatlas does not read. "
                "Give the .onnx file that it was converted from."
            )
        try:
            model = onnx.ModelProto.FromString(content)
        except DecodeError:
            model = onnx.ModelProto()
        del content
        if not (model.HasField("graph") and model.opset_import):
            raise OpatlasError(
                f"{shown(path)} is not an ONNX model, or is cut short. "
                "Give a binary .onnx file, a .pt2 file, a SavedModel folder or a GraphDef file."
            )
        return OnnxWalker(model, support, shown(path)).read()
