"""Changing a few operators of a ranked catalogue, without going through all the others."""

from bisect import bisect_left
from collections.abc import Callable, Iterable
from operator import attrgetter
from typing import Any, TypeVar

from opatlas.model import Catalog, Operator, replace

T = TypeVar("T")


def changed_operators(old: Catalog, new: Catalog) -> list[Operator] | None:
    """The operators of `new` that differ. None if any name, tier, device or page differs too."""
    if old is new:
        return []
    is_alike = replace(old, operators=()) == replace(new, operators=())
    if not is_alike or len(old.operators) != len(new.operators):
        return None
    both = zip(old.operators, new.operators, strict=True)
    pairs = [(a, b) for a, b in both if a is not b and a != b]
    return [b for _, b in pairs] if all(_shape(a) == _shape(b) for a, b in pairs) else None


def _shape(operator: Operator) -> object:
    schemas = [
        (s.key, s.deprecated, s.borrowed, s.location and s.location.path, s.expansions)
        for s in operator.schemas
    ]
    devices = (
        {kernel.device for kernel in operator.implementations},
        {seen.device for seen in operator.observations},
    )
    return operator.key, operator.tier, operator.aliases, operator.overloads, schemas, devices


def with_operators(catalog: Catalog, operators: Iterable[Operator]) -> Catalog:
    """Replace operators in a catalogue that is sorted by key, as a merged one is."""
    return replace(catalog, operators=swapped(catalog.operators, operators, attrgetter("key")))


def swapped(items: tuple[T, ...], new: Iterable[T], order: Callable[[T], Any]) -> tuple[T, ...]:
    """In sorted `items`, replace each one that has the same sort key as a new one."""
    changed = list(items)
    for item in new:
        changed[bisect_left(items, order(item), key=order)] = item
    return tuple(changed)
