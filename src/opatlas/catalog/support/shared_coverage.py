"""Sharing verdicts among releases. Most of an operator's versions behave alike in many of them."""

from typing import Any

from msgspec.msgpack import encode

from opatlas.catalog.support.coverage import Coverage, cover
from opatlas.catalog.support.target import Target
from opatlas.model import Implementation, Observation, Schema, replace

# These fields can change the words of a reason, but never a status, its evidence or a caveat.
_INCIDENTAL: dict[type, dict[str, Any]] = {
    Schema: {"attributes": (), "facts": {}, "pure": None},
    Implementation: {"versions": None, "symbol": "", "location": None, "body": None},
    Observation: {"version": None, "message": "", "sample": "", "calls": ()},
}


class SharedCoverage:
    """A cache of coverages across releases. Their reasons may name another release: show none."""

    def __init__(self) -> None:
        self._coverages: dict[int, Coverage] = {}
        self._numbers: dict[object, int] = {}
        self._facts: dict[int, tuple[int, object]] = {}  # by `id`; it keeps each fact alive
        self._targets: dict[object, int] = {}

    def cover(self, target: Target) -> Coverage:
        if (key := self._key(target)) not in self._coverages:
            self._coverages[key] = cover(target)
        return self._coverages[key]

    def offer(self, coverage: Coverage) -> None:
        self._coverages.setdefault(self._key(coverage.target), coverage)

    def _key(self, target: Target) -> int:
        """Targets with one key have the same facts, also for the operators that they call."""
        support, operator, device = target.support, target.operator, target.device
        place = support, operator.key, device, target.version, target.overload, target.engine
        if place in self._targets:
            return self._targets[place]
        self._targets[place] = self._number(place)  # a function may call itself
        if target.refusal:
            parts: object = target.refusal.gist, target.schema and self.fact(target.schema)
        else:
            kernels = *target.kernels.kernels, *target.generic.kernels, *target.candidates.raising
            called = {(c.domain, c.name) for body in target.expansions for c in body.calls}
            build = target.runtime.build if target.runtime else None
            parts = (
                target.schema and self.fact(target.schema),
                tuple(map(self.fact, (*kernels, *target.candidates.deviceless))),
                frozenset(map(self.fact, target.calls)),
                tuple([body.since for body in target.expansions]),
                tuple([self._callee(target, key) for key in sorted(called)]),
                (target.is_seen_in_full, target.evidence, bool(target.lag), target.has_any_kernel),
                build and support.inspected.unread(operator, device, build),
                tuple(support.inspected.setups(operator.domain, device)),
            )
        self._targets[place] = self._number((operator.key, device, *place[4:], parts))
        return self._targets[place]

    def _callee(self, caller: Target, key: tuple[str, str]) -> object:
        support, device = caller.support, caller.device
        if not (operator := support.operators.get(key)):
            return None
        version = support.turning_points.settled(operator, device, caller.version)
        known = self._targets.get((support, key, device, version, "", ""))
        return known or self._key(Target(support, operator, device, version))

    def fact(self, fact: Schema | Implementation | Observation) -> int:
        """Facts with one number give the same verdicts."""
        if id(fact) not in self._facts:
            plain = fact.without_docs() if isinstance(fact, Schema) else fact
            content = encode(replace(plain, builds=(), **_INCIDENTAL[type(fact)]))
            self._facts[id(fact)] = self._number(content), fact
        return self._facts[id(fact)][0]

    def _number(self, value: object) -> int:
        return self._numbers.setdefault(value, len(self._numbers))
