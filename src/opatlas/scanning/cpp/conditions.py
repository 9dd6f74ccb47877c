"""Build conditions: what the `#if` lines around some code require of the build."""

from collections.abc import Callable, Collection, Iterable
from functools import lru_cache

from msgspec import Struct

from opatlas.scanning.cpp.limits import CONDITION_TERMS, Exhausted


class Atom(Struct, frozen=True, array_like=True, tag=0, gc=False):
    """A test that only the build can decide, such as `defined(USE_ROCM)`, or its negation."""

    text: str
    holds: bool = True


class Junction(Struct, frozen=True, array_like=True, tag=1, gc=False, cache_hash=True):
    operator: str  # "&&" or "||"
    terms: tuple["Condition", ...]


Condition = bool | Atom | Junction
Known = frozenset[Condition]
"""The conditions that are assumed to be true while one kind of build is read."""


class Fork(Exception):
    """The result depends on an undecided condition. `explore` then retries with both values."""

    def __init__(self, condition: Condition) -> None:
        self.condition = condition


def join(operator: str, terms: Iterable[Condition], limited: bool = True) -> Condition:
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
    if limited and len(kept) > CONDITION_TERMS:
        raise Exhausted(f"an #if condition passes the limit of {CONDITION_TERMS} terms")
    return Junction(operator, tuple(kept)) if len(kept) > 1 else next(iter(kept), neutral)


def all_of(*conditions: Condition) -> Condition:
    """Join conditions with `&&`. The result is false if two of its terms contradict each other."""
    terms = facts(joined := join("&&", conditions, limited=False))
    return terms.isdisjoint(map(negate, terms)) and joined


def any_of(conditions: Collection[Condition]) -> Condition:
    """Join conditions with `||`. The result is true if one is the negation of another."""
    has_opposites = not set(conditions).isdisjoint(map(negate, conditions))
    return has_opposites or join("||", conditions, limited=False)


def assuming(condition: Condition, value_of: Callable[[str], bool | None]) -> Condition:
    """Replace each test for which `value_of` returns true or false by that value."""
    if isinstance(condition, Junction):
        terms = (assuming(term, value_of) for term in condition.terms)
        return join(condition.operator, terms, limited=False)
    if isinstance(condition, Atom) and (value := value_of(condition.text)) is not None:
        return value == condition.holds
    return condition


def both(first: Condition, second: Condition) -> Condition:
    if first is True or second is True:
        return second if first is True else first
    return join("&&", (first, second))


@lru_cache(maxsize=4096)
def negate(condition: Condition) -> Condition:
    if isinstance(condition, Junction):
        opposite = "||" if condition.operator == "&&" else "&&"
        return Junction(opposite, tuple(map(negate, condition.terms)))
    if isinstance(condition, Atom):
        return Atom(condition.text, not condition.holds)
    return not condition


def facts(condition: Condition) -> Known:
    """Split a condition into the terms that must all be true."""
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


def describe(condition: Condition) -> str:
    """Write a condition as the expression of an `#if`; empty if it is always true."""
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
