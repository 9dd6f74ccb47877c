"""The function bodies that a catalogue stores, for calls with the default attributes."""

from collections.abc import Callable, Iterator, Mapping, Sequence

from opatlas.catalog.support.verdict import Verdict
from opatlas.model import UNKNOWN_TYPE, Call, Expansion, Version, version_key

Judged = tuple[str, Verdict]
"""The name of an operator that a body calls, and the verdict for that call."""


class StoredBody:
    """Most calls of a body use few of its type parameters, so their verdicts are often reused."""

    def __init__(self, expansion: Expansion, judge: Callable[[Call], Verdict]) -> None:
        self._types, self._judge = expansion.types, judge
        self._calls: list[tuple[Call, list[str], dict[object, Judged]]] = [
            (call, [*{*call.inputs, *call.outputs}], {}) for call in expansion.calls
        ]

    def is_for(self, types: Mapping[str, str]) -> bool:
        return all(types.get(name, of[0]) in of for name, of in self._types.items() if of)

    def judged(self, types: Mapping[str, str]) -> Iterator[Judged]:
        bound = (dict.fromkeys(self._types, UNKNOWN_TYPE) | dict(types)).get
        for call, names, known in self._calls:
            if not (found := known.get(key := tuple(map(bound, names)))):
                sides = (tuple(map(bound, side, side)) for side in (call.inputs, call.outputs))
                found = known[key] = call.name, self._judge(Call(call.name, call.domain, *sides))
            yield found


def in_force(expansions: Sequence[Expansion], version: Version | None) -> list[Expansion]:
    if not expansions:
        return []
    begun = [body for body in expansions if version_key(body.since) <= version_key(version)]
    latest = max((body.since or 0 for body in begun), default=0)
    return [
        body
        for body in begun
        if (body.since or 0) == latest
        and (body.until is None or version_key(version) <= (body.until,))
    ]
