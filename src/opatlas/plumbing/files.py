"""Bounded reads and atomic writes."""

import contextlib
import os
import sys
import zlib
from pathlib import Path

from opatlas.plumbing.errors import OpatlasError

MEGABYTE = 1 << 20
LFS_POINTER = b"version https://git-lfs"  # how a file starts that Git LFS has not fetched
RECORD_PREFIX = ".opatlas-written-"  # a file named with this prefix lists what an upload wrote


def read_bytes(path: Path, limit: int) -> bytes:
    """The content of a file of at most `limit` bytes."""
    try:
        if (size := path.stat().st_size) > limit:
            raise OpatlasError(
                f"{shown(path)} is larger than the limit of {limit // MEGABYTE} MB. "
                "Split it, or check that it is the right file."
            )
        with path.open("rb") as file:
            return file.read(size or limit)  # a pipe or a device has no size, and may have no end
    except OSError as error:
        raise OpatlasError(
            f"Cannot read {shown(path)}: {error.strerror}. Check its path and permissions."
        ) from None


def read_text(path: Path, limit: int) -> str:
    """UTF-8 text with `\\n` line ends, and without a byte order mark."""
    try:
        return read_bytes(path, limit).decode("utf-8-sig").replace("\r\n", "\n").replace("\r", "\n")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise OpatlasError(f"{shown(path)}:{line} is not UTF-8 text. Save it as UTF-8.") from None


def write_atomically(path: Path, content: bytes, *, keep_mode: bool = False) -> None:
    """Replace a file so that a reader, or a crash, finds the old content or the new."""
    partial = path.parent / _partial_name(path, os.urandom(8).hex())
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            partial.write_bytes(content)
            if keep_mode:
                partial.chmod(path.stat().st_mode)
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise OpatlasError(
            f"Cannot write {shown(path)}: {error.strerror}. "
            "Check the path, its permissions and the free space."
        ) from None


def remove_partials(path: Path) -> None:
    """Remove what killed writes of a file left behind. It lists the folder, so use it sparingly."""
    start, _, end = _partial_name(path, "*").partition("*")
    with contextlib.suppress(OSError):
        for name in os.listdir(path.parent):
            if name.startswith(start) and name.endswith(end):
                path.with_name(name).unlink()


def _partial_name(path: Path, writer: str) -> str:
    return f".{zlib.crc32(os.fsencode(path.name)):08x}-{writer}.opatlas-partial"


def upload_records(folder: Path) -> list[Path]:
    """Find the lists of written files in a folder. Each export or site leaves one."""
    return list(folder.glob(f"{RECORD_PREFIX}*"))


def name_as_text(name: str) -> str:
    """A file's name for a page. Bytes that the locale could not decode are read as UTF-8."""
    return name.encode(errors="surrogateescape").decode(errors="replace")


def text_as_name(text: str) -> str:
    """A path from a UTF-8 file, in the form in which an ASCII locale can open it."""
    if sys.getfilesystemencoding() == "ascii":
        return os.fsdecode(text.encode(errors="surrogateescape"))
    return text


def shown(path: Path) -> str:
    """A path for a message: relative, where it is under the working folder."""
    absolute, here = Path(os.path.abspath(path)), Path.cwd()
    return str(absolute.relative_to(here) if absolute.is_relative_to(here) else absolute)
