"""Running a framework's interpreter as a child process, which may crash or leave others behind."""

import contextlib
import os
import signal
import sys
from pathlib import Path
from subprocess import PIPE, Popen
from typing import IO, Any

from opatlas.plumbing.errors import OpatlasError

# These libraries report to their makers as soon as they are imported.
_NO_TELEMETRY = {"ORT_DISABLE_TELEMETRY": "1", "OPENVINO_TELEMETRY_OPTOUT": "1"}


def launch(command: list[str], folder: Path, source: str, **options: Any) -> Popen[bytes]:
    """Start a child in its own session, so that `kill` also reaches the processes it starts."""
    options["env"] = {**options.get("env", os.environ), **_NO_TELEMETRY}
    try:
        return Popen(command, cwd=folder, stdin=PIPE, start_new_session=True, **options)
    except OSError as error:
        raise OpatlasError(
            f"The source `{source}` cannot run {command[0]}: {error.strerror}. "
            "Set `python` to a Python interpreter."
        ) from None


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def kill(child: Popen[bytes]) -> None:
    if sys.platform != "win32":
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(child.pid, signal.SIGKILL)
    child.kill()


def last_line(output: IO[bytes]) -> str:
    """Read the last line that a child printed to a file."""
    output.seek(max(0, output.seek(0, os.SEEK_END) - 400))
    return output.read().decode(errors="replace").strip().rpartition("\n")[2]
