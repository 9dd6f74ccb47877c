"""A translation unit as one kind of build sees it: the builds in which some conditions hold."""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from typing import Protocol

from opatlas.model import replace
from opatlas.scanning.cpp.conditions import Condition, Known, both, decide, facts, simplify
from opatlas.scanning.cpp.declarations import Declaration
from opatlas.scanning.cpp.file_symbols import Symbol
from opatlas.scanning.cpp.findings import Findings, explore, unresolved
from opatlas.scanning.cpp.limits import FILE_STEPS, Exhausted, Unresolved, check_depth
from opatlas.scanning.cpp.macros import Expander, Macro, parse_macro
from opatlas.scanning.cpp.source_file import Directive
from opatlas.scanning.cpp.tokens import CLOSERS, CONTROL, Token, Tokens, nest, nest_templates
from opatlas.scanning.cpp.translation_unit import Unit
from opatlas.scanning.cpp.word_search import Search

Read = Callable[["Branch", Token, Tokens], Findings]
"""A callback that gets a matched token and the statement around it, with macros expanded."""

_CONTINUING = (".", "->", "(", "{", ";")
_ATTEMPT_STEPS = 40


class Frameworks(Protocol):
    """The part of `Vocabulary` that a branch uses. Importing that class would form a cycle."""

    search: Search
    rewriters: dict[str, Callable[..., str]]

    def is_frameworks(self, definition: Directive) -> bool: ...

    def fallback(self, name: str) -> Macro | None: ...


class Branch:
    """Reads code for one kind of build. It raises `Fork` on an `#if` that `known` leaves open."""

    def __init__(
        self, unit: Unit, vocabulary: Frameworks, known: Known = frozenset(), depth: int = 0
    ) -> None:
        self.unit, self.vocabulary, self.known = unit, vocabulary, known
        self.budget = unit.budget
        self._depth = depth

    def scan(self, tokens: Tokens, hits: Sequence[int], read: Read) -> Findings:
        """Call `read` on the statement around each index in `hits`, once for each kind of build."""
        check_depth(self._depth * 2)
        taken: set[int] = set()
        for hit in hits:
            token = tokens[hit]
            condition = simplify(token.region.condition, self.known)
            if hit in taken or condition is False:
                continue
            self.budget.start_statement()

            reached = {hit}
            attempt = partial(self._attempt, tokens, hit, read, taken, reached)
            try:
                for finding in explore(attempt, self.known | facts(condition)):
                    yield replace(finding, condition=both(condition, finding.condition))
            except (Exhausted, RecursionError) as error:
                if self._depth:
                    raise
                why = error if isinstance(error, Exhausted) else "it is nested too deeply"
                if self.budget.spent > FILE_STEPS:
                    yield unresolved(token, why, "The rest of the file is not read. Split it.")
                    return
                yield unresolved(token, why, "Simplify it.")
            taken |= reached

    def _attempt(
        self, tokens: Tokens, hit: int, read: Read, taken: set[int], reached: set[int], known: Known
    ) -> Findings:
        branch = Branch(self.unit, self.vocabulary, known, self._depth + 1)
        self.budget.spend(_ATTEMPT_STEPS + len(known))
        try:
            span = branch._statement(tokens, hit, taken)
            branch._settle_braces([tokens[index] for index in span])
            if not self._depth and len(reached) == 1:
                self.budget.earn(len(span))
            reached.update(span)
            self.budget.spend(len(span))
            nodes = nest_templates(branch.expand([tokens[index] for index in span]))
            yield from read(branch, tokens[hit], nodes)
        except Unresolved as error:
            yield unresolved(tokens[hit], error)

    def _settle_braces(self, tokens: Tokens) -> None:
        """Fork on every `#if` branch whose braces do not balance, so that each is read alone."""
        opened: Counter[Condition] = Counter()
        for token in tokens:
            if token.region.condition is not True and token.text in ("{", "}"):
                opened[token.region.condition] += 1 if token.text == "{" else -1
        for condition, count in opened.items():
            if count:
                decide(condition, self.known)

    def expand(self, tokens: Tokens) -> Tokens:
        chosen: list[Token] = []
        braces = 0
        region = None
        condition: Condition = True
        for token in tokens:
            if token.region is not region:
                region, condition = token.region, simplify(token.region.condition, self.known)
            if condition is True or (
                condition is not False and (braces or decide(condition, self.known))
            ):
                chosen.append(token)
                braces += (token.text == "{") - (token.text == "}")
        return nest(Expander(self.macro, self.budget).expand(chosen))

    def macro(self, token: Token) -> Macro | None:
        name, macros = token.text, self.unit.macros
        if name in macros.history:
            self.budget.spend(min(len(macros.history[name]) // 8, 25))
            definition = macros.definition(name, token.region.clock, self.known)
            if definition and not self.vocabulary.is_frameworks(definition):
                return parse_macro(definition)
        return self.vocabulary.fallback(name)

    def symbols(self, path: str) -> list[Symbol]:
        """Return the functions and classes of one of the unit's files, as the index has them."""
        return self.unit.summary(path).symbols

    def choose(self, candidates: Sequence[Declaration]) -> Declaration | None:
        if len(candidates) > 1:
            self.budget.spend(len(candidates))
            candidates = [c for c in candidates if decide(c.name.region.condition, self.known)]
        return candidates[0] if len(candidates) == 1 else None

    def declaration(self, name: Token, qualifiers: tuple[str, ...]) -> Declaration | None:
        """Look up a name at namespace level. Return `None` if it is unknown or ambiguous."""
        unit, word = self.unit, name.text
        files = {path: file for path, file in unit.files.items() if word in file.words}
        if word == "std" or any(word in file.namespaces for file in files.values()):
            return None
        candidates = [
            found
            for path in files
            for found in unit.outline(path).declared.get(word, ())
            if not qualifiers or found.namespace[-1:] == qualifiers
        ]
        if len(candidates) > 1 and name.region.path:
            self.budget.spend(len(candidates))
            here = unit.outline(name.region.path).namespace_at(name.line)
            around = {here[:length] + qualifiers for length in range(len(here) + 1)}
            if near := [found for found in candidates if found.namespace in around]:
                nearest = max(len(found.namespace) for found in near)
                candidates = [found for found in near if len(found.namespace) == nearest]
        return self.choose(candidates)

    def _statement(self, tokens: Tokens, hit: int, taken: set[int]) -> list[int]:
        """Return the token indexes of the statement around `hit`. A macro call may lack a `;`."""
        span: list[int] = []
        depth = braces = 0
        may_end = False
        first = tokens[hit].text
        runs_on = first in CONTROL or first in self.vocabulary.search.classes
        index = start = self._start(tokens, hit, taken)
        for index in range(start, len(tokens)):
            token = tokens[index]
            text, condition = token.text, token.region.condition
            if condition is not True and (condition := simplify(condition, self.known)) is False:
                continue
            if (may_end and not self._continues(token)) or (text == "}" and not depth):
                break
            if condition is not True and not braces:
                decide(condition, self.known)
            span.append(index)
            depth += (text in CLOSERS) - (text in (")", "]", "}"))
            braces += (text == "{") - (text == "}")
            if depth < 0 or (text == ";" and not braces):
                break
            ends = text == "}" or (not runs_on and (may_end or index == hit or text == ")"))
            may_end = not depth and index >= hit and ends and text not in (".", "->")
        self.budget.spend(index - start - len(span))
        return span

    def _start(self, tokens: Tokens, hit: int, taken: set[int]) -> int:
        """Return the index of the outermost call that has `hit` as an argument, or else `hit`."""
        start, depth = hit, 0
        for index in range(hit - 1, 0, -1):
            text = tokens[index].text
            if text in (";", "{", "}") or index in taken:
                break
            self.budget.spend(1)
            depth += (text == ")") - (text == "(")
            if depth < 0:
                start, depth = index - 1, 0
        return start

    def _continues(self, token: Token, depth: int = 0) -> bool:
        """Whether the token, or the macro that it names, continues a chain of method calls."""
        if token.text in _CONTINUING:
            return not depth or token.text == "."
        changes = self.unit.macros.history.get(token.text, []) if depth < 3 else []
        bodies = [
            parse_macro(change.definition).body for change in changes[-4:] if change.definition
        ]
        return any(self._continues(body[0], depth + 1) for body in bodies if body)
