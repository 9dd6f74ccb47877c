"""Turning the file and line that the dispatcher recorded into a location in a repository."""

import math
import os
import re
from bisect import bisect_right
from pathlib import Path, PurePosixPath

from msgspec import Struct

from opatlas.collect import MEGABYTE, Checkout, Repository, Request, read_bytes
from opatlas.model import Location

SOURCE_LIMIT = 16 * MEGABYTE
_CPP_SOURCE = re.compile(r"(?:^|/)((?:aten/src|torch/csrc|c10)/.+)")
# These files get no link: PyTorch's build generates them, or they register for other code.
_NO_PLACE = re.compile(
    r"/generated/|/ATen/Register\w+\.cpp|[/._]hip\b|^torch/(library\.py|_library/|_custom_op)"
)
_CALL = re.compile(rb'\b(def|impl)\s*+\(\s*+(?:\w++\s*+\(\s*+)?R?"\(?\s*+(?:\w++::)?([\w.]+)')
_COMMENT = re.compile(rb'("(?>[^"\\\n]|\\.)*+"?)|//.*|/\*(?s:.*?)(?:\*/|\Z)')
_BLOCK = re.compile(rb"\b\w{0,40}TORCH_LIBRARY\w*+\s*+\(")


class CodePlace(Struct, frozen=True):
    """A registration as the probe reports it. A Python function has a symbol."""

    file: str = ""
    line: int = 0
    symbol: str = ""
    doc: str = ""
    raises: bool = False  # the kernel does nothing else
    on_host: bool = False  # the kernel hands the work to the CPU


class BuiltinPlaces:
    """Places in PyTorch itself, which is installed in `folder`."""

    def __init__(self, folder: str, repository: Repository) -> None:
        self._prefix = folder.replace("\\", "/") + "/"
        self._repository = repository

    def holds(self, place: CodePlace) -> bool:
        return place.file.replace("\\", "/").startswith(self._prefix)

    def locate(self, place: CodePlace, name: str, is_kernel: bool) -> Location | None:
        file = place.file.replace("\\", "/")
        if self.holds(place):
            path = "torch/" + file.removeprefix(self._prefix)
        else:
            path = match[1] if (match := _CPP_SOURCE.search(file)) else ""
        if not path or _NO_PLACE.search(path):
            return None
        return self._repository.location(path, place.line)


class ProjectPlaces:
    """Places in the user's code. Installed packages other than `package` get no link."""

    def __init__(self, request: Request, package: str, places: list[CodePlace]) -> None:
        self._request = request
        self._package = package
        self._checkouts: dict[Path, Checkout] = {}
        self._calls: dict[Path, _Calls] = {}
        files = {place.file: self._on_disk(place.file) for place in places}
        self._files = {seen: file for seen, file in files.items() if file}
        self._paths = {file: self._path(file) for file in self._files.values()}
        paths = [path for _, path in self._paths.values()]
        owners = {owner.root: owner for owner, _ in self._paths.values() if owner}
        self._repositories = {root: owner.repository(paths) for root, owner in owners.items()}

    @property
    def repository(self) -> Repository:
        """Return the repository that holds all the places, or an empty one if they differ."""
        found = set(self._repositories.values())
        return found.pop() if len(found) == 1 else Repository()

    def locate(self, place: CodePlace, name: str, is_kernel: bool) -> Location | None:
        """`name` is an overload's, without its namespace."""
        if not (file := self._files.get(place.file)):
            return None
        owner, path = self._paths[file]
        if not path:
            return None
        line: int | None = place.line
        if file.suffix != ".py":
            if file not in self._calls:
                self._calls[file] = _Calls(read_bytes(file, SOURCE_LIMIT))
                self._request.watched.add(file)
            if not (line := self._calls[file].line(name, is_kernel, place.line)):
                return None
        return (self._repositories[owner.root] if owner else Repository()).location(path, line)

    def _on_disk(self, seen: str) -> Path | None:
        """Find a source file here, although the library may have been compiled elsewhere."""
        if seen and os.path.isfile(self._request.base / seen):
            return (self._request.base / seen).resolve()
        root = self._checkout(self._request.base).root
        parts = [part for part in PurePosixPath(seen.replace("\\", "/")).parts if part != ".."]
        endings = (root.joinpath(*parts[start:]) for start in range(len(parts)))
        return next((file.resolve() for file in endings if os.path.isfile(file)), None)

    def _path(self, file: Path) -> tuple[Checkout | None, str]:
        """The checkout to link to, and the path in it; no path for a generated file."""
        if installed := re.fullmatch(r"(.*/(?:site|dist)-packages)/(.+)", file.as_posix()):
            is_own = installed[2].partition("/")[0].partition(".")[0] == self._package
            return self._checkout(Path(installed[1])) if is_own else None, installed[2]
        owner, project = self._checkout(file.parent), self._checkout(self._request.base)
        if not owner.in_git:
            if project.in_git and file.is_relative_to(project.root):
                return None, ""  # git ignores it
            packages = (up for up in file.parents if not (up / "__init__.py").exists())
            owner = self._checkout(next(packages, file.parent))
        return owner, owner.path(file) or ""

    def _checkout(self, folder: Path) -> Checkout:
        if folder not in self._checkouts:
            self._checkouts[folder] = self._request.checkout(folder)
        return self._checkouts[folder]


class _Calls:
    """The `def` and `impl` calls of a C++ file: the dispatcher knows only their block's line."""

    def __init__(self, source: bytes) -> None:
        code = _COMMENT.sub(lambda match: match[1] or b"\n" * match[0].count(b"\n"), source)
        starts = [0, *(match.end() for match in re.finditer(b"\n", code))]
        self._blocks = [bisect_right(starts, match.start()) for match in _BLOCK.finditer(code)]
        self._lines: dict[tuple[bytes, bytes], list[int]] = {}
        for match in _CALL.finditer(code):
            line = bisect_right(starts, match.start())
            self._lines.setdefault((match[1], match[2]), []).append(line)

    def line(self, name: str, is_kernel: bool, block: int) -> int | None:
        """Find a call's line, or its block's if a macro makes it. None if it is in another file."""
        later = bisect_right(self._blocks, block)
        end = self._blocks[later] if later < len(self._blocks) else math.inf
        # `def("name", function)` registers a kernel too.
        verbs = (b"impl", b"def") if is_kernel else (b"def",)
        calls = [line for verb in verbs for line in self._lines.get((verb, name.encode()), ())]
        if block in self._blocks:
            return next((line for line in calls if block <= line < end), block)
        # The file has changed since it was compiled, or a macro of the author's opens the block.
        calls = self._lines.get((verbs[0], name.encode()), [])
        return calls[0] if len(calls) == 1 else None
