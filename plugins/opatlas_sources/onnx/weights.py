"""Skipping the weights in a model's file, and checking that those in other files are there."""

import os
import re
from collections.abc import Iterator
from math import prod
from pathlib import Path
from typing import Any, BinaryIO

import onnx
from google.protobuf.message import DecodeError, Message

from opatlas_sources.onnx.calls.wire_format import varint
from opatlas_sources.onnx.inference import element_name

_KEPT_BYTES = 12_000  # enough for any tensor that holds a shape or a list of axes
_VARINT, _LENGTH_DELIMITED = 0, 2  # protobuf's wire types
_FIXED_SIZES = {1: 8, 5: 4}  # the size in bytes of each fixed-width wire type


def without_weights(file: BinaryIO, size: int, message: Any = onnx.ModelProto.DESCRIPTOR) -> bytes:
    """The next `size` bytes, which hold one `message`, without the data of its large tensors."""
    if size <= _KEPT_BYTES:
        return file.read(size)
    kept, end = bytearray(), file.tell() + size
    while file.tell() < end:
        tag = _read_varint(file)
        field, wire_type = message.fields_by_number.get(tag >> 3), tag & 7
        if wire_type == _VARINT:
            kept += varint(tag) + varint(_read_varint(file))
        elif wire_type != _LENGTH_DELIMITED:
            kept += varint(tag) + file.read(_FIXED_SIZES.get(wire_type, 0))
        elif (length := _read_varint(file)) > end - file.tell():
            raise DecodeError
        elif message.name == "TensorProto" and length > _KEPT_BYTES:
            file.seek(length, os.SEEK_CUR)
        else:
            inner = field and field.message_type
            content = without_weights(file, length, inner) if inner else file.read(length)
            kept += varint(tag) + varint(len(content)) + content
        # A list may have millions of fields, and no tensor follows it. Unknown fields come last.
        if not field or field.name in ("floats", "ints", "strings", "string_data"):
            kept += file.read(max(0, end - file.tell()))
    return bytes(kept)


def _read_varint(file: BinaryIO) -> int:
    number = 0
    for shift in range(0, 70, 7):
        if not (byte := file.read(1)):
            break
        number |= (byte[0] & 127) << shift
        if byte[0] < 128:
            return number
    raise DecodeError


def external_problems(model: onnx.ModelProto, folder: Path) -> Iterator[str]:
    """What keeps a runtime from loading the weights that are stored in other files."""
    needed: dict[str, int] = {}
    for tensor in filter(onnx.external_data_helper.uses_external_data, _tensors(model)):
        entries = {entry.key: str(entry.value) for entry in tensor.external_data}
        bits = re.search(r"\d+", element_name(tensor.data_type))
        length = (prod(tensor.dims[:64]) * int(bits[0] if bits else 8) + 7) // 8
        offset = re.match(r"\d{1,20}", entries.get("offset", ""))
        name = entries.get("location", "")
        needed[name] = max(needed.get(name, 0), int(offset[0] if offset else 0) + length)
    for name, size in needed.items():
        if os.path.isabs(name) or os.path.normpath(name).split(os.sep)[0] == "..":
            yield f"its weights in {name} are outside its folder; save them beside the model"
        elif not os.path.isfile(folder / name):
            yield f"its weights in {name} are missing; copy that file beside the model"
        elif (found := os.path.getsize(folder / name)) < size:
            yield f"its weights in {name} end after {found:,} of {size:,} bytes; copy them again"


def _tensors(message: Message) -> Iterator[onnx.TensorProto]:
    if isinstance(message, onnx.TensorProto):
        yield message
    for field, value in message.ListFields():
        if field.message_type and field.message_type.name != "ValueInfoProto":
            for part in [value] if isinstance(value, Message) else value:
                yield from _tensors(part)
