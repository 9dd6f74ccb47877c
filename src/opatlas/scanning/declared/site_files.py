"""The files of a tree that may hold sites, and the reader for each."""

import re
from collections.abc import Callable
from functools import cache, cached_property
from pathlib import Path

from opatlas.model import Location
from opatlas.plumbing.documents.yaml import read_yaml
from opatlas.plumbing.errors import OpatlasError, Report
from opatlas.plumbing.files import read_bytes
from opatlas.scanning.cpp.file_symbols import Symbol, symbols_of
from opatlas.scanning.cpp.includes import shared_depth
from opatlas.scanning.cpp.scan_tree import COMPILED, HEADERS
from opatlas.scanning.cpp.source_file import SourceFile
from opatlas.scanning.cpp.word_search import words_in
from opatlas.scanning.declared.cpp_sites import NESTING, Define, cpp_sites, defines_in
from opatlas.scanning.declared.python_sites import PythonSites
from opatlas.scanning.declared.sites import Site, Wanted
from opatlas.scanning.declared.table_sites import cmake_sites, yaml_sites
from opatlas.scanning.python.syntax import UnreadableError, parse
from opatlas.scanning.tree import SOURCE_SIZE_LIMIT, Tree, is_test

_CPP = (*COMPILED, *HEADERS, ".c")
_YAML = (".yaml", ".yml")
_CMAKE = ("cmakelists.txt", ".cmake")


class SiteFiles:
    def __init__(self, target: Path, report: Report) -> None:
        self.tree = Tree(target, (*_CPP, *_YAML, *_CMAKE, ".py"), report)
        self.paths = [path for path in self.tree.files if not is_test(path)]
        self.problems: dict[str, str] = {}  # why a file could not be read
        self.text, self._symbols = cache(self._text), cache(self._symbols_in)

    @cached_property
    def defines(self) -> dict[str, Define]:
        """The macros of the tree that take arguments."""
        texts = (self.text(path) for path in self.paths if path.lower().endswith(_CPP))
        return {name: define for text in texts for name, define in defines_in(text).items()}

    def sites(self, path: str, wanted: Wanted, wrappers: dict[str, Define]) -> list[Site]:
        text, name = self.text(path), path.lower()
        if name.endswith(_CPP):
            own = defines_in(text) if wrappers else {}
            redefined = {macro: own[macro] for macro in own.keys() & wrappers}
            return cpp_sites(path, text, wanted, wrappers | redefined)
        if name.endswith(_CMAKE):
            return list(cmake_sites(path, text, wanted))
        try:
            if name.endswith(_YAML):
                return list(yaml_sites(path, read_yaml(self.tree.root / path), wanted))
            return list(PythonSites(path, parse(text.encode())[1], wanted))
        except (OpatlasError, UnreadableError, RecursionError) as error:
            is_whole = isinstance(error, OpatlasError)
            self.problems[path] = str(error) if is_whole else f"{path}{error}"
            return []

    def wrappers(self, holds: Callable[[str], object]) -> dict[str, Define]:
        """The macros whose body has a word that `holds` accepts, and those that call them."""
        words = {name: words_in(define.body) for name, define in self.defines.items()}
        inner = {name for name in words if any(map(holds, words[name]))}
        for _ in range(NESTING - 1):
            inner |= {name for name in words if not inner.isdisjoint(words[name])}
        return {name: self.defines[name] for name in inner}

    def definitions(self, uses: set[tuple[str, str]]) -> dict[tuple[str, str], Location]:
        """For each C++ name and the file that uses it, the nearest definition, if it is clear."""
        places = {}
        holders: dict[str, list[str]] = {code.rpartition("::")[2]: [] for code, _ in uses}
        for path in self.paths if uses else ():
            if path.lower().endswith(_CPP):
                for name in holders.keys() & words_in(self.text(path)):
                    holders[name].append(path)
        for code, near in uses:
            *spaces, name = code.split("::")
            # A name of one word is too common to look for in other files.
            paths = holders[name] if re.search("[a-z][_A-Z]", name) else {near} & {*holders[name]}
            found: dict[tuple[bool, int], dict[str, int]] = {}
            for path in paths:
                for symbol in self._symbols(path).get(name, ()):
                    if not spaces or spaces[-1] in symbol.scope.split("::"):
                        nearness = path == near, shared_depth(path, near)
                        found.setdefault(nearness, {}).setdefault(path, symbol.line)
            best = found[max(found)] if found else {}
            if len(best) == 1:
                places[code, near] = Location(*best.popitem())
        return places

    def _symbols_in(self, path: str) -> dict[str, list[Symbol]]:
        named: dict[str, list[Symbol]] = {}
        for symbol in symbols_of(SourceFile(self.text(path)))[0]:
            if symbol.kind in ("function", "class"):
                named.setdefault(symbol.name, []).append(symbol)
        return named

    def _text(self, path: str) -> str:
        try:
            content = read_bytes(self.tree.root / path, SOURCE_SIZE_LIMIT)
        except OpatlasError as error:
            self.problems[path] = str(error)
            return ""
        is_wide = content.startswith((b"\xff\xfe", b"\xfe\xff"))
        text = content.decode("utf-16" if is_wide else "utf-8-sig", "replace")
        return text.replace("\r\n", "\n").replace("\r", "\n")
