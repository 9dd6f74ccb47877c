"""A translation unit: a file and the tree's headers that it includes, with `#if` followed."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache, lru_cache

from opatlas.scanning.cpp.conditions import Condition, both, facts, negate, simplify
from opatlas.scanning.cpp.declarations import Outline
from opatlas.scanning.cpp.files import Code, Directive, SourceFile
from opatlas.scanning.cpp.guards import holds
from opatlas.scanning.cpp.limits import Budget, check_depth
from opatlas.scanning.cpp.macros import Macros
from opatlas.scanning.cpp.tokens import Region, Token, place

Defines = Mapping[str, str | None]
"""What the build defines, as `NAME` or `NAME(x)` and its text; `None` for what it never does."""

_INCLUDE_STEPS = 20


class Unit:
    def __init__(
        self,
        path: str,
        load: Callable[[str], SourceFile],
        includes: Callable[[str], Mapping[str, str]],
        defines: Defines,
    ) -> None:
        """`includes` gives the files of the tree that a file's `#include` lines lead to."""
        self.macros = Macros()
        self.budget = Budget()
        self.files: dict[str, SourceFile] = {}
        self._load, self._includes = load, includes
        self._code: list[tuple[Code, Region]] = []
        self._settled: set[str] = set()  # files that were included whatever the build
        self._outlines: dict[str, Outline] = {}
        for head, text in {"__cplusplus": "__cplusplus", **defines}.items():
            definition = None if text is None else parse_define(f"{head} {text}")
            self.macros.change(head.partition("(")[0], definition, True)
        self._enter(path, True, ())

    def tokens(
        self, wanted: Callable[[str], bool], first: frozenset[str] | None = None
    ) -> list[Token]:
        """The code of some of the files, in the order in which a compiler meets it.

        With `first`, it starts at the statement where one of those words first stands.
        """
        paths = set(filter(wanted, self.files))
        tokens: list[Token] = []
        for code, region in self._code:
            if region.path in paths:
                start = code.statement_of(first) if first and not tokens else 0
                if start is not None:
                    tokens += place(code.lexemes, code.line, region, start)
        return tokens

    def outline(self, path: str) -> Outline:
        if path not in self._outlines:
            self._outlines[path] = Outline(self.tokens(path.__eq__))
        return self._outlines[path]

    def _enter(self, path: str, condition: Condition, including: Sequence[str]) -> None:
        file = self._load(path)
        if path in self.files:
            # A header first met under a condition is read once more where there is none.
            if path in including or (
                file.once and (path in self._settled or condition is not True)
            ):
                return
            self.budget.spend(len(file.text) // 4 + _INCLUDE_STEPS)
        check_depth(len(including))
        self.files[path] = file
        if condition is True:
            self._settled.add(path)
        outer: list[tuple[Condition, Condition]] = []  # around each #if, and for its next branch
        for part in file.parts:
            if isinstance(part, Code):
                if condition is not False:
                    self._code.append((part, Region(path, condition, self.macros.clock)))
            elif (keyword := part.keyword).startswith("if"):
                taken, left = self._branch(part, condition)
                outer.append((condition, left))
                condition = taken
            elif keyword.startswith(("elif", "else")) and outer:
                condition, left = self._branch(part, outer[-1][1])
                outer[-1] = outer[-1][0], left
            elif keyword == "endif" and outer:
                condition = outer.pop()[0]
            elif condition is False:
                continue
            elif keyword == "include":
                if header := self._includes(path).get(part.name):
                    self._enter(header, condition, (*including, path))
            elif keyword in ("define", "undef"):
                self.macros.change(part.name, part if keyword == "define" else None, condition)

    def _branch(self, test: Directive, around: Condition) -> tuple[Condition, Condition]:
        """The condition of a branch, and what is left for those after it."""
        if around is False or test.keyword == "else":
            return around, False
        if self.macros.history.keys().isdisjoint(test.words):
            return _plain_branch(test, around)
        return _split(test, around, self.macros, self.budget)


def _split(
    test: Directive, around: Condition, macros: Macros, budget: Budget
) -> tuple[Condition, Condition]:
    known = facts(around)
    own = simplify(holds(test, macros, known, budget), known)
    return both(around, own), both(around, negate(own))


@lru_cache(maxsize=4096)
def _plain_branch(test: Directive, around: Condition) -> tuple[Condition, Condition]:
    """Most tests name no macro of the tree, and come out the same in every unit."""
    return _split(test, around, Macros(), Budget())


@cache
def parse_define(text: str) -> Directive:
    return Directive("define", text, 0)
