"""A file of OpDefs, ApiDefs or KernelDefs. Its content says which, and in what form."""

import re
from pathlib import Path
from typing import Any, NamedTuple

from google.protobuf.message import DecodeError

from opatlas import OpatlasError
from opatlas.collect import MEGABYTE, read_bytes, read_text, shown
from opatlas_sources.tensorflow.messages import (
    QUOTED,
    TextError,
    message_class,
    parse_text,
    standard_text,
)

SIZE_LIMIT = 16 * MEGABYTE
# A binary list starts with the tag of field 1, and has other tags that no text has.
_BINARY = re.compile(rb"\n[^\x00-\x08\x0b\x0e-\x1f]*+.")


class DefRecord(NamedTuple):
    kind: str  # "OpDef", "ApiDef" or "KernelDef"
    message: Any
    path: Path
    line: int | None

    @property
    def place(self) -> str:
        return _place(self.path, self.line)


def read_records(path: Path) -> list[DefRecord]:
    data = read_bytes(path, SIZE_LIMIT)
    parsed, lines = (_binary(data, path), []) if _BINARY.match(data) else _text(path)
    messages = [message for _, items in parsed.ListFields() for message in items]
    return [
        DefRecord(message.DESCRIPTOR.name, message, path, lines[index] if lines else None)
        for index, message in enumerate(messages)
    ]


def _text(path: Path) -> tuple[Any, list[int]]:
    try:
        text, lines = standard_text(read_text(path, SIZE_LIMIT))
        return parse_text(text, _text_kind(text)), lines
    except TextError as error:
        raise OpatlasError(
            f"{_place(path, error.line)}: {error}. Correct it: the file must be an OpList, "
            "ApiDefs or a KernelList."
        ) from None


def _text_kind(text: str) -> str:
    fields = re.sub(rf"{QUOTED}|#.*", "", text)
    if re.match(r"\s*kernel\b", fields):
        return "KernelList"
    return "ApiDefs" if "graph_op_name" in fields else "OpList"


def _binary(data: bytes, path: Path) -> Any:
    """A binary list does not name its type, so choose the one with the fewest unknown fields."""
    readings = []
    for kind in ("KernelList", "OpList", "ApiDefs"):
        try:
            parsed = message_class(kind).FromString(data)
        except DecodeError:
            continue
        if kind != "KernelList" or all(k.device_type.isidentifier() for k in parsed.kernel):
            size = parsed.ByteSize()
            parsed.DiscardUnknownFields()
            readings.append((size - parsed.ByteSize(), parsed))
    if not readings:
        raise OpatlasError(
            f"{shown(path)} is cut short or damaged, or is no binary OpList, ApiDefs or "
            "KernelList. Write it again."
        )
    return min(readings, key=lambda reading: reading[0])[1]


def _place(path: Path, line: int | None) -> str:
    return f"{shown(path)}:{line}" if line else shown(path)
