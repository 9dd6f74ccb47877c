"""The converters that are built in, and their errors. `calls/backends.py` has their functions."""

from collections.abc import Iterator

from opatlas.catalog.support import Complaint, ErrorText, backend_complaint
from opatlas.collect import BuiltInBackend
from opatlas.model import replace
from opatlas_sources.tensorflow.convert import DOMAIN

BACKENDS = {
    "litert": BuiltInBackend("LiteRT", ("ai_edge_litert",), "ai-edge-litert"),
    "onnx": BuiltInBackend("ONNX", ("tf2onnx", "onnxruntime")),
    "xla": BuiltInBackend("XLA", ("tensorflow",), "xla"),
}
_WORDINGS = {
    r"tf\.(\w+?)' op is neither a custom op nor a flex op": "litert",
    r"Node number \d+ \(Flex(\w+)\) failed to prepare": "litert",
    r"Tensorflow op \[\S{1,500}?: (\w+)\] is not supported": "onnx",
}
_FLEX = "Convert with `tf.lite.OpsSet.SELECT_TF_OPS`, and run with the Flex delegate."


def converter_errors(text: ErrorText) -> Iterator[Complaint]:
    for wording, backend in _WORDINGS.items():
        for found in text.find(wording):
            said = backend_complaint(found, found.parts[0], DOMAIN, "tensorflow", backend, BACKENDS)
            yield replace(said, notes=(_FLEX, *said.notes)) if backend == "litert" else said
