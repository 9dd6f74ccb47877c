"""A child process that makes the calls, and is restarted whenever a call crashes it."""

import contextlib
import json
import os
import signal
import subprocess
import tempfile
import threading
import time
from pathlib import Path
from typing import Any

import msgspec

from opatlas.collect.children import kill, last_line, launch
from opatlas.collect.measuring.attempts import Attempt
from opatlas.plumbing.errors import OpatlasError

_HOST = Path(__file__).with_name("host.py")
# Each worker uses one core. A fixed hash seed keeps snapshots the same from run to run.
_VARIABLES = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "PYTHONHASHSEED": "0"}
_PATIENCE = 4  # a call's second try gets this many times as long, since it may be compiling


class Event(msgspec.Struct):
    event: str
    fields: dict[str, Any] = {}  # some fields of an `Attempt`
    message: str = ""
    status: int = 0
    pid: int = 0
    device: str = ""
    hardware: str = ""
    code: str = ""
    is_proven: bool = True  # false if no simple test call has run on the device itself


class TaskResult(msgspec.Struct):
    attempts: list[Attempt]
    problem: str = ""  # why the task ended early
    is_postponed: bool = False  # the next call ran out of time or memory, and is to be made alone


class WorkerCommand(msgspec.Struct, frozen=True):
    """The interpreter, script and arguments with which a worker is started."""

    python: str
    script: Path
    device: str
    arguments: tuple[str, ...]
    seconds: int  # the longest that one call may take
    folder: Path
    source: str  # the source's name, for error messages
    package: str
    options: dict[str, str] = {}


class Worker:
    def __init__(self, program: WorkerCommand) -> None:
        self._program = program
        self._process: Any = None
        self._noise = tempfile.TemporaryFile()  # noqa: SIM115 - `close` closes it
        self._ready: Event | None = None
        self._fresh = True  # no call was made in this process
        self._stopped = False
        self._starting = threading.Lock()

    def ready(self) -> Event:
        """Start a process if there is none, and return its report on the device and the build."""
        if self._ready:
            return self._ready
        self._start()
        event = self._next()
        if event.event != "ready":
            raise OpatlasError(self._explain(event))
        self._ready, self._fresh = event, True
        return event

    def run(self, task: object, postponed: TaskResult | None = None) -> TaskResult:
        """Make a task's calls, or the rest of a postponed one. A task is postponed only once."""
        attempts = list(postponed.attempts) if postponed else []
        limit = self._program.seconds * (_PATIENCE if postponed else 1)
        while True:
            self._send(self.ready().pid, {"task": task, "known": attempts, "seconds": limit})
            call, heard, spoiled = None, time.monotonic(), ""
            while (event := self._next()).event not in ("done", "ended"):
                heard = time.monotonic()
                if event.event == "call":
                    call = event.fields
                elif event.event == "spoiled":
                    spoiled = event.message
                else:
                    attempts.append(msgspec.convert({**(call or {}), **event.fields}, Attempt))
                    call, self._fresh = None, False
            if event.event == "done":
                short = next((n for n, a in enumerate(attempts) if a.lacked_resources), None)
                if short is None or postponed:
                    return TaskResult(attempts, event.message)
                return TaskResult(attempts[:short], is_postponed=True)
            self._ready = None
            hung = event.status == -_ALARM or time.monotonic() - heard > limit
            cut_short = hung or event.status == -_KILL
            if cut_short and not postponed:
                return TaskResult(attempts, is_postponed=True)
            if not self._fresh and not hung:
                continue  # an earlier call may have caused the crash, so retry in a new process
            ending = f"It gave no answer in {limit} s." if hung else _ending(event.status)
            if call is None:
                return TaskResult(attempts, ending)
            crash = {"outcome": "crashed", "message": spoiled or ending, "cut_short": cut_short}
            attempts.append(msgspec.convert(call | crash, Attempt))
            if hung:  # the task does hang, so its other calls get no extra time
                limit = self._program.seconds

    def stop(self) -> None:
        """Kill the process, from any thread. The thread that uses the worker then gets an error."""
        with self._starting:
            self._stopped = True
            if self._process and self._process.returncode is None:
                kill(self._process)

    def close(self) -> None:
        self.stop()
        self._reap()
        self._noise.close()

    def _start(self) -> None:
        program = self._program
        command = [program.python, "-B", str(_HOST), str(program.script), program.device]
        with self._starting:
            if self._stopped:
                raise OpatlasError("Measuring was stopped.")
            self._process = self._process or launch(
                [*command, json.dumps(program.options), *program.arguments],
                program.folder,
                program.source,
                env=os.environ | _VARIABLES,
                stdout=subprocess.PIPE,
                stderr=self._noise,
            )

    def _send(self, pid: int, order: object) -> None:
        with contextlib.suppress(OSError):  # if the process has died, the next event says so
            self._process.stdin.write(b"%d %b\n" % (pid, msgspec.json.encode(order)))
            self._process.stdin.flush()

    def _next(self) -> Event:
        for line in self._process.stdout:
            if line != b"\n":
                with contextlib.suppress(msgspec.DecodeError):  # a crash may cut a line short
                    return _decode(line)
        return Event("ended", status=self._reap())

    def _reap(self) -> int:
        with self._starting:
            process, self._process = self._process, None
        if not process:
            return 0
        with contextlib.suppress(OSError), process:
            pass  # the `with` block closes the pipes and waits for the process
        return int(process.wait())

    def _explain(self, event: Event) -> str:
        program = self._program
        start = f"Cannot measure `{program.source}` on {program.device}"
        if event.event == "unable":
            return f"{start}: {event.message.strip()[:1000]}"
        if event.event == "missing":
            return (
                f"{start}: it needs the module {event.message}, which {program.python} cannot "
                f"import. Install it there, beside {program.package}."
            )
        words = [f"{start}.", _ending(event.status), last_line(self._noise)]
        return f"{' '.join(filter(None, words))} Check that {program.package} works on this device."


_decode = msgspec.json.Decoder(Event).decode
_ALARM = getattr(signal, "SIGALRM", 14)
_KILL = getattr(signal, "SIGKILL", 9)


def _ending(status: int) -> str:
    if status < 0:
        return f"The process crashed ({signal.strsignal(-status)})."
    return f"The process ended with status {status}."
