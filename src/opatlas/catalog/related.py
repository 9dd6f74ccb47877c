"""Operators that belong together, found through dictionaries and never by comparing all pairs."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from opatlas.catalog.entries import Entries, Entry
from opatlas.catalog.names import Key
from opatlas.catalog.similar_operators import SimilarOperators
from opatlas.model import Operator

_MOST_NAMESAKES = 8
_GRADIENT = re.compile(
    r"(.+)(?:Gradient|Grad|Backward|Backprop|_(?:gradient|grad|backward))(?![a-z])(.*)"
)
_IN_PLACE = re.compile(r"__i(\w+__)|(.*[^_])_|In[Pp]lace(.+)|(.+)(?:In[Pp]lace|_inplace)")
_ADVICE = re.compile(
    r"\b(?:use|(?:replaced|superseded) (?:by|with)|in favou?r of)\s+(?:the\s+)?(?::\w+:)?"
    r"[`'\"~]*(\w+(?:(?:\.|::?)\w+)*)",
    re.IGNORECASE,
)
_DEPRECATION_NOTE = re.compile(r"deprecated.{0,200}", re.IGNORECASE | re.DOTALL)


class Relations:
    """Finds related operators, such as gradients, by their names. Pass those in rank order."""

    def __init__(self, keys: Sequence[Key]) -> None:
        self._keys = keys
        self._positions = {key: position for position, key in enumerate(keys)}
        self._partners = partners(keys)
        self._similar = SimilarOperators([name for _, name in keys])

    def of(self, key: Key) -> dict[str, list[Key]]:
        """Group an operator's related operators by relation, such as "Gradient"."""
        position = self._positions[key]
        groups = self._partners.get(position, {})
        listed = [other for group in groups.values() for other in group]
        groups = {**groups, "Similar": self._similar.of(position, listed)}
        return {name: [self._keys[at] for at in of] for name, of in groups.items() if of}

    def beside(self, key: Key) -> dict[str, Key]:
        """The operators before and after one in the lists."""
        at = self._positions[key]
        sides = {"Previous": at - 1, "Next": at + 1}
        return {side: self._keys[to] for side, to in sides.items() if 0 <= to < len(self._keys)}


def successor(operator: Operator, entries: Entries) -> Entry | None:
    """The operator that a deprecated one tells its callers to use."""
    for schema in operator.current:
        notes = (
            [schema.deprecation, *_DEPRECATION_NOTE.findall(schema.doc)]
            if schema.deprecated
            else []
        )
        for name in _ADVICE.findall("\n".join(notes)):
            # In "use a smaller tensor", the word only counts if it is spelled like the operator.
            found = [
                entry
                for entry in entries.candidates(name)
                if entry.operator.name == name or not name.isidentifier()
            ]
            found = [entry for entry in found if entry.operator.domain == operator.domain] or found
            if len(found) == 1 and found[0].operator.key != operator.key:
                return found[0]
    return None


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
