"""A folder of results that can always be computed again. It holds data, never code."""

import contextlib
import hashlib
import os
import sys
import sysconfig
import zlib
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import TypeVar

import msgspec

from opatlas.plumbing.errors import OpatlasError
from opatlas.plumbing.files import MEGABYTE, remove_partials, write_atomically

T = TypeVar("T")
SIZE_LIMIT = 512 * MEGABYTE
_OWN_FOLDER = Path(__file__).parents[1]

Stamp = tuple[int, int, int] | None


def stamp(path: str | bytes | Path) -> Stamp:
    """Changes whenever the file does: a tool can restore the mtime, but not the ctime."""
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return None
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns


def digest(*parts: object) -> str:
    """A key for plain data and model values."""
    return hashlib.sha256(msgspec.msgpack.encode(parts, enc_hook=os.fsencode)).hexdigest()


def tree_stamp(roots: Iterable[str | Path]) -> str:
    """Changes whenever one of the files, or a file under one of the folders, does."""
    stamps = []
    for root in roots:
        if os.path.isfile(root):
            stamps.append((os.fsencode(root), stamp(root)))
        for parent, children, names in os.walk(root):
            children[:] = sorted(set(children) - {"__pycache__"})
            paths = (os.path.join(parent, name) for name in sorted(names))
            stamps += [(os.fsencode(path), stamp(path)) for path in paths]
    return digest(stamps)


@cache
def _own_code() -> str:
    """Digest opatlas's code and the package folders, which change with any install or upgrade."""
    libraries = [stamp(sysconfig.get_path(name)) for name in ("purelib", "platlib")]
    return digest(tree_stamp([_OWN_FOLDER]), sys.version, libraries)


class Cache:
    """One value per slot, valid for one key. A damaged or unwritable cache only costs time.

    Every key also covers the code of opatlas and `code`, the files of whoever computes values.
    """

    def __init__(self, folder: Path | None, code: Iterable[str | Path] = ()) -> None:
        self.folder = folder
        others = (root for root in code if Path(root) != _OWN_FOLDER)
        self._code = (_own_code(), tree_stamp(others)) if folder else None
        self._untrimmed = SIZE_LIMIT  # bytes written since the folder was last trimmed

    def get(self, slot: object, key: object, kind: type[T]) -> T | None:
        if not self.folder:
            return None
        path = self.folder / digest(slot)[:32]
        try:
            stored = memoryview(path.read_bytes())
            seal = self._seal(key, stored[64:])
            return msgspec.msgpack.decode(stored[64:], type=kind) if stored[:64] == seal else None
        except (OSError, msgspec.DecodeError):
            return None

    def put(self, slot: object, key: object, value: object) -> None:
        if not self.folder:
            return
        with contextlib.suppress(OSError, OpatlasError, UnicodeEncodeError):
            body = msgspec.msgpack.encode(value)
            if not (ignore := self.folder / ".gitignore").exists():
                remove_partials(ignore)
                write_atomically(ignore, b"*\n")
            path = self.folder / digest(slot)[:32]
            remove_partials(path)
            write_atomically(path, self._seal(key, body) + body)
            self._untrimmed += len(body)
            if self._untrimmed > SIZE_LIMIT // 64:  # trimming looks at every entry
                self._untrimmed = 0
                _trim(self.folder)

    def _seal(self, key: object, body: bytes | memoryview) -> bytes:
        return digest(self._code, key, zlib.crc32(body)).encode()


def _trim(folder: Path) -> None:
    """Remove the entries written longest ago, until the rest fit."""
    entries = [(e.stat(), e) for e in folder.iterdir() if e.is_file() and e.name != ".gitignore"]
    total = 0
    for status, entry in sorted(entries, key=lambda pair: -pair[0].st_mtime_ns):
        total += status.st_size
        if total > SIZE_LIMIT:
            entry.unlink(missing_ok=True)
