"""The Python files of a tree: their module names, and their outlines, each read at most once."""

import os
import re
import sys
from collections.abc import Collection, Iterable, Sequence
from functools import cached_property, lru_cache
from pathlib import Path

from msgspec import Struct

from opatlas.plumbing.cache import Cache, Stamp, digest, stamp
from opatlas.plumbing.errors import OpatlasError
from opatlas.plumbing.files import name_as_text, read_bytes, shown
from opatlas.scanning.python.outline import FileOutline
from opatlas.scanning.python.statements import read_outline
from opatlas.scanning.python.syntax import UnreadableError
from opatlas.scanning.tree import SOURCE_SIZE_LIMIT

_WORDS_APART = re.sub(rb"[^\w\x80-\xff]", b" ", bytes(range(256)))
_FEW_WORDS = 8  # up to so many, searching for each is quicker than splitting the text


class _Facts(Struct, array_like=True):
    """What is known of a file so far. It holds while the stamp and the module's name do."""

    stamp: Stamp
    module: str
    matches: dict[str, bool] = {}  # by the digest of the patterns
    outline: FileOutline | None = None
    problem: str = ""  # what follows the file's name in a warning
    words: bytes = b""  # its identifiers, each between spaces


class Files:
    def __init__(
        self,
        root: Path,
        paths: Collection[str],
        wanted: Sequence[str],
        cache: Cache,
        *,
        whole: bool = False,
    ) -> None:
        """`wanted` and `whole` are for `read_outline`."""
        self.paths, self._whole = paths, whole
        self.problems: dict[str, str] = {}  # by path, for the files whose outlines were asked for
        self.outlined: dict[str, FileOutline | None] = {}
        self._root = str(root)
        self._wanted = wanted
        self._cache, self._slot = cache, ("python", root, wanted, whole)
        self._known = cache.get(self._slot, sys.version, dict[bytes, _Facts]) or {}
        self._seen: dict[str, _Facts] = {}
        self._changed = False
        self._modules: dict[str, str] = {}
        self._starts: dict[str, str | None] = {}
        starts = {self._start(os.path.dirname(path)) for path in paths}
        self._search = sorted(starts | {self._start(self._root)})
        self._found: dict[tuple[str, str], str | None] = {}
        self._with_word = lru_cache(None)(self._find_word)

    def save(self) -> None:
        """Keep what was read, for the next run."""
        if self._changed:
            seen = {os.fsencode(path): facts for path, facts in self._seen.items()}
            self._cache.put(self._slot, sys.version, seen)
            self._changed = False

    def module(self, path: str) -> str:
        """The dotted name under which a file or a folder is imported."""
        if path not in self._modules:
            self._modules[path] = self._module(path)
        return self._modules[path]

    def _module(self, path: str) -> str:
        stem = path.removesuffix(".py").removesuffix(os.sep + "__init__")
        start = self._start(os.path.dirname(path) if path.endswith(".py") else path)
        return name_as_text(stem[len(start) :].strip(os.sep).replace(os.sep, "."))

    def find(self, module: str, importer: str) -> str | None:
        """The file, or the folder without `__init__.py`, that an absolute import names."""
        folder = os.path.dirname(importer)
        if (module, folder) not in self._found:
            parts = module.split(".")
            stems = [os.path.join(start, *parts) for start in (self._start(folder), *self._search)]
            if self._package_start(folder) is None:  # a script, or a package without `__init__`
                stems.append(os.path.join(folder, *parts))
            if parts[0] == os.path.basename(self._root):
                stems.append(os.path.join(self._root, *parts[1:]))
            stems = [stem for stem in stems if self._is_own(stem)]
            files = (f for stem in stems for f in (os.path.join(stem, "__init__.py"), f"{stem}.py"))
            found = next(filter(os.path.isfile, files), None)
            found = found or next(filter(os.path.isdir, stems), None)
            inside = found and self._is_own(os.path.realpath(found))
            self._found[module, folder] = found if inside else None
        return self._found[module, folder]

    def matches(self, path: str, patterns: Collection[str]) -> bool:
        """Whether a file's text matches any pattern. One that cannot be read might."""
        facts, pattern = self._facts(path), digest(patterns)[:16]
        if pattern not in facts.matches:
            self._changed = True
            if (content := _searchable(path)) is None:
                return True
            # One by one, each search can skip ahead to the pattern's first letters.
            facts.matches[pattern] = any(re.search(each.encode(), content) for each in patterns)
        return facts.matches[pattern]

    def mentioning(self, words: Collection[str], among: Iterable[str] | None = None) -> list[str]:
        """The files whose text has any of some identifiers."""
        paths, sought = self.paths if among is None else among, {word.encode() for word in words}
        if len(sought) > _FEW_WORDS:
            return [path for path in paths if not sought.isdisjoint(self._words(path).split())]
        found = set().union(*map(self._with_word, sought))
        return [path for path in paths if path in found]

    def _find_word(self, word: bytes) -> set[str]:
        spaced = b" %b " % word
        return {path for path, words in self._all_words if spaced in words}

    @cached_property
    def _all_words(self) -> list[tuple[str, bytes]]:
        return [(path, self._words(path)) for path in self.paths]

    def _words(self, path: str) -> bytes:
        facts = self._facts(path)
        if not facts.words:
            self._changed = True
            words = set((_searchable(path) or b"").translate(_WORDS_APART).split())
            facts.words = b" %b " % b" ".join(words)
        return facts.words

    def outline(self, path: str) -> FileOutline | None:
        if path not in self.outlined:
            self.outlined[path] = self._outline(path)
        return self.outlined[path]

    def _outline(self, path: str) -> FileOutline | None:
        facts = self._facts(path)
        if not (facts.outline or facts.problem):
            self._changed = True
            is_package = os.path.basename(path) == "__init__.py"
            package = facts.module if is_package else facts.module.rpartition(".")[0]
            try:
                content = read_bytes(Path(path), SOURCE_SIZE_LIMIT)
                facts.outline = read_outline(content, package, self._wanted, whole=self._whole)
            except UnreadableError as error:
                facts.problem = str(error)
            except OpatlasError as error:
                self.problems[path] = str(error)
        if facts.problem:
            self.problems[path] = shown(Path(path)) + facts.problem
        return facts.outline

    def _facts(self, path: str) -> _Facts:
        if path not in self._seen:
            fresh, known = (
                _Facts(stamp(path), self.module(path)),
                self._known.get(os.fsencode(path)),
            )
            same = known and (known.stamp, known.module) == (fresh.stamp, fresh.module)
            self._seen[path] = known if known and same else fresh
        return self._seen[path]

    def _is_own(self, path: str) -> bool:
        """Imports lead to the tree and to the rest of its package, and no further."""
        start = self._start(self._root)
        top = os.path.join(start, *self._root[len(start) :].split(os.sep)[1:2])
        return (path + os.sep).startswith(os.path.join(top, ""))

    def _start(self, folder: str) -> str:
        """The folder that would be on `sys.path` for the files of this one."""
        if start := self._package_start(folder):
            return start
        source = os.path.join(self._root, "src")
        return source if (folder + os.sep).startswith(source + os.sep) else self._root

    def _package_start(self, folder: str) -> str | None:
        if folder not in self._starts:
            parent = os.path.dirname(folder)
            is_package, in_package = (
                os.path.isfile(os.path.join(each, "__init__.py")) for each in (folder, parent)
            )
            climbs = parent != folder and (in_package or len(folder) > len(self._root))
            above = self._package_start(parent) if climbs else None
            self._starts[folder] = above or (parent if is_package else None)
        return self._starts[folder]


def _searchable(path: str) -> bytes | None:
    """Without its zeros, UTF-16 is searched too."""
    try:
        return read_bytes(Path(path), SOURCE_SIZE_LIMIT).replace(b"\0", b"")
    except OpatlasError:
        return None
