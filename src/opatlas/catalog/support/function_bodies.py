"""The function bodies that a catalogue stores, for calls with the default attributes."""

from collections.abc import Mapping, Sequence

from opatlas.catalog.support.use import Use
from opatlas.model import UNKNOWN_TYPE, Call, Expansion, Version, version_key


def stored_body(
    expansions: Sequence[Expansion], types: Mapping[str, str], version: Version | None
) -> list[Use]:
    for expansion in expansions:
        if all(types.get(name, of[0]) in of for name, of in expansion.types.items() if of):
            bound = dict.fromkeys(expansion.types, UNKNOWN_TYPE) | dict(types)
            return [Use(_substituted(call, bound), version) for call in expansion.calls]
    return []


def _substituted(call: Call, types: Mapping[str, str]) -> Call:
    inputs, outputs = (tuple(map(types.get, side, side)) for side in (call.inputs, call.outputs))
    return Call(call.name, call.domain, inputs, outputs)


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
