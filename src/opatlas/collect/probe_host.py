"""Runs one probe script in the framework's interpreter: standard library only, Python 3.8+.

Usage: probe_host.py RESULT_FILE SCRIPT [ARGUMENT]...

The result goes to a file, so that whatever a framework prints cannot mix with it. Beside the
probe's value it lists what the run depended on, which decides when to probe again.
"""

from __future__ import annotations

import base64
import json
import os
import runpy
import signal
import sys
import sysconfig
import threading
import traceback
from typing import Any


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


def _record_reads(files: set[str], variables: set[str]) -> None:
    def audit(event: str, arguments: tuple[Any, ...]) -> None:
        reads = event in ("os.listdir", "os.scandir", "ctypes.dlopen") or (
            event == "open" and not arguments[2] & (os.O_WRONLY | os.O_RDWR)
        )
        if reads and isinstance(arguments[0], (str, os.PathLike)):
            files.add(os.path.abspath(arguments[0]))

    environment: Any = type(os.environ)
    look_up = environment.__getitem__

    def recording_look_up(self: Any, name: str) -> Any:
        # Copying the environment reads every variable, and depends on none in particular.
        if sys._getframe(1).f_code.co_name not in ("copy", "__iter__"):
            variables.add(os.fsdecode(name))
        return look_up(self, name)

    environment.__getitem__ = recording_look_up
    sys.addaudithook(audit)


def _module_files() -> set[str]:
    # Lazy modules act on attribute access, so look into their dictionaries.
    modules = [module for module in list(sys.modules.values()) if isinstance(module, type(sys))]
    files = (object.__getattribute__(module, "__dict__").get("__file__") for module in modules)
    return {os.path.abspath(file) for file in files if isinstance(file, str)}


def _mapped_libraries() -> set[str]:
    if not os.path.exists("/proc/self/maps"):
        return set()
    with open("/proc/self/maps", errors="surrogateescape") as maps:
        return {line[line.index("/") :].rstrip("\n") for line in maps if ".so" in line}


def _encoded(files: set[str]) -> list[str]:
    """As JSON holds bytes. As text, a name that the locale cannot decode would be lost."""
    return [base64.b64encode(os.fsencode(file)).decode() for file in sorted(files)]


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


def main(result_file: str, script: str, *arguments: str) -> None:
    _die_with_parent()
    if sys.path[0] == os.path.dirname(os.path.realpath(__file__)):
        del sys.path[0]  # our modules must not shadow the framework's
    packages = (path for path in sys.path if path.endswith(("site-packages", "dist-packages")))
    installed = (sysconfig.get_path("stdlib"), *packages)
    files: set[str] = set()
    variables: set[str] = set()
    _record_reads(files, variables)
    result: dict[str, Any] = {}
    try:
        result["value"] = runpy.run_path(script)["probe"](*arguments)
    except BaseException as error:
        result["failure"] = _failure(error, installed, script)
    modules = _module_files() - {__file__}
    result["files"] = _encoded(files | modules | _mapped_libraries() | set(sys.path))
    result["own_files"] = _encoded({file for file in modules if not file.startswith(installed)})
    result["variables"] = sorted(variables)
    with open(result_file, "wb") as output:
        output.write(json.dumps(result, ensure_ascii=False).encode("utf-8", "replace"))
    os._exit(0)  # frameworks take long to shut down, and some crash or hang while they do


if __name__ == "__main__":
    main(*sys.argv[1:])
