"""The graphs in a `.pt2` archive. They are JSON: its weights and pickles are never opened."""

import re
import zipfile
import zlib
from pathlib import Path

import msgspec
from msgspec import Raw, Struct

from opatlas import OpatlasError
from opatlas.collect import MEGABYTE, shown

SIZE_LIMIT = 256 * MEGABYTE  # this limits the graphs, and not the weights
DEPTH_LIMIT = 100
_PACKED_LIMIT = 16 * MEGABYTE  # PyTorch compresses nothing, but people repack archives
_MOST_PACKING = 100
_GRAPH = re.compile(r"(?:[^/]+/)?(?:models/([^/]+)|serialized_exported_program)\.json")
# Older releases wrote these numbers, which JSON lacks. Strings are matched to pass over them.
_NOT_JSON = re.compile(rb'"(?>[^"\\]+|\\.)*+"?|(-?Infinity|NaN)')
_ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError)


class Named(Struct, gc=False):
    name: str


class ExportedValue(Struct, gc=False):
    """One field is set. Those that hold no tensor and choose no kernel are left out."""

    as_tensor: Named | str | None = None  # up to 2.3, an optional tensor is only its name
    as_tensors: list[Named] | None = None
    as_nested_tensors: list[list[Named]] | None = None
    as_optional_tensor: "ExportedValue | None" = None
    as_optional_tensors: "list[ExportedValue] | None" = None
    as_graph: "Subgraph | None" = None
    as_operator: str | None = None
    as_scalar_type: int | None = None
    as_none: bool | list[None] | None = None  # an empty list in older releases
    as_bool: bool | None = None
    as_int: int | None = None
    as_ints: list[int] | None = None
    as_float: float | str | None = None
    as_string: str | None = None
    as_sym_float: Raw = Raw()

    def __post_init__(self) -> None:
        self.as_none = self.as_none is not None

    @property
    def tensors(self) -> list[str]:
        if self.as_tensor:
            return [self.as_tensor if isinstance(self.as_tensor, str) else self.as_tensor.name]
        lists = [self.as_tensors or [], *(self.as_nested_tensors or ())]
        optional = [self.as_optional_tensor, *(self.as_optional_tensors or ())]
        names = [tensor.name for tensors in lists for tensor in tensors]
        return names + [name for item in optional if item for name in item.tensors]


class Input(Struct, gc=False):
    name: str
    arg: ExportedValue


class ExportedNode(Struct, gc=False):
    target: str
    inputs: list[Input]
    outputs: list[ExportedValue]
    name: str | None = None


class TensorMeta(Struct, gc=False):
    dtype: int = 0
    sizes: list[Raw] = []
    layout: int = 0
    meta: "TensorMeta | None" = None  # 2.1 has the other fields in here


class Graph(Struct, gc=False):
    inputs: list[ExportedValue]
    outputs: list[ExportedValue]
    nodes: list[ExportedNode]
    tensor_values: dict[str, TensorMeta]

    def __post_init__(self) -> None:
        self.tensor_values = {name: each.meta or each for name, each in self.tensor_values.items()}


class Subgraph(Struct, gc=False):
    graph: Graph
    name: str = ""


class ExportedProgram(Struct):
    graph_module: Subgraph


def read_graphs(path: Path) -> dict[str, Graph]:
    """Read the graph of each exported program in an archive, by the program's name."""
    file = shown(path)
    try:
        with zipfile.ZipFile(path) as archive:
            found = ((_GRAPH.fullmatch(entry.filename), entry) for entry in archive.infolist())
            entries = {match[1] or "model": entry for match, entry in found if match}
            _refuse_unfit(list(entries.values()), file)
            return {name: _graph(archive, entry, file) for name, entry in entries.items()}
    except _ZIP_ERRORS as error:
        raise OpatlasError(
            f"{file} is not a .pt2 archive, or is damaged ({str(error)[:100]}). "
            "Save the model again with torch.export.save."
        ) from None
    except OSError as error:
        raise OpatlasError(
            f"Cannot read {file}: {error.strerror}. Check its path and permissions."
        ) from None


def _refuse_unfit(entries: list[zipfile.ZipInfo], file: str) -> None:
    if not entries:
        raise OpatlasError(
            f"{file} is an archive without an exported program. Checkpoints, TorchScript, compiled "
            "packages and .keras files cannot be checked. Use torch.export.save, or Keras' export."
        )
    size = sum(entry.file_size for entry in entries)
    if size > SIZE_LIMIT:
        raise OpatlasError(
            f"The graphs in {file} are larger than the limit of {SIZE_LIMIT // MEGABYTE} MB. "
            "Export the model in parts."
        )
    is_bomb = size > max(_PACKED_LIMIT, _MOST_PACKING * sum(e.compress_size for e in entries))
    # Python unpacks the other methods without any bound.
    if is_bomb or {e.compress_type for e in entries} - {zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED}:
        raise OpatlasError(
            f"{file} is compressed beyond the limit of {_MOST_PACKING} to 1, or by an unusual "
            "method. Give the file as torch.export.save wrote it."
        )


def _graph(archive: zipfile.ZipFile, entry: zipfile.ZipInfo, file: str) -> Graph:
    with archive.open(entry) as member:
        content = member.read(entry.file_size)
    if re.search(rb'(?:Infinity|NaN)[^"]', content):
        content = _NOT_JSON.sub(lambda found: b'"%s"' % found[1] if found[1] else found[0], content)
    try:
        return msgspec.json.decode(content, type=ExportedProgram).graph_module.graph
    except RecursionError:
        raise too_deep(file) from None


def too_deep(file: str) -> OpatlasError:
    return OpatlasError(
        f"{file} is nested deeper than the limit of {DEPTH_LIMIT} subgraphs. "
        "Check that it is a file that torch.export.save wrote."
    )
