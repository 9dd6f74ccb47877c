"""A translation unit: a file and the tree's headers that it includes, with `#if` followed."""

from collections.abc import Callable, Collection, Mapping, Sequence
from functools import cache

from opatlas.scanning.cpp.conditions import Condition, both, facts, negate, simplify
from opatlas.scanning.cpp.declarations import DeclarationTable
from opatlas.scanning.cpp.if_expressions import holds
from opatlas.scanning.cpp.limits import REPEATED_TEXT, Budget, check_depth
from opatlas.scanning.cpp.macros import Macros
from opatlas.scanning.cpp.source_file import CodeSpan, Directive, SourceFile
from opatlas.scanning.cpp.tokens import Region, Token, place
from opatlas.scanning.cpp.word_search import Search

Defines = Mapping[str, str | None]
"""What the build defines, as `NAME` or `NAME(x)` and its text; `None` for what it never does."""

IfResults = dict[object, tuple[Condition, Condition]]
"""What each `#if` came to, shared by the units of a scan."""


class Unit:
    def __init__(
        self,
        path: str,
        load: Callable[[str], SourceFile],
        includes: Callable[[str], Mapping[str, str]],
        defines: Defines,
        outcomes: IfResults,
    ) -> None:
        """`includes` gives the files of the tree that a file's `#include` lines lead to."""
        self.macros = Macros()
        self.budget = Budget()
        self.files: dict[str, SourceFile] = {}
        self._load, self._includes = load, includes
        self._code: list[tuple[CodeSpan, Region]] = []
        self._settled: set[str] = set()  # guarded files that every build has included
        self._outcomes, self._repeated = outcomes, 0
        self.cut_short: set[str] = set()  # files that were included more often than they were read
        self._outlines: dict[str, DeclarationTable] = {}
        self._given = {head.partition("(")[0] for head in defines}  # the tree cannot change these
        for head, text in {"__cplusplus": "__cplusplus", **defines}.items():
            definition = None if text is None else parse_define(f"{head} {text}")
            self.macros.change(head.partition("(")[0], definition, True)
        self._enter(path, True, ())

    def tokens(self, paths: Collection[str], first: Search | None = None) -> list[Token]:
        """The code of some of the files, in the order in which a compiler meets it.

        With `first`, it starts shortly before the first thing that the search finds.
        """
        searches = {path: first and first.among(self.files[path].words) for path in paths}
        tokens: list[Token] = []
        for code, region in self._code:
            if region.path in searches:
                search = None if tokens else searches[region.path]
                if wanted := code.tail(search) if search else code:
                    tokens += place(wanted.lexemes, wanted.line, region)
        return tokens

    def outline(self, path: str) -> DeclarationTable:
        if path not in self._outlines:
            self._outlines[path] = DeclarationTable(self.tokens([path]))
        return self._outlines[path]

    def _enter(self, path: str, condition: Condition, including: Sequence[str]) -> None:
        file = self._load(path)
        if path in self.files:
            # A header first met under a condition is read once more where there is none.
            if path in including or (file.once and condition is not True):
                return
            self._repeated += len(file.text) + 100
            if self._repeated > REPEATED_TEXT:
                self.cut_short.add(path)
                return
        check_depth(len(including))
        self.files[path] = file
        if file.once and condition is True:
            self._settled.add(path)
        outer: list[tuple[Condition, Condition]] = []  # around each #if, and for its next branch
        headers, macros = self._includes(path), self.macros
        for part in file.parts:
            if isinstance(part, CodeSpan):
                if condition is not False:
                    self._code.append((part, Region(path, condition, macros.clock)))
            elif (keyword := part.keyword) == "include":
                header = headers.get(part.name)
                if header and header not in self._settled and condition is not False:
                    self._enter(header, condition, (*including, path))
            elif keyword in ("define", "undef"):
                if condition is not False and part.name not in self._given:
                    macros.change(part.name, part if keyword == "define" else None, condition)
            elif keyword in ("if", "ifdef", "ifndef"):
                taken, left = self._branch(part, condition)
                outer.append((condition, left))
                condition = taken
            elif keyword == "endif" and outer:
                condition = outer.pop()[0]
            elif keyword in ("else", "elif", "elifdef", "elifndef") and outer:
                condition, left = self._branch(part, outer[-1][1])
                outer[-1] = outer[-1][0], left

    def _branch(self, test: Directive, around: Condition) -> tuple[Condition, Condition]:
        """The condition of a branch, and what is left for those after it."""
        if around is False or test.keyword == "else":
            return around, False
        # Most tests meet the same macros in every unit that includes their header.
        key = test, around, self.macros.state(test.words)
        if key not in self._outcomes:
            known = facts(around)
            own = simplify(holds(test, self.macros, known), known)
            self._outcomes[key] = both(around, own), both(around, negate(own))
        return self._outcomes[key]


@cache
def parse_define(text: str) -> Directive:
    return Directive("define", text, 0)
