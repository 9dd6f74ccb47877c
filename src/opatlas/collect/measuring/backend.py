"""A backend as the user names it: a converter, compiler or runtime that is handed small models."""

import os
import shlex
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct

from opatlas.plumbing.cache import stamp
from opatlas.plumbing.errors import OpatlasError, suggest

ROUNDS = ("float32", "common", "all")  # the types that have been tried after each round


class BuiltInBackend(NamedTuple):
    """A backend that opatlas ships. Its function is in the source's `backends.py`, by its name."""

    device: str
    modules: tuple[str, ...]  # the modules that it imports; the first gives its version
    library: str = ""  # its name for a reader, if that is not the first module's
    package: str = ""  # what installs the first module, if that has another name

    @property
    def name(self) -> str:
        return self.library or self.modules[0]


class BackendChoice(Struct, frozen=True):
    """The options of `opatlas measure` that concern a backend."""

    name: str = ""
    command: str = ""
    types: str = ROUNDS[-1]


class Backend(Struct, frozen=True):
    """What a measuring script needs to find the backend's function."""

    device: str  # the default name of its column
    library: str
    module: str = ""  # a module's name, or a file's path
    function: str = ""
    command: tuple[str, ...] = ()
    modules: tuple[str, ...] = ()
    package: str = ""
    built_in: tuple[str, ...] = ()  # the names to offer if `module` does not exist
    stamps: str = ""  # of the command's program and scripts: a run resumes only with the same
    temporary: str = ""  # the folder for its files


def find_backend(choice: BackendChoice, built_in: Mapping[str, BuiltInBackend]) -> Backend:
    if choice.command:
        return _command(choice.command)
    name = choice.name.strip()
    if known := built_in.get(name.lower()):
        place = "opatlas_worker.backends", name.lower()
        return Backend(known.device, known.name, *place, (), known.modules, known.package)
    module, _, function = name.rpartition(":")
    if not (module and function.isidentifier()):
        module, function = name, ""
    if module.endswith(".py"):
        if not (file := Path(module).expanduser().resolve()).is_file():
            raise OpatlasError(f"The backend's file {module} does not exist. Check its path.")
        return Backend(file.stem, file.stem, str(file), function)
    near = suggest(name, built_in)
    if near or not all(map(str.isidentifier, module.split("."))):
        raise OpatlasError(
            f"There is no backend named `{name}`.{near} Write FILE.py:FUNCTION, "
            f"MODULE:FUNCTION, or one of {', '.join(built_in)}."
        )
    package = module.partition(".")[0]
    return Backend(package, package, module, function, built_in=tuple(built_in))


def _command(line: str) -> Backend:
    try:
        words = shlex.split(line.replace("\\", "\\\\") if os.name == "nt" else line)
    except ValueError as error:
        raise OpatlasError(f"The command `{line}` cannot be read: {error}. Fix it.") from None
    if not any("{model}" in word for word in words):
        raise OpatlasError(f"The command `{line}` has no {{model}}. Put it where the file goes.")
    if not (program := shutil.which(os.path.expanduser(words[0]))):
        raise OpatlasError(
            f"The command's program `{words[0]}` was not found, or is not executable. "
            "Check its path."
        )
    name, command = Path(program).stem, (os.path.abspath(program), *words[1:])
    stamps = [
        stamp(word) for word in command if word == command[0] or word.endswith((".py", ".sh"))
    ]
    return Backend(name, name, command=command, stamps=str(stamps))
