"""Follows the body of a function that assembles a constant.

A statement that is not understood makes every variable in it unknown. If it could return, or
touches a `RecordedObject`, the whole call is unresolved.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Protocol

from opatlas.scanning.cpp.arithmetic import not_constant, truth
from opatlas.scanning.cpp.declarations import Declaration
from opatlas.scanning.cpp.limits import NESTING, Budget, Exhausted, Unresolved, check_depth
from opatlas.scanning.cpp.tokens import Token, Tokens, arguments, flatten, nest_templates, texts
from opatlas.scanning.cpp.value_scopes import RecordedObject, ValueScope, parameter_name

CONTROL = frozenset(("if", "else", "for", "while", "switch"))


class NameResolver(Protocol):
    budget: Budget

    def expand(self, tokens: Tokens) -> Tokens:
        """Flat tokens as nested ones, with their macros expanded."""

    def choose(self, candidates: Sequence[Declaration]) -> Declaration | None: ...

    def declaration(self, name: Token, qualifiers: tuple[str, ...]) -> Declaration | None: ...


class StatementRunner(ABC):
    def __init__(self, code: NameResolver, rewriters: Mapping[str, Callable[..., str]]) -> None:
        """`rewriters` stand for a library's functions that change their first argument."""
        self.code = code
        self.rewriters = rewriters
        self._depth = 0

    @contextmanager
    def deeper(self, steps: int) -> Iterator[None]:
        self.code.budget.spend(steps + 1)
        if self._depth >= NESTING // 2:  # a level here takes several of Python's own
            raise Exhausted(f"a value is nested deeper than the limit of {NESTING // 2} levels")
        self._depth += 1
        try:
            yield
        finally:
            self._depth -= 1

    @abstractmethod
    def evaluate(self, nodes: Tokens, scope: ValueScope) -> object: ...

    def run(self, body: Tokens, scope: ValueScope) -> object:
        """What the body returns; `None` if it reaches its end."""
        with self.deeper(len(body)):
            nodes = self.code.expand(body)
            words, start = [*texts(nodes), ";"], 0
            while start < len(nodes):
                end = _end(words, start)
                if (result := self._statement(nodes[start:end], scope)) is not None:
                    return result
                start = end
        return None

    def _statement(self, nodes: Tokens, scope: ValueScope) -> object:
        try:
            with self.deeper(len(nodes)):
                return self._follow(nodes, scope)
        except Unresolved as error:
            for word in texts(flatten(nodes)):
                owner = scope.owner(word)
                if word == "return" or (
                    owner and isinstance(owner.variables[word], RecordedObject)
                ):
                    raise
                if owner:
                    owner.variables[word] = error
            return None

    def _follow(self, nodes: Tokens, scope: ValueScope) -> object:
        words = texts(nodes)
        if words in ([], [";"]):
            return None
        if words[0] == "{":
            return self.run(nodes[0].inner, ValueScope(scope))
        if words[0] == "if" and "(" in words[1:3]:
            test = words.index("(")
            end = _end([*words, ";"], test + 1)
            holds = truth(self.evaluate(nodes[test].inner, scope), nodes[test].inner)
            return self._statement(nodes[test + 1 : end] if holds else nodes[end + 1 :], scope)
        if words[0] in CONTROL or words[-1] != ";":
            raise not_constant(nodes)
        if words[0] == "return":
            return self.evaluate(nodes[1:-1], scope) if len(nodes) > 2 else ()
        self._assign(nest_templates(nodes[:-1]), scope)
        return None

    def _assign(self, nodes: Tokens, scope: ValueScope) -> None:
        words = texts(nodes)
        if words[1:2] in (["="], ["+="]) and (owner := scope.owner(words[0])):
            whole = [nodes[0], Token("+"), Token("(", inner=nodes[2:])]
            owner.variables[words[0]] = self._effect(nodes[2:] if words[1] == "=" else whole, scope)
        elif "=" in words[2:]:
            declared = words[: words.index("=")]
            if {".", "->"} & set(declared) or ("&" in declared and "const" not in declared):
                raise not_constant(nodes)
            if len(declared) == 2 and declared[1] == "[":
                raise not_constant(nodes)
            name, value = parameter_name(nodes)
            scope.variables[name] = ""  # so that a failure marks it unknown
            scope.variables[name] = self._effect(value, scope)
        elif words[-3:-2] in (["string"], ["auto"]) and words[-1] in ("(", "{"):
            scope.variables[words[-2]] = ""
            scope.variables[words[-2]] = self._effect([Token("string"), nodes[-1]], scope)
        elif words[-2:-1] == ["string"] and words[-1].isidentifier():
            scope.variables[words[-1]] = ""
        else:
            self._effect(nodes, scope)

    def _effect(self, nodes: Tokens, scope: ValueScope) -> object:
        words = texts(nodes)
        rewrite = self.rewriters.get(words[-2]) if words[1:] and words[-1] == "(" else None
        if not rewrite:
            return self.evaluate(nodes, scope)
        given = arguments(nodes[-1])
        values = [self.evaluate(argument, scope) for argument in given]
        owner = scope.owner(given[0][0].text) if given and len(given[0]) == 1 else None
        if not owner or not all(isinstance(value, str) for value in values):
            raise not_constant(nodes)
        owner.variables[given[0][0].text] = rewrite(self.code.budget, *values)
        return not_constant(nodes)


def _end(words: list[str], start: int, depth: int = 0) -> int:
    """Where the statement that begins at `start` ends. `words` ends in an added `;`."""
    check_depth(depth)
    if start >= len(words) or words[start] == "{":
        return start + 1
    if words[start] in CONTROL and "(" in words[start : start + 3]:
        end = _end(words, words.index("(", start) + 1, depth + 1)
        return _end(words, end + 1, depth + 1) if words[end : end + 1] == ["else"] else end
    return words.index(";", start) + 1
