"""Runs one measuring script in the framework's interpreter: standard library only, Python 3.8+.

Usage: host.py SCRIPT DEVICE OPTIONS [ARGUMENT]...

Tasks come on standard input, and events go to standard output, as lines of JSON. Each call is
announced before it is made, so that the parent knows which one took the process down.
"""

from __future__ import annotations

import contextlib
import faulthandler
import hashlib
import importlib.util
import inspect
import json
import os
import platform
import select
import signal
import subprocess
import sys
import threading
import time
from typing import Any, Callable

_START_SECONDS = 300
_NO_MORE_TASKS = 64


class _Host:
    def __init__(self) -> None:
        self.seconds = 0  # the longest that one call of the current task may take
        self.script: Any = None
        self.library: Any = None
        # Redirect stdin and stdout, so that the framework's own I/O cannot corrupt our messages.
        self.tasks, self.events = os.dup(0), os.dup(1)
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)

    def die_with_parent(self) -> None:
        """End this process and all that it started once the parent is gone, however it ended."""
        host = os.getpid()
        if sys.platform == "win32":
            threading.Thread(target=self._write_until_unread, daemon=True).start()
        elif os.fork() == 0:  # a thread would not run while native code hangs with the GIL held
            os.close(self.events)
            pipe = select.poll()
            pipe.register(self.tasks, select.POLLHUP)
            while os.getppid() == host and not pipe.poll(500):
                pass
            os.killpg(0, signal.SIGKILL)

    def _write_until_unread(self) -> None:
        with contextlib.suppress(OSError):
            while os.write(self.events, b"\n"):
                time.sleep(1)
        os._exit(1)

    def send(self, **event: Any) -> None:
        # The first newline ends a line that a dying process left unfinished.
        data = f"\n{json.dumps(event, ensure_ascii=False)}\n".encode("utf-8", "replace")
        while data:
            data = data[os.write(self.events, data) :]

    def prepare(self, step: Callable[[], Any]) -> Any:
        """Run a setup step. If it fails, send the reason to the parent and exit."""
        _end_after(_START_SECONDS)
        try:
            return step()
        except SystemExit as error:
            self.send(event="unable", message=str(error.code))
        except ModuleNotFoundError as error:
            self.send(event="missing", message=error.name)
        except Exception as error:
            self.send(event="unable", message=f"{type(error).__name__}: {error}")
        finally:
            _end_after(0)
        os._exit(_NO_MORE_TASKS)

    def load(self, path: str, arguments: tuple[str, ...]) -> None:
        self.library = _library("script_library")
        for name in ("backend_code", "backend_library", "trial_inputs", "comparing"):
            _library(name)
        # Import the script inside a package, so that its neighbours cannot shadow other modules.
        package = sys.modules["opatlas_worker"] = type(sys)("opatlas_worker")
        package.__path__ = [os.path.dirname(path)]
        self.script = importlib.import_module(f"opatlas_worker.{os.path.basename(path)[:-3]}")
        if hasattr(self.script, "load"):
            self.script.load(*arguments)

    def start(self, device: str, options: dict[str, str]) -> Any:
        if len(inspect.signature(self.script.start).parameters) > 1:
            return self.script.start(device, options)
        if options:
            sys.exit("its devices take no --option. Leave that out.")
        return self.script.start(device)

    def serve(self, device: str, options: dict[str, str], is_first: bool) -> None:
        about = self.prepare(lambda: self.start(device, options))
        if is_first:
            hardware = about.get("hardware") or processor()
            about = {"code": _loaded_code(), **about, "hardware": hardware}
        self.send(event="ready", pid=os.getpid(), **about)
        for line in os.fdopen(self.tasks, "rb"):
            address, _, text = line.partition(b" ")
            if address != b"%d" % os.getpid():
                continue  # this is the rest of a task for an earlier process, which crashed
            order = json.loads(text)
            problem, self.seconds = "", order["seconds"]
            _end_after(self.seconds)
            try:
                self.script.measure(order["task"], self.attempter(order["known"]))
            except Exception as error:
                problem = f"{type(error).__name__}: {error}"
            _end_after(0)
            self.send(event="done", message=problem)
        os._exit(_NO_MORE_TASKS)

    def attempter(self, known: list[dict[str, Any]]) -> Callable[..., dict[str, Any]]:
        """Make a task's `attempt` function. It skips the calls in `known`, made before a crash."""
        earlier = iter(known)

        def attempt(function: Callable[[], Any], **call: Any) -> dict[str, Any]:
            result = next(earlier, None)
            if result is None:
                self.send(event="call", fields=_plain(call))
                _end_after(self.seconds)
                result = self.result_of(function)
                self.send(event="result", fields=_plain(result))
            return {"outcome": "invalid", "message": "", "value": None, **result}

        return attempt

    def result_of(self, function: Callable[[], Any]) -> dict[str, Any]:
        try:
            returned = function()
        except Exception as error:
            message = str(error).strip()[:2000] or type(error).__name__
            if not self.is_healthy():
                self.send(event="spoiled", message=message)
                os._exit(1)
            stage = error.stage if isinstance(error, self.library.Refusal) else None
            return {"outcome": "refused", "message": message, "stage": stage}
        return {"outcome": "ran", **(returned if isinstance(returned, dict) else {})}

    def is_healthy(self) -> bool:
        try:
            return not hasattr(self.script, "healthy") or bool(self.script.healthy())
        except Exception:
            return False


def _library(name: str) -> Any:
    """Load one of our script libraries by its path, since this interpreter may lack opatlas."""
    file = os.path.join(os.path.dirname(__file__), f"{name}.py")
    spec: Any = importlib.util.spec_from_file_location(f"opatlas.collect.measuring.{name}", file)
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def _plain(fields: dict[str, Any]) -> dict[str, Any]:
    """Prepare an attempt's fields for JSON: drop `None`, and turn conditions into dicts."""
    plain = {name: value for name, value in fields.items() if value is not None}
    for name in plain.keys() & {"conditions", "defaults"}:
        plain[name] = [each._asdict() for each in plain[name]]
    return plain


def _end_after(seconds: int) -> None:
    """Kill this process after some seconds, even inside native code. Zero cancels the timer."""
    if sys.platform != "win32":
        signal.alarm(seconds)
    elif seconds:
        faulthandler.dump_traceback_later(seconds, exit=True)
    else:
        faulthandler.cancel_dump_traceback_later()


def processor() -> str:
    name = ""
    with contextlib.suppress(OSError, subprocess.CalledProcessError):
        if sys.platform == "darwin":
            name = subprocess.check_output(["sysctl", "-n", "machdep.cpu.brand_string"], text=True)
        else:
            with open("/proc/cpuinfo", errors="replace") as lines:
                models = (line.partition(":")[2] for line in lines if line.startswith("model name"))
                name = next(models, "")
    return " ".join((name or platform.processor() or platform.machine()).split())


def _loaded_code() -> str:
    """A hash of all loaded modules and libraries, so that a run resumes only on the same build."""
    # Reading an attribute can make a lazy module import something, so read `__dict__` instead.
    modules = [module for module in list(sys.modules.values()) if isinstance(module, type(sys))]
    files = {object.__getattribute__(module, "__dict__").get("__file__") for module in modules}
    with contextlib.suppress(OSError), open("/proc/self/maps", errors="replace") as maps:
        files |= {line[line.index("/") :].rstrip("\n") for line in maps if ".so" in line}
    paths = sorted(file for file in files if isinstance(file, str) and os.path.exists(file))
    stamps = [(path, os.stat(path).st_mtime_ns) for path in paths]
    return hashlib.sha256(ascii(stamps).encode()).hexdigest()


def main(script: str, device: str, options: str, *arguments: str) -> None:
    if sys.path[0] == os.path.dirname(os.path.realpath(__file__)):
        del sys.path[0]  # our modules must not shadow the framework's
    if sys.platform != "win32":
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    # Older releases of this package have no switch. OpenVINO works without it.
    sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]
    host = _Host()
    host.die_with_parent()
    host.prepare(lambda: host.load(script, arguments))
    is_first = True
    # A fork replaces a crashed process without importing the framework again.
    while sys.platform == "linux" and (child := os.fork()):
        status = os.waitpid(child, 0)[1]
        code = -os.WTERMSIG(status) if os.WIFSIGNALED(status) else os.WEXITSTATUS(status)
        host.send(event="ended", status=code)
        if code == _NO_MORE_TASKS:
            os._exit(0)
        is_first = False
    host.serve(device, json.loads(options), is_first)


if __name__ == "__main__":
    main(*sys.argv[1:])
