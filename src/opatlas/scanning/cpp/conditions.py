"""Build conditions, as formulas over what only the build knows."""

from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import NamedTuple, TypeVar

import msgspec

from opatlas.scanning.cpp.limits import CONDITION_TERMS, Exhausted

T = TypeVar("T")


class Atom(NamedTuple):
    text: str
    holds: bool = True


class Junction(NamedTuple):
    operator: str  # "&&" or "||"
    terms: tuple["Condition", ...]


Condition = bool | Atom | Junction
Known = frozenset[Condition]
"""Conditions that are taken to hold."""


class Fork(Exception):
    """Raised by code whose result depends on a condition that is not known; see `explore`."""

    def __init__(self, condition: Condition) -> None:
        self.condition = condition


def join(operator: str, terms: Iterable[Condition]) -> Condition:
    neutral = operator == "&&"
    kept: dict[Condition, None] = {}
    for term in terms:
        if isinstance(term, bool):
            if term != neutral:
                return term
        elif isinstance(term, Junction) and term.operator == operator:
            kept.update(dict.fromkeys(term.terms))
        else:
            kept[term] = None
    if len(kept) > CONDITION_TERMS:
        raise Exhausted(f"an #if condition passes the limit of {CONDITION_TERMS} terms")
    return Junction(operator, tuple(kept)) if len(kept) > 1 else next(iter(kept), neutral)


def both(first: Condition, second: Condition) -> Condition:
    if first is True or second is True:
        return second if first is True else first
    return join("&&", (first, second))


@lru_cache(maxsize=4096)
def negate(condition: Condition) -> Condition:
    if isinstance(condition, Junction):
        return join("||" if condition.operator == "&&" else "&&", map(negate, condition.terms))
    if isinstance(condition, Atom):
        return Atom(condition.text, not condition.holds)
    return not condition


def facts(condition: Condition) -> Known:
    """What is known where a condition holds."""
    if isinstance(condition, Junction) and condition.operator == "&&":
        return frozenset(condition.terms)
    return frozenset(() if condition is True else (condition,))


def simplify(condition: Condition, known: Known) -> Condition:
    if isinstance(condition, bool) or not known:
        return condition
    if condition in known:
        return True
    if negate(condition) in known:
        return False
    if isinstance(condition, Atom):
        return condition
    rest = join(condition.operator, (simplify(term, known) for term in condition.terms))
    return rest if rest == condition else simplify(rest, known)


def decide(condition: Condition, known: Known) -> bool:
    if isinstance(rest := simplify(condition, known), bool):
        return rest
    raise Fork(rest)


def explore(
    attempt: Callable[[Known], Iterable[tuple[T, Condition]]], known: Known
) -> list[tuple[T, Condition]]:
    """The results of `attempt` in every build, each with the condition under which it comes."""
    try:
        return list(attempt(known))
    except Fork as fork:
        sides = fork.condition, negate(fork.condition)
    results: dict[bytes, tuple[T, list[Condition]]] = {}
    for position, side in enumerate(sides):
        for result, condition in explore(attempt, known | facts(side)):
            key = msgspec.msgpack.encode(result)
            when = results.setdefault(key, (result, [False, False]))[1]
            when[position] = join("||", (when[position], condition))
    return [
        (result, when[0] if when[0] == when[1] else join("||", map(both, sides, when)))
        for result, when in results.values()
    ]


def describe(condition: Condition) -> str:
    """As it would stand after `#if`; empty if it always holds."""
    if isinstance(condition, Junction):
        return f" {condition.operator} ".join(
            f"({describe(term)})" if isinstance(term, Junction) else describe(term)
            for term in condition.terms
        )
    if isinstance(condition, bool):
        return "" if condition else "0"
    if condition.holds:
        return condition.text
    plain = condition.text.removeprefix("defined(").removesuffix(")").isidentifier()
    return f"!{condition.text}" if plain else f"!({condition.text})"
