"""The file in a destination that says which of the others opatlas wrote."""

import hashlib
import re
from typing import Literal

import msgspec

PREFIX = ".opatlas-written-"
_UNSAFE = re.compile(r"(?i)(^|/)(\.{0,2}|\.git|git~1)[. ]*(/|\Z)|^[a-z]:|[\\\x00\ud800-\udfff]")

Written = dict[str, list[str]]
"""Each path's digest. While an upload is under way a path has two: the old and the new."""


class _Record(msgspec.Struct):
    format: Literal[1]
    files: Written


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:32]


def is_safe(path: str) -> bool:
    """True for a relative path that leaves the destination on no system, and is not git's own."""
    return not _UNSAFE.search(path)


def is_bookkeeping(name: str) -> bool:
    return name.lower().startswith(PREFIX) or name.endswith(".opatlas-partial")


def encode(written: Written) -> bytes:
    """One line per file, so that a committed record gives short diffs."""
    lines = (msgspec.json.encode({path: written[path]})[1:-1] for path in sorted(written))
    return b'{"format":1,"files":{\n' + b",\n".join(lines) + b"\n}}\n"


def decode(content: bytes) -> Written | None:
    """None for a record that is damaged, or that names a file outside the destination."""
    try:
        written = msgspec.json.decode(content.decode("utf-8-sig"), type=_Record).files
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        return None
    return written if all(map(is_safe, written)) else None
