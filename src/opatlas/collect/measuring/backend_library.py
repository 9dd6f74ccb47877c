"""What the scripts that measure a backend share. It needs only the standard library of Python 3.8.

A backend is a function `prepare(model)`. It raises if it does not take the model. Otherwise it
returns a function that runs the model, or `None` if the result cannot run on this machine.
"""

from __future__ import annotations

import contextlib
import importlib
import importlib.metadata
import importlib.util
import inspect
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from functools import partial
from typing import Any, Callable, Iterator, Sequence, TypeVar

from opatlas.collect.measuring.backend_code import prepare_code
from opatlas.collect.measuring.script_library import MakeAttempt, Refusal, Result, invalid

T = TypeVar("T")
COMMON_TYPES = {"float32", "float16", "int64", "int32", "int8", "uint8", "bool"}
_FIRST_TYPES = {"float32", "int64", "int32", "bool"}
_TELLING_LINE = re.compile(r"unsupported|not (?:\w+ )?(?:supported|implemented)|error", re.I)
_COLOURS = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")
# These numbers reveal the type in which a backend really adds. For a float, 1 plus the number is
# exact in that type and not in a narrower one; for an integer, the number plus 1 is.
_HALVES = {"float16": 2**-9, "bfloat16": 2**-6}
_NARROWER: dict[str, dict[str, float]] = {
    "float32": {"float32": 2**-20, **_HALVES},
    "float64": {"float64": 2**-40, "float32": 2**-20, **_HALVES},
    "int64": {"int64": 2**40, "int32": 2**28, "float32": 2**20},
}


class BackendFunction:
    def __init__(self, first_stage: str = "convert", adapt: Any = None) -> None:
        """If `prepare` fails, that counts as `first_stage`.

        `adapt` makes a backend's function from the `prepare` of a module or a class.
        """
        self._first_stage, self._adapt = first_stage, adapt
        self._about: dict[str, Any] = {}
        self._prepare: Any = None
        self.code = ""  # Python that defines the user's function as `prepare`, for a script
        self.is_adapted = False

    def load(self, described: str) -> None:
        """`described` is a `Backend` as JSON."""
        self._about = about = json.loads(described)
        os.makedirs(about["temporary"], exist_ok=True)  # some converters never delete their files
        tempfile.tempdir = os.environ["TMPDIR"] = about["temporary"]
        os.environ["RUST_BACKTRACE"] = "0"  # tracing each error makes Rust twenty times slower
        if about["package"] and not importlib.util.find_spec(about["modules"][0]):
            sys.exit(f"it needs the package {about['package']}. Install it for {sys.executable}.")
        modules = [importlib.import_module(name) for name in about["modules"]]
        self._version = _version(modules[0]) if modules else ""

    def start(self, device: str, options: dict[str, str]) -> dict[str, str]:
        """Import the function, and give it the options. Without `load`, this does nothing."""
        if not self._about:
            return {}
        place, name, command = (self._about[key] for key in ("module", "function", "command"))
        if command:
            if options:
                sys.exit("a command takes no --option. Write its options into the command.")
            self._prepare = partial(_run_command, command)
            return {}
        module = _imported(place, self._about["built_in"])
        self._version = self._version or _version(module)
        found: Any = getattr(module, name, None) if name else module
        if hasattr(found, "prepare"):
            name, found = f"{name}.prepare".lstrip("."), found.prepare
            self.is_adapted = bool(self._adapt) and not _misfit(found, "model", device="")
            found = partial(self._adapt, found) if self.is_adapted else found
        if not callable(found):
            sys.exit(f"{place} has no function `{name or 'prepare'}`. Write FILE.py:FUNCTION.")
        if error := _misfit(found, "model", **options):
            sys.exit(f"its function must take a model, and each --option by name: {error}.")
        self._prepare, self.code = partial(found, **options), prepare_code(place, name, options)
        return {}

    def prepared(self, model: Any) -> Callable[..., list[Any]] | None:
        """A function from a model's inputs to its outputs. `None` if it cannot run here."""
        with failing_at("convert" if self._about["command"] else self._first_stage):
            run = self._prepare(model)

        def outputs(*inputs: Any) -> list[Any]:
            with failing_at("run"):
                results = run(*inputs)
            if results is None:
                return []
            if isinstance(results, dict):
                return list(results.values())
            return list(results) if isinstance(results, (list, tuple)) else [results]

        return None if run is None else outputs

    def outputs(self, model: Any, *inputs: Any) -> list[Any] | None:
        run = self.prepared(model)
        return run(*inputs) if run else None

    def survey(self, attempt: MakeAttempt, add: Callable[[str, list[float]], Any]) -> None:
        """Find the version, the time for one model, and the types that it narrows.

        `add(type, numbers)` gives the `outputs` of a model that adds 1 to each number.
        """

        def narrowing(kind: str) -> Result:
            numbers, started = _NARROWER[kind], time.monotonic()
            results = add(kind, list(numbers.values()))
            value: Result = {"seconds": time.monotonic() - started}
            with contextlib.suppress(Exception):  # there may be no results, or malformed ones
                sums = zip(numbers.items(), results[0].tolist())
                exact = next(name for (name, number), total in sums if total == number + 1)
                value["computes_in"] = {} if exact == kind else {kind: exact}
            return {"value": value}

        attempt(lambda: invalid(version=self._version))
        for kind in _NARROWER:
            attempt(partial(narrowing, kind))


def outcome_of(outputs: list[Any] | None) -> Result:
    return {"stage": "convert"} if outputs is None else {}


def in_round(number: int, calls: Sequence[T], types: Callable[[T], Any]) -> list[T]:
    """The calls of one round: 0 is float32, 1 the other common types, and 2 the rest.

    An operator that takes no float32 has its most common types in round 0.
    """

    def round_of(kinds: set[str]) -> int:
        return 0 if "float32" in kinds and kinds <= _FIRST_TYPES else 2 - (kinds <= COMMON_TYPES)

    rounds = [round_of(set(types(call))) for call in calls]
    if rounds and 0 not in rounds:
        usual = [n for n, call in enumerate(calls) if set(types(call)) <= _FIRST_TYPES]
        rounds[usual[0] if usual else rounds.index(min(rounds))] = 0
    return [call for call, own in zip(calls, rounds) if own == number]


@contextlib.contextmanager
def failing_at(stage: str, *causes: str) -> Iterator[None]:
    """Turn any error into a `Refusal` at a stage.

    The first of the patterns `causes` to be found in the error or the log gives the message.
    """
    with _standard_error() if causes else contextlib.nullcontext(str) as logged:
        try:
            yield
        except (Refusal, KeyboardInterrupt):
            raise
        except BaseException as error:  # a panic in Rust, or `sys.exit`, is no `Exception`
            texts = [_COLOURS.sub("", text).strip() for text in _messages(error)]
            places = ["\nCaused by: ".join(texts), logged()]
            found = (re.search(cause, text) for cause in causes for text in places)
            words = (" ".join(match[0].split()) for match in found if match)
            raise Refusal(next(words, texts[0]), stage) from None


def _messages(error: BaseException | None) -> Iterator[str]:
    while error:
        text = str(error).strip()
        # One word, such as the key of a KeyError, means little without the type.
        yield text if len(text.split()) > 1 else f"{type(error).__name__}: {text}".rstrip(": ")
        error = error.__cause__


@contextlib.contextmanager
def _standard_error() -> Iterator[Callable[[], str]]:
    """Capture what native code logs too."""
    with tempfile.TemporaryFile() as log:

        def read() -> str:
            sys.stderr.flush()
            log.seek(0)
            return log.read().decode("utf-8", "replace")

        before = os.dup(2)
        os.dup2(log.fileno(), 2)
        try:
            yield read
        finally:
            os.dup2(before, 2)
            os.close(before)


def _imported(name: str, built_in: list[str]) -> Any:
    """Import a file or a module. A file may import its neighbours, and a module the project's."""
    if not name.endswith(".py"):
        sys.path.append(os.getcwd())
        if built_in and not importlib.util.find_spec(name.partition(".")[0]):
            sys.exit(
                f"`{name}` is no module of {sys.executable}, and no backend for this source. "
                f"Write FILE.py:FUNCTION, MODULE:FUNCTION, or one of {', '.join(built_in)}."
            )
        return importlib.import_module(name)
    sys.path.append(os.path.dirname(name))  # last, so a file tract.py can import tract
    spec: Any = importlib.util.spec_from_file_location("opatlas_backend", name)
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def _misfit(function: Any, /, *arguments: str, **options: str) -> TypeError | None:
    try:
        inspect.signature(function).bind(*arguments, **options)
    except TypeError as error:
        return error
    return None


def _version(module: Any) -> str:
    package = module.__name__.partition(".")[0]
    try:
        return importlib.metadata.version(package)
    except importlib.metadata.PackageNotFoundError:
        of_package = getattr(sys.modules.get(package), "__version__", "")
        return str(getattr(module, "__version__", of_package))


def _run_command(words: list[str], model: str) -> None:
    command = [word.replace("{model}", model) for word in words]
    done = subprocess.run(command, capture_output=True, errors="replace")
    if done.returncode:
        lines = _COLOURS.sub("", f"{done.stdout}\n{done.stderr}").strip().splitlines()
        # A traceback quotes source lines, which are indented.
        telling = (line for line in lines if _TELLING_LINE.search(line) and line[:1].strip())
        last = lines[-1] if lines else f"The command ended with status {done.returncode}."
        raise Refusal(next(telling, last), "convert")
