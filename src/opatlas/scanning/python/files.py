"""The Python files of a tree: their module names, and their outlines, each read at most once."""

import os
import re
import sys
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from functools import cache, cached_property, partial
from pathlib import Path

from msgspec import Struct

from opatlas.plumbing.cache import Cache, Stamp, digest, stamp
from opatlas.plumbing.errors import OpatlasError
from opatlas.plumbing.files import name_as_text, read_bytes, shown
from opatlas.scanning.python.outline import FileOutline, PyNode
from opatlas.scanning.python.statements import read_outline
from opatlas.scanning.python.syntax import UnreadableError
from opatlas.scanning.tree import SOURCE_SIZE_LIMIT

_WORDS_APART = re.sub(rb"[^\w\x80-\xff]", b" ", bytes(range(256)))
_EMPTY = FileOutline([PyNode("unknown")], {}, [], [])


class _Facts(Struct, array_like=True):
    """The cached facts about a file. They are valid while its stamp and module name are equal."""

    stamp: Stamp
    module: str
    matches: dict[str, bool] = {}  # results of `Files.matches`, by a digest of the patterns
    outlines: dict[int, FileOutline] = {}  # key 0: without most function bodies; key 1: whole
    problem: str = ""  # the message of an `UnreadableError`
    words: bytes | None = None  # the file's distinct identifiers, separated by spaces


class Files:
    def __init__(
        self, root: Path, paths: Collection[str], wanted: Sequence[str], store: Cache
    ) -> None:
        """`outline` skips code that matches no pattern in `wanted`; `whole_outline` does not."""
        self.paths = paths
        self.outlined: set[str] = set()
        self.problems: dict[str, str] = {}  # a warning for each file that could not be outlined
        self.outline = cache(partial(self._outline, False))
        self.whole_outline = cache(partial(self._outline, True))
        self.module = cache(self._module)
        self._found = cache(self._find)
        self._package_start = cache(self._find_package_start)
        self._root, self._wanted = str(root), wanted
        self._store, self._slot = store, ("python", root, wanted)
        self._known = store.get(self._slot, sys.version, dict[bytes, _Facts]) or {}
        self._seen: dict[str, _Facts] = {}
        self._changed = False
        folders = {self._root, *map(os.path.dirname, paths)}
        self._search = sorted(set(map(self._start, folders)))

    def save(self) -> None:
        """Keep what was read, for the next run."""
        if self._changed:
            seen = {os.fsencode(path): facts for path, facts in self._seen.items()}
            self._store.put(self._slot, sys.version, seen)
            self._changed = False

    def _module(self, path: str) -> str:
        """The dotted name under which a file or a folder is imported."""
        path = re.sub(r"\.py\.\w+$", ".py", path)  # a template, such as `ops.py.in`
        stem = path.removesuffix(".py").removesuffix(os.sep + "__init__")
        start = self._start(os.path.dirname(path) if path.endswith(".py") else path)
        return name_as_text(stem[len(start) :].strip(os.sep).replace(os.sep, "."))

    def find(self, module: str, importer: str) -> str | None:
        """The file, or the folder without `__init__.py`, that an absolute import names."""
        return self._found(module, os.path.dirname(importer))

    def _find(self, module: str, folder: str) -> str | None:
        parts = module.split(".")
        stems = [os.path.join(start, *parts) for start in (self._start(folder), *self._search)]
        if self._package_start(folder) is None:  # a script can import the files beside it
            stems.append(os.path.join(folder, *parts))
        if parts[0] == os.path.basename(self._root):
            stems.append(os.path.join(self._root, *parts[1:]))
        stems = [stem for stem in stems if self._is_own(stem)]
        files = (f for stem in stems for f in (os.path.join(stem, "__init__.py"), f"{stem}.py"))
        found = next(filter(os.path.isfile, files), "") or next(filter(os.path.isdir, stems), "")
        return found if found and self._is_own(os.path.realpath(found)) else None

    def matches(self, path: str, patterns: Collection[str]) -> bool:
        """Whether a file's text matches any pattern. An unreadable file counts as a match."""
        facts, pattern = self._facts(path), digest(patterns)[:16]
        if pattern not in facts.matches:
            self._changed = True
            if (content := _searchable(path)) is None:
                return True
            # Separate searches are faster than one combined pattern.
            facts.matches[pattern] = any(re.search(each.encode(), content) for each in patterns)
        return facts.matches[pattern]

    def mentioning(self, words: Iterable[str], among: Iterable[str] | None = None) -> list[str]:
        """The files that contain any of these identifiers."""
        found = {path for word in words for path in self._files_by_word.get(word.encode(), ())}
        return sorted(found if among is None else found.intersection(among))

    @cached_property
    def _files_by_word(self) -> dict[bytes, list[str]]:
        index = defaultdict(list)
        for path in self.paths:
            if (facts := self._facts(path)).words is None:
                self._changed = True
                words = set((_searchable(path) or b"").translate(_WORDS_APART).split())
                facts.words = b" ".join(words)
            for word in facts.words.split():
                index[word].append(path)
        return index

    def _outline(self, whole: bool, path: str) -> FileOutline:
        """Parse a file into its outline. A folder or an unreadable file gives an empty one."""
        if not path or os.path.isdir(path):
            return _EMPTY
        facts = self._facts(path)
        self.outlined.add(path)
        if not (whole in facts.outlines or facts.problem):
            self._changed = True
            is_package = os.path.basename(path) == "__init__.py"
            package = facts.module if is_package else facts.module.rpartition(".")[0]
            try:
                content = read_bytes(Path(path), SOURCE_SIZE_LIMIT)
                facts.outlines[int(whole)] = read_outline(content, package, self._wanted, whole)
            except UnreadableError as error:
                facts.problem = str(error)
            except OpatlasError as error:
                self.problems[path] = str(error)
        if facts.problem:
            self.problems[path] = shown(Path(path)) + facts.problem
        return facts.outlines.get(whole, _EMPTY)

    def _facts(self, path: str) -> _Facts:
        if path not in self._seen:
            fresh = _Facts(stamp(path), self.module(path))
            known = self._known.get(os.fsencode(path))
            same = known and (known.stamp, known.module) == (fresh.stamp, fresh.module)
            self._seen[path] = known if known and same else fresh
        return self._seen[path]

    def _is_own(self, path: str) -> bool:
        """Whether a path is in the scanned tree or in the rest of its package."""
        start = self._start(self._root)
        top = os.path.join(start, *self._root[len(start) :].split(os.sep)[1:2])
        return (path + os.sep).startswith(os.path.join(top, ""))

    def _start(self, folder: str) -> str:
        """The folder that must be on `sys.path` to import the files in `folder`."""
        if start := self._package_start(folder):
            return start
        source = os.path.join(self._root, "src")
        return source if (folder + os.sep).startswith(source + os.sep) else self._root

    def _find_package_start(self, folder: str) -> str | None:
        """The parent of the outermost package that contains a folder, if any does."""
        parent = os.path.dirname(folder)
        is_package = os.path.isfile(os.path.join(folder, "__init__.py"))
        in_package = os.path.isfile(os.path.join(parent, "__init__.py"))
        climbs = parent != folder and (in_package or len(folder) > len(self._root))
        above = self._package_start(parent) if climbs else None
        return above or (parent if is_package else None)


def _searchable(path: str) -> bytes | None:
    """A file's bytes without zeros, so that patterns also match UTF-16 text."""
    try:
        return read_bytes(Path(path), SOURCE_SIZE_LIMIT).replace(b"\0", b"")
    except OpatlasError:
        return None
