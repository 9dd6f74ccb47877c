"""Operators that belong together, found through dictionaries and never by comparing all pairs."""

import copy
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Self

from opatlas.catalog.entries import Entry
from opatlas.catalog.similar_operators import Neighbours

Key = tuple[str, str]

_MOST_NAMESAKES = 8
_MOST_KEPT = 2000
_GRADIENT = re.compile(
    r"(.+)(?:Gradient|Grad|Backward|Backprop|_(?:gradient|grad|backward))(?![a-z])(.*)"
)
_IN_PLACE = re.compile(r"__i(\w+__)|(.*[^_])_|In[Pp]lace(.+)|(.+)(?:In[Pp]lace|_inplace)")


class Relations:
    def __init__(self, entries: Sequence[Entry]) -> None:
        self._entries = entries
        keys = [entry.operator.key for entry in entries]
        self._positions = {key: position for position, key in enumerate(keys)}
        self._partners = partners(keys)
        self._neighbours = Neighbours(entries)
        self._known: dict[Key, dict[str, list[int]]] = {}  # each page and its cache key need them

    def revised(self, entries: Sequence[Entry], changed: Iterable[Key]) -> Self:
        """Copy the index for edited entries, which must have the same names and order."""
        new = copy.copy(self)
        positions = [self._positions[key] for key in changed]
        new._entries, new._neighbours = entries, self._neighbours.revised(entries, positions)
        new._known = {}
        return new

    def of(self, key: Key) -> dict[str, list[Entry]]:
        """Group an operator's related operators by relation, such as "Gradient"."""
        if key not in self._known:
            if len(self._known) >= _MOST_KEPT:
                self._known.clear()
            position = self._positions[key]
            groups = self._partners.get(position, {})
            listed = [other for group in groups.values() for other in group]
            self._known[key] = {**groups, "Similar": self._neighbours.of(position, listed)}
        groups = self._known[key]
        return {name: [self._entries[at] for at in of] for name, of in groups.items() if of}


def partners(keys: Sequence[Key]) -> dict[int, dict[str, list[int]]]:
    """Pair operators by name, as `Relu` and `ReluGrad`. Each is given by its index in `keys`."""
    positions = {key: position for position, key in enumerate(keys)}
    namesakes: dict[str, list[int]] = defaultdict(list)
    found: dict[int, dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
    for position, (domain, name) in enumerate(keys):
        namesakes[name].append(position)
        for original, relation, converse in _originals(name):
            if (other := positions.get((domain, original))) is not None:
                found[other][relation].append(position)
                found[position][converse].append(other)
                break
    for group in namesakes.values():
        for position in group if 1 < len(group) <= _MOST_NAMESAKES else ():
            found[position]["Same name"] = [other for other in group if other != position]
    return dict(found)


def _originals(name: str) -> Iterator[tuple[str, str, str]]:
    if match := _GRADIENT.fullmatch(name):
        yield match[1] + match[2], "Gradient", "Gradient of"  # MaxPoolGradV2 of MaxPoolV2
        yield match[1], "Gradient", "Gradient of"
    if match := _IN_PLACE.fullmatch(name):
        original = f"__{match[1]}" if match[1] else match[2] or match[3] or match[4]
        yield original, "In place", "In-place form of"
