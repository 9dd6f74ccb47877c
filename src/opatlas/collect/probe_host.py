"""Runs one probe script in the framework's interpreter: standard library only, Python 3.8+.

Usage: probe_host.py RESULT_FILE JOURNAL_FILE SCRIPT [ARGUMENT]...

The result goes to a file, so that whatever a framework prints cannot mix with it. The journal
lists the user's files that the probe read or looked for. It is written at once, to outlast a crash.
"""

from __future__ import annotations

import contextlib
import importlib.util
import json
import os
import re
import runpy
import signal
import site
import sys
import sysconfig
import threading
import traceback
from typing import Any

# Files of the system, and the hidden folders of tools, are not the user's unless in the project.
_SYSTEM = re.compile(r"^/(?:usr|etc|lib|lib64|s?bin|System|proc|sys|dev)(?:/|$)|/\.")


def _die_with_parent() -> None:
    """The parent holds our standard input open, so its end means that the parent is gone."""
    lifeline = os.dup(0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)

    def wait() -> None:
        os.read(lifeline, 1)
        if sys.platform != "win32":
            os.killpg(0, signal.SIGKILL)
        os._exit(1)

    if sys.platform == "win32":
        threading.Thread(target=wait, daemon=True).start()
    elif os.fork() == 0:  # a thread would not run while native code hangs with the GIL held
        wait()


class _Journal:
    """Each entry is `read` or `written`, a space, a path and a zero byte."""

    def __init__(self, file: str, installed: tuple[str, ...]) -> None:
        self._file = os.open(file, os.O_WRONLY | os.O_APPEND | getattr(os, "O_BINARY", 0))
        self._installed = installed
        self._project = os.path.join(os.getcwd(), "")

    def note(self, path: Any, action: str = "read") -> None:
        with contextlib.suppress(OSError, TypeError, ValueError):  # `path` may not be a path
            path = os.path.abspath(os.fsdecode(path))
            if "__pycache__" in path:
                path = importlib.util.source_from_cache(path)
            is_users = path.startswith(self._project) or path.endswith(".py")
            if not path.startswith(self._installed) and (is_users or not _SYSTEM.search(path)):
                os.write(self._file, os.fsencode(f"{action} {path}\0"))

    def audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open":
            writes = arguments[2] & (os.O_WRONLY | os.O_TRUNC | os.O_EXCL)
            self.note(arguments[0], "written" if writes else "read")
        elif event == "os.rename":
            self.note(arguments[1], "written")
        elif event == "ctypes.dlopen":
            self.note(arguments[0])
        elif event in ("os.listdir", "os.scandir"):
            by_import = "importlib" in sys._getframe(1).f_code.co_filename
            if not by_import:
                self.note(arguments[0] or ".")

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> None:
        """Record where a missing module would be. This finder is last, so it sees only those."""
        for folder in sys.path if path is None else path:
            stem = os.path.join(folder, name.rpartition(".")[2])
            self.note(stem)
            self.note(f"{stem}.py")


def _module_files() -> list[str]:
    modules = [module for module in list(sys.modules.values()) if isinstance(module, type(sys))]
    # Lazy modules act on attribute access, so look into their dictionaries.
    files = (object.__getattribute__(module, "__dict__").get("__file__") for module in modules)
    return [os.path.abspath(file) for file in files if isinstance(file, str)]


def _failure(error: BaseException, installed: tuple[str, ...], script: str) -> dict[str, Any]:
    frames = [
        frame
        for frame in traceback.extract_tb(error.__traceback__)
        if frame.filename not in (script, __file__) and not frame.filename.startswith("<")
    ]
    own = [frame for frame in frames if not frame.filename.startswith(installed)]
    last = (own or frames)[-1] if frames else None
    file, line = (last.filename, last.lineno) if last else (None, None)
    if isinstance(error, SyntaxError):
        file, line = error.filename, error.lineno
    missing = error.name if isinstance(error, ModuleNotFoundError) and not frames else None
    cause = f"{type(error).__name__}: {error}"
    return {"cause": cause, "file": file, "line": line, "missing": missing}


def main(result_file: str, journal_file: str, script: str, *arguments: str) -> None:
    _die_with_parent()
    # Older releases of this package have no switch. OpenVINO works without it.
    sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]
    if sys.path[0] == os.path.dirname(os.path.realpath(__file__)):
        del sys.path[0]  # our modules must not shadow the framework's
    packages = [path for path in sys.path if path.endswith(("site-packages", "dist-packages"))]
    stdlib = sysconfig.get_path("stdlib")
    installed = (stdlib, os.path.join(os.path.dirname(stdlib), "python3"), *packages)  # and its zip
    journal = _Journal(journal_file, installed)
    sys.meta_path.append(journal)
    sys.addaudithook(journal.audit)
    result: dict[str, Any] = {}
    try:
        result["value"] = runpy.run_path(script)["probe"](*arguments)
    except BaseException as error:
        result["failure"] = _failure(error, installed, script)
    modules = _module_files()
    for file in modules:
        journal.note(file)  # Python loads an extension module without an `open` event
    result["environment"] = {
        "python": sys.executable,
        "files": [*packages, site.getusersitepackages(), *modules],
        "search_path": [os.path.abspath(p) for p in sys.path if not p.startswith(installed)],
    }
    with open(result_file, "wb") as output:
        output.write(json.dumps(result, ensure_ascii=False).encode("utf-8", "replace"))
    os._exit(0)  # frameworks take long to shut down, and some crash or hang while they do


if __name__ == "__main__":
    main(*sys.argv[1:])
