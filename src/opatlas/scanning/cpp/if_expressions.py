"""Evaluates an `#if` to true, to false, or to a condition that only the build can decide.

A name that the tree does not define is not taken to be 0, because the build may define it.
"""

from functools import lru_cache

from opatlas.scanning.cpp.arithmetic import calculate, integer, not_constant
from opatlas.scanning.cpp.conditions import Atom, Condition, Fork, Known, join, negate
from opatlas.scanning.cpp.limits import TEST_STEPS, Budget, Exhausted, Unresolved, check_depth
from opatlas.scanning.cpp.macros import Expander, Macro, Macros, parse_macro
from opatlas.scanning.cpp.source_file import Directive
from opatlas.scanning.cpp.tokens import (
    Token,
    Tokens,
    as_written,
    nest,
    split,
    texts,
    tokenize,
    unnest,
)

_ZERO = Macro(None, False, [Token("0")])


def holds(test: Directive, macros: Macros, known: Known) -> Condition:
    guard = _Guard(macros, known, Budget(TEST_STEPS))
    if test.keyword.endswith("ndef"):
        return negate(guard.defined(test.name))
    if test.keyword.endswith("def"):
        return guard.defined(test.name)
    try:
        return guard.formula(_nested(test.rest))
    except (Unresolved, Exhausted):
        return Atom(" ".join(texts(test.tokens)))


@lru_cache(maxsize=4096)
def _nested(expression: str) -> Tokens:
    return nest(tokenize(expression))


class _Guard:
    def __init__(self, macros: Macros, known: Known, budget: Budget) -> None:
        self._macros, self._known, self._budget = macros, known, budget

    def defined(self, name: str) -> Condition:
        if name in self._macros.history:
            changes = list(self._macros.candidates(name, self._macros.clock, self._known))
            states = {change.definition is not None for change in changes}
            if len(states) == 1 and changes[-1].condition is True:
                return states.pop()
        return Atom(f"defined({name})")

    def formula(self, nodes: Tokens, depth: int = 0) -> Condition:
        check_depth(depth)
        words = texts(nodes)
        for sign in ("||", "&&"):
            if sign in words and "?" not in words:
                return join(sign, [self.formula(part, depth + 1) for part in split(nodes, sign)])
        match words:
            case ["("]:
                return self.formula(nodes[0].inner, depth + 1)
            case ["!", _] | ["!", "defined", _] | ["!", _, "("]:
                return negate(self.formula(nodes[1:], depth + 1))
            case ["defined", name]:
                return self.defined("".join(texts(nodes[1].inner)) or name)
        flat = unnest(nodes)
        try:
            return bool(self._number(nest(Expander(self._certain, self._budget).expand(flat))))
        except (Unresolved, Exhausted, Fork):
            return Atom(as_written(flat).strip())

    def _certain(self, name: Token) -> Macro | None:
        """Return a macro's definition if it is the same in every build."""
        if name.text not in self._macros.history:
            return None
        last = next(self._macros.candidates(name.text, self._macros.clock, self._known), None)
        if not last or last.condition is not True:
            return None
        return parse_macro(last.definition) if last.definition else _ZERO

    def _number(self, nodes: Tokens, depth: int = 0) -> object:
        check_depth(depth)

        def operand(part: Tokens) -> object:
            match texts(part):
                case ["("]:
                    return self._number(part[0].inner, depth + 1)
                case [word] if (number := integer(word)) is not None:
                    return number
            raise not_constant(part)

        return calculate(nodes, lambda part: self._number(part, depth + 1), operand, self._budget)
