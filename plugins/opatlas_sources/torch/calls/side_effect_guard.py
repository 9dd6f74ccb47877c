"""Stopping a library's Python kernel before it touches files, the network or other processes."""

from __future__ import annotations

import contextlib
import sys
from types import FrameType
from typing import Any, Iterator

import torch

_EVENTS = (
    *("open", "socket.", "subprocess.", "shutil.", "tempfile.", "sqlite3.", "urllib.", "http."),
    *("os.system", "os.exec", "os.fork", "os.posix_spawn", "os.spawn", "os.kill", "os.startfile"),
    *("os.remove", "os.rename", "os.mkdir", "os.rmdir", "os.link", "os.symlink", "os.truncate"),
    *("os.chmod", "os.chown", "os.utime", "_winapi.CreateProcess"),
)
# These modules may use files, since imports, warnings and compiling are not the operator's work.
_TOOLS = (
    "importlib",
    "_frozen_importlib",
    "linecache",
    "triton",
    "torch._dynamo.convert_frame",
    "torch._inductor",
)
_touched: list[str] = []
_is_watching = False
_is_installed = False


class Touched(BaseException):
    """A kernel tried a side effect. As a BaseException, this escapes its `except Exception`."""


@contextlib.contextmanager
def guarded() -> Iterator[None]:
    global _is_watching, _is_installed
    if not _is_installed:
        sys.addaudithook(_audit)
        torch._C.PyTorchFileWriter = _refuse_to_save  # torch.save raises no audit event
        _is_installed = True
    _is_watching = True
    _touched.clear()
    try:
        yield
    finally:
        _is_watching = False
        if _touched:
            raise Touched(_touched[0])


def _refuse_to_save(*arguments: Any) -> None:
    _touched.append("torch.save")
    raise Touched(_touched[0])


def _audit(event: str, arguments: tuple[Any, ...]) -> None:
    if not (_is_watching and event.startswith(_EVENTS)):
        return
    frame: FrameType | None = sys._getframe(1)
    while frame and frame.f_globals.get("__package__") != __package__:
        if frame.f_globals.get("__name__", "").startswith(_TOOLS):
            return
        frame = frame.f_back
    _touched.append(event)
    raise Touched(event)
