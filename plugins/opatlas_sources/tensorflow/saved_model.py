"""The graphs in a SavedModel or a GraphDef file, and which of their parts are run."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from google.protobuf.message import DecodeError

from opatlas import OpatlasError
from opatlas.collect import MEGABYTE, read_bytes, shown
from opatlas_sources.tensorflow.messages import TextError, message_class, parse_text, standard_text

SIZE_LIMIT = 2048 * MEGABYTE  # protobuf's own limit
TEXT_LIMIT = 32 * MEGABYTE  # the limit for a text file, not counting its weights
# Reading text is slow, and a frozen graph is nearly all weights.
_WEIGHTS = re.compile(
    rb'^[ \t]*+(?:tensor_content: ".*"|(?:float|double|half|int|int64)_val: [-+.\w]++)\r?$', re.M
)
_SAVED_MODEL = re.compile(r"^(?:saved_model_schema_version|meta_graphs)\b", re.M)
_SAVER_SCOPE = re.compile(r"save(?:_\d+)?/|saver_filename$")
_SAVER_FUNCTIONS = ("__inference__traced_save_", "__inference__traced_restore_")


class SavedGraph(NamedTuple):
    graph: Any
    outputs: list[str]  # the tensors and nodes that a caller asks for
    functions: list[str]  # the functions that a caller calls directly


def read_programs(path: Path) -> list[SavedGraph]:
    message = _parse(_graph_file(path) if os.path.isdir(path) else path)
    if not hasattr(message, "meta_graphs"):
        return [SavedGraph(message, _all_but_the_saver(message), [])]
    serving = [meta for meta in message.meta_graphs if "serve" in meta.meta_info_def.tags]
    return [_program(meta) for meta in serving or message.meta_graphs]


def _program(meta: Any) -> SavedGraph:
    """Start from the signatures or, without any, from the functions that Python can call."""
    graph, signatures = meta.graph_def, meta.signature_def
    results = (result for signature in signatures.values() for result in signature.outputs.values())
    outputs = sorted(name for result in results for name in _tensors(result))
    if any(not name.startswith("__saved_model_") for name in signatures):
        return SavedGraph(graph, outputs, [])
    if functions := sorted(meta.object_graph_def.concrete_functions):
        return SavedGraph(graph, outputs, functions)
    return SavedGraph(graph, _all_but_the_saver(graph), [])


def _tensors(result: Any) -> Iterator[str]:
    yield from filter(None, (result.name, *(name for _, name in result.coo_sparse.ListFields())))
    for component in result.composite_tensor.components:
        yield from _tensors(component)


def _all_but_the_saver(graph: Any) -> list[str]:
    """Saving and restoring are no part of running a model, and always happen on the CPU."""
    return [
        node.name
        for node in graph.node
        if not _SAVER_SCOPE.match(node.name)
        and not ("f" in node.attr and node.attr["f"].func.name.startswith(_SAVER_FUNCTIONS))
    ]


def _graph_file(folder: Path) -> Path:
    for name in ("saved_model.pb", "saved_model.pbtxt"):
        if os.path.exists(folder / name):
            return folder / name
    raise OpatlasError(
        f"{shown(folder)} is a folder without a saved_model.pb. "
        "Name a SavedModel's own folder, or a model's file."
    )


def _parse(path: Path) -> Any:
    """Parse a SavedModel or a GraphDef, binary or text. A file's name does not tell which."""
    content = read_bytes(path, SIZE_LIMIT)
    kind = "SavedModel" if content.startswith(b"\x08") else "GraphDef"
    with suppress(DecodeError):
        if _has_nodes(message := message_class(kind).FromString(content)):
            return message
    if re.search(rb"[\x00-\x08]", content[:4096]):
        raise _no_model(path, "it is damaged, cut short or nested too deep")
    try:
        if _has_nodes(message := _parse_text(content, path)):
            return message
    except TextError as error:
        raise _no_model(path, f"line {error.line}: {error}" if error.line else str(error)) from None
    raise _no_model(path, "it has no nodes")


def _parse_text(content: bytes, path: Path) -> Any:
    if len(content := _WEIGHTS.sub(b"", content)) > TEXT_LIMIT:
        raise OpatlasError(
            f"{shown(path)} has more text than the limit of {TEXT_LIMIT // MEGABYTE} MB, "
            "besides its weights. Save the graph in the binary format."
        )
    text = content.decode("utf-8-sig", errors="replace")
    kind = "SavedModel" if _SAVED_MODEL.search(text) else "GraphDef"
    return parse_text(standard_text(text)[0], kind, skip_unknown=True)


def _has_nodes(message: Any) -> bool:
    if hasattr(message, "meta_graphs"):
        return any(meta.graph_def.node for meta in message.meta_graphs)
    return any(node.op for node in message.node)


def _no_model(path: Path, cause: str) -> OpatlasError:
    return OpatlasError(
        f"{shown(path)} is not a TensorFlow graph ({cause}). "
        "Give a SavedModel folder, or a GraphDef in binary or text."
    )
