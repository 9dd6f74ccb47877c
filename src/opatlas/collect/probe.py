"""Reading a live framework in a child process.

The answer of an installed framework is cached until the interpreter or its packages change.
An answer that involves the user's own code is never cached, since that code may read anything.
"""

import contextlib
import os
import pkgutil
import re
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import msgspec

from opatlas.collect.children import kill, last_line, launch
from opatlas.collect.spec import SourceSpec
from opatlas.plumbing.cache import Cache, digest, stamp
from opatlas.plumbing.errors import OpatlasError
from opatlas.plumbing.extensions import installed_code
from opatlas.plumbing.files import shown

TIME_LIMIT = 300
_HOST = Path(__file__).with_name("probe_host.py")
# The interpreter, the dynamic loader and the frameworks read the variables that start so.
_VARIABLES = re.compile(r"PYTHON|(DY)?LD_|CUDA|HIP|ROC|ONNX|ORT_|TF_|(PY)?TORCH|PADDLE|FLAGS_")


class Failure(msgspec.Struct):
    cause: str
    file: str | None
    line: int | None
    missing: str | None


class Environment(msgspec.Struct):
    """Where the code of a probe came from."""

    python: str
    files: list[str]  # the folders of installed packages, and the modules that were loaded
    search_path: list[str]  # other folders, from `PYTHONPATH` and editable installs

    def state(self) -> str:
        """A digest that changes when a package is installed, removed, edited or shadowed."""
        modules = [(m.name, m.ispkg) for m in pkgutil.iter_modules(self.search_path)]
        variables = sorted(item for item in os.environ.items() if _VARIABLES.match(item[0]))
        return digest(list(map(stamp, self.files)), ascii(modules), ascii(variables))


class Answer(msgspec.Struct):
    environment: Environment
    value: Any = None
    failure: Failure | None = None


def run_probe(
    script: Path,
    arguments: tuple[str, ...],
    package: str,
    spec: SourceSpec,
    base: Path,
    cache: Cache,
    watched: set[Path],
) -> Any:
    """The probe's value. `watched` gains the user's files that it looked for, even if it fails."""
    python, base = interpreter(spec, base), base.resolve()
    slot = ("probe", Path(python), script, [os.fsencode(word) for word in arguments], base)
    key = (stamp(python), stamp(script))
    known = cache.get(slot, key, tuple[Answer, str])
    if known and known[0].environment.state() == known[1]:
        return known[0].value
    with tempfile.TemporaryDirectory() as folder:
        output, journal = Path(folder, "result.json"), Path(folder, "journal")
        journal.touch()
        # -B: bytecode would litter the user's tree, and hides an edit made within the same second.
        command = [python, "-B", *map(str, (_HOST, output, journal, script)), *arguments]
        try:
            answer = _run(command, output, spec, base)
        finally:
            own_files = _own_files(journal, base)
            watched.update(own_files)
    if answer.failure:
        raise OpatlasError(_explain(answer.failure, python, package, spec))
    has_own_code = spec.target or ":" in spec.kind or any(map(os.path.exists, own_files))
    # A launcher, such as a pyenv shim, may start another interpreter the next time.
    is_launcher = stamp(answer.environment.python) != stamp(python)
    if not (has_own_code or is_launcher):
        answer.environment.files += map(str, own_files)  # if one appears, the cache expires
        cache.put(slot, key, (answer, answer.environment.state()))
    return answer.value


def _own_files(journal: Path, base: Path) -> set[Path]:
    """The user's files and folders that a probe read or looked for, and did not write itself."""
    paths: dict[str, set[Path]] = {"read": set(), "written": set()}
    for entry in os.fsdecode(journal.read_bytes()).split("\0")[:-1]:
        action, _, path = entry.partition(" ")
        paths[action].add(Path(path))
    read = paths["read"] - paths["written"] - {_HOST, Path(tempfile.gettempdir()), *base.parents}
    sources = installed_code("source")
    return {path for path in read if not any(map(path.is_relative_to, sources))}


def interpreter(spec: SourceSpec, base: Path) -> str:
    if not spec.python:
        return sys.executable
    # Links are not resolved: a virtual environment's interpreter is one.
    path = os.path.abspath(base / os.path.expanduser(spec.python))
    if found := shutil.which(path) or ("/" not in spec.python and shutil.which(spec.python)):
        return found
    raise OpatlasError(
        f"The source `{spec}` cannot run {spec.python}: there is no such program. "
        "Set `python` to an interpreter, such as envs/NAME/bin/python."
    )


def _run(command: list[str], output: Path, spec: SourceSpec, base: Path) -> Answer:
    python = command[0]
    with tempfile.TemporaryFile() as noise:
        with launch(command, base, str(spec), stdout=noise, stderr=noise) as child:
            try:
                status = child.wait(TIME_LIMIT)
            except subprocess.TimeoutExpired:
                raise OpatlasError(
                    f"The source `{spec}` gave no answer within {TIME_LIMIT} s and was stopped. "
                    f"Check that {python} can import it without waiting for anything."
                ) from None
            finally:
                kill(child)
        with contextlib.suppress(OSError, msgspec.DecodeError):
            return msgspec.json.decode(output.read_bytes(), type=Answer)
        last_words = last_line(noise)
    ending = f"crashed ({signal.strsignal(-status)})" if status < 0 else f"ended (status {status})"
    raise OpatlasError(
        f"The probe of the source `{spec}` {ending} without an answer"
        f"{f': {last_words}' if last_words else ''}. Check that {python} is Python 3.8 or later, "
        "and that the framework works on this machine; or use a snapshot from one where it does."
    )


def _explain(failure: Failure, python: str, package: str, spec: SourceSpec) -> str:
    if failure.missing:
        return (
            f"The source `{spec}` needs the module {failure.missing}, which {python} cannot "
            f"import. Install {package} there, or name another interpreter with `python:` "
            "(`--python` on the command line)."
        )
    place = f" at {shown(Path(failure.file))}:{failure.line}" if failure.file else ""
    return (
        f"The source `{spec}` failed{place}: {failure.cause.strip()[:1000].rstrip('.')}. "
        f"Fix that, so that it loads in {python}."
    )
