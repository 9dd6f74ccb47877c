"""JSON. Lines are worked out only when an error needs one."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from opatlas.documents import DEPTH_LIMIT, Document, KeyPath
from opatlas.errors import OpatlasError
from opatlas.files import MEGABYTE, read_text, shown

SIZE_LIMIT = 192 * MEGABYTE
VALUE_LIMIT = 12_000_000

_BETWEEN = re.compile(r"[\s,:]*")
_STEPPER = json.JSONDecoder()


class _Member(NamedTuple):
    key: str | int
    value: Any
    start: int  # of its key, if it has one
    value_start: int
    end: int


def read_json(path: Path) -> Document:
    text = read_text(path, SIZE_LIMIT)
    if sum(map(text.count, ",[{")) > VALUE_LIMIT:
        raise OpatlasError(
            f"{shown(path)} passes the limit of {VALUE_LIMIT:,} values. Split it into several."
        )
    start = len(text) - len(text.lstrip())
    try:
        data = msgspec.json.Decoder(float_hook=str).decode(text)
        repeated = _repeated_key(text, _Member("", data, start, start, len(text)), 0)
    except RecursionError:
        raise OpatlasError(
            f"{shown(path)}: values are nested deeper than the limit of {DEPTH_LIMIT}. "
            "Flatten them."
        ) from None
    except msgspec.DecodeError as error:
        problem, _, byte = str(error).removeprefix("JSON is malformed: ").partition(" (byte ")
        line = text.encode().count(b"\n", 0, int(byte[:-1]) if byte else None) + 1
        raise OpatlasError(
            f"{shown(path)}:{line}: not valid JSON: {problem.lower()}. Correct it."
        ) from None
    if repeated:
        raise OpatlasError(
            f"{shown(path)}:{_line(text, repeated[1].start)}: the key `{repeated[1].key}` is "
            f"already given on line {_line(text, repeated[0].start)}. Keep one of the two."
        )

    def line_of(keys: KeyPath) -> int:
        found = inside = start
        for key in keys:
            if not (member := next((m for m in _members(text, inside) if m.key == key), None)):
                break
            found, inside = member.start, member.value_start
        return _line(text, found)

    return Document(data, line_of)


def _line(text: str, offset: int) -> int:
    return text.count("\n", 0, offset) + 1


def _members(text: str, offset: int) -> Iterator[_Member]:
    """The items of the list or object that starts at an offset of valid JSON."""

    def after(end: int) -> int:
        return _BETWEEN.match(text, end).end()  # type: ignore[union-attr]

    if text[offset] not in "[{":
        return
    position, start = 0, after(offset + 1)
    while text[start] not in "]}":
        key, end = _STEPPER.raw_decode(text, start) if text[offset] == "{" else (position, start)
        value_start = after(end)
        value, end = _STEPPER.raw_decode(text, value_start)
        yield _Member(key, value, start, value_start, end)
        position, start = position + 1, after(end)


def _repeated_key(text: str, parent: _Member, depth: int) -> tuple[_Member, _Member] | None:
    """The decoder keeps only the last of two equal keys, which shows as a colon gone missing."""
    if depth > DEPTH_LIMIT:
        raise RecursionError
    spellings = (":", "\\u003a", "\\u003A")
    written = sum(text.count(colon, parent.value_start, parent.end) for colon in spellings)
    if not written or written == msgspec.json.encode(parent.value).count(b":"):
        return None
    seen: dict[str | int, _Member] = {}
    for member in _members(text, parent.value_start):
        if member.key in seen:
            return seen[member.key], member
        if repeated := _repeated_key(text, member, depth + 1):
            return repeated
        seen[member.key] = member._replace(value=None)
    return None
