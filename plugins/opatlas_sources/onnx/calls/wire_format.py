"""ONNX's messages in protobuf's wire format. The field numbers are those of onnx.proto."""

from __future__ import annotations

import struct
from collections.abc import Iterable, Sequence
from typing import Any

from opatlas.collect.measuring.script_library import SampleTensor

from .tensors import NUMBERS, raw_bytes


class TensorProto(bytes):
    pass


class GraphProto(bytes):
    pass


# For each Python type: the field number and AttributeType of one value, and of a list.
_ATTRIBUTES: dict[type, tuple[tuple[int, int], tuple[int, int]]] = {
    float: ((2, 1), (7, 6)),
    int: ((3, 2), (8, 7)),
    str: ((4, 3), (9, 8)),
    TensorProto: ((5, 4), (10, 9)),
    GraphProto: ((6, 5), (11, 10)),
}


def varint(number: int) -> bytes:
    if 0 <= number < 128:
        return bytes((number,))
    number &= 2**64 - 1
    return bytes((number & 127 | 128,)) + varint(number >> 7)


def _field(number: int, value: Any) -> bytes:
    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    if isinstance(value, float):
        return varint(number << 3 | 5) + struct.pack("<f", value)
    data = value.encode() if isinstance(value, str) else bytes(value)
    return varint(number << 3 | 2) + varint(len(data)) + data


def _fields(number: int, values: Iterable[Any]) -> bytes:
    return b"".join(_field(number, value) for value in values)


def tensor_proto(tensor: SampleTensor, kind: str, name: str = "") -> TensorProto:
    head = _fields(1, tensor.shape) + _field(2, NUMBERS[kind]) + _field(8, name)
    if kind == "string":
        return TensorProto(head + _fields(6, map(str, tensor.elements())))
    return TensorProto(head + _field(9, raw_bytes(tensor, kind)))


def _type(kind: str, shape: Sequence[int] | None) -> bytes:
    container, _, inner = kind[:-1].partition("(")
    if container in ("seq", "optional"):
        return _field(4 if container == "seq" else 9, _field(1, _type(inner, shape)))
    if container == "map":
        key, value = inner.split(",")
        return _field(5, _field(1, NUMBERS[key]) + _field(2, _type(value, None)))
    dimensions = b"" if shape is None else _field(2, _fields(1, (_field(1, n) for n in shape)))
    return _field(1, _field(1, NUMBERS[kind]) + dimensions)


def value_info(name: str, kind: str = "", shape: Sequence[int] | None = None) -> bytes:
    """Encode a ValueInfoProto. If `kind` is empty, the runtime infers the type."""
    return _field(1, name) + (_field(2, _type(kind, shape)) if kind else b"")


def _attribute(name: str, value: Any) -> bytes:
    values = value if isinstance(value, list) else [value]
    field, kind = _ATTRIBUTES[type(values[0])][isinstance(value, list)]
    return _field(1, name) + _fields(field, values) + _field(20, kind)


def node(
    name: str, domain: str, inputs: list[str], outputs: list[str], attributes: dict[str, Any]
) -> bytes:
    settings = _fields(5, (_attribute(*pair) for pair in attributes.items()))
    return _fields(1, inputs) + _fields(2, outputs) + _field(4, name) + settings + _field(7, domain)


def graph(
    nodes: list[bytes], inputs: list[bytes], outputs: list[bytes], constants: Iterable[bytes] = ()
) -> GraphProto:
    body = _fields(1, nodes) + _field(2, "sample") + _fields(5, constants)
    return GraphProto(body + _fields(11, inputs) + _fields(12, outputs))


def model(main: GraphProto, opsets: dict[str, int], ir_version: int) -> bytes:
    imports = (_field(1, domain) + _field(2, version) for domain, version in opsets.items())
    return _field(1, ir_version) + _field(7, main) + _fields(8, imports)
