"""A translation unit: a file and the tree's headers that it includes, with `#if` followed."""

from collections.abc import Callable, Collection, Mapping, Sequence
from functools import cache

from opatlas.scanning.cpp.conditions import Condition, both, facts, negate, simplify
from opatlas.scanning.cpp.declarations import DeclarationTable
from opatlas.scanning.cpp.file_symbols import FileSummary
from opatlas.scanning.cpp.if_expressions import holds
from opatlas.scanning.cpp.limits import REPEATED_TEXT, Budget, check_depth
from opatlas.scanning.cpp.macros import Macros
from opatlas.scanning.cpp.source_file import CodeSpan, Directive, SourceFile
from opatlas.scanning.cpp.tokens import Region, Token, place
from opatlas.scanning.cpp.word_search import Search

Defines = Mapping[str, str | None]
"""Maps `NAME` or `NAME(x)` to the text that the build defines, or to `None` if undefined."""

IfResults = dict[object, tuple[Condition, Condition]]
"""A cache of evaluated `#if` lines, which the translation units of one scan share."""


class Unit:
    def __init__(
        self,
        path: str,
        load: Callable[[str], SourceFile],
        summary: Callable[[str], FileSummary],
        defines: Defines,
        outcomes: IfResults,
    ) -> None:
        self.macros = Macros()
        self.budget = Budget()
        self.files: dict[str, SourceFile] = {}
        self._load, self.summary = load, summary
        self._code: list[tuple[CodeSpan, Region]] = []
        self._settled: set[str] = set()  # guarded files that every build has included
        self._outcomes, self._repeated = outcomes, 0
        self.cut_short: set[str] = set()  # files whose repeated includes passed the size limit
        self._outlines: dict[str, DeclarationTable] = {}
        self._given = {head.partition("(")[0] for head in defines}  # `#define` cannot change these
        for head, text in {"__cplusplus": "__cplusplus", **defines}.items():
            definition = None if text is None else parse_define(f"{head} {text}")
            self.macros.change(head.partition("(")[0], definition, True)
        self._enter(path, True, ())

    def tokens(self, paths: Collection[str], first: Search | None = None) -> list[Token]:
        """The code of some of the files, in the order in which a compiler meets it.

        With `first`, skip the code that lies well before that search's first match.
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
            # A guarded header that was included under an `#if` is read again outside of one.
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
        outer: list[tuple[Condition, Condition]] = []  # a stack of the open #if blocks
        headers, macros = self.summary(path).headers, self.macros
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
        """Return the condition of an `#if` branch, and the condition for reaching the next one."""
        if around is False or test.keyword == "else":
            return around, False
        # Cache the result, as a header's `#if` usually sees the same macros in every unit.
        key = test, around, self.macros.state(test.words)
        if key not in self._outcomes:
            known = facts(around)
            own = simplify(holds(test, self.macros, known), known)
            self._outcomes[key] = both(around, own), both(around, negate(own))
        return self._outcomes[key]


@cache
def parse_define(text: str) -> Directive:
    return Directive("define", text, 0)
