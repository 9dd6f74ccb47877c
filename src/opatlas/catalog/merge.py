"""Pooling catalogues by `(domain, name)`. The result holds the facts of every build.

A fact that several builds share is kept once, with the code link of the newest. Which builds
answer a question is decided later, in `builds.py`.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cache
from operator import attrgetter

from msgspec.msgpack import encode

from opatlas.catalog.fill_gaps import join_kernels, join_schemas, kernel_order, schema_order
from opatlas.catalog.match_result_names import attached
from opatlas.model import (
    CONVERTER,
    SOURCE_TREE,
    Builds,
    Catalog,
    Implementation,
    Inspection,
    Observation,
    Operator,
    Schema,
    release_key,
    replace,
    type_order,
    version_key,
)
from opatlas.model.builds import Reported, with_builds
from opatlas.plumbing.errors import Report

_Order = dict[Builds, tuple[int, int]]  # each list of builds sorts by its source, then by age
# These fields differ between releases although the fact is the same.
_PLACES: dict[type, dict[str, object]] = {
    Schema: {"location": None, "doc_base": ""},
    Implementation: {"location": None, "body": None},
}


def merge(catalogs: Sequence[Catalog], report: Report | None = None) -> Catalog:
    report = report or Report()
    catalogs = _apart_from_trees(attached(list(map(with_builds, catalogs)), report))
    inspected = _in_order(build for catalog in catalogs for build in catalog.inspected)
    parts: dict[tuple[str, str], list[Operator]] = {}
    for catalog in catalogs:
        for operator in catalog.operators:
            parts.setdefault(operator.key, []).append(operator)
    pool = _Pool(inspected, report)
    operators = tuple(pool.operator(parts[key]) for key in sorted(parts))
    return Catalog(operators, inspected, _join_tiers(catalog.tiers for catalog in catalogs))


def _apart_from_trees(catalogs: list[Catalog]) -> list[Catalog]:
    """Limit each installed build to its own operators, where a source tree adds to its domain."""
    trees = (c for c in catalogs if any(build.build == SOURCE_TREE for build in c.inspected))
    in_trees = {operator.key for tree in trees for operator in tree.operators}

    def limited(catalog: Catalog) -> Catalog:
        extended = {domain for domain, _ in in_trees.difference(o.key for o in catalog.operators)}
        inspected = list(catalog.inspected)
        for position, build in enumerate(inspected):
            is_whole = build.devices and not build.only and build.framework != CONVERTER
            if is_whole and not extended.isdisjoint(build.domains):
                overloads = (name for operator in catalog.operators for name in operator.overloads)
                inspected[position] = replace(build, only=tuple(sorted(overloads)))
        return replace(catalog, inspected=tuple(inspected))

    return list(map(limited, catalogs)) if in_trees else catalogs


def _source(build: Inspection) -> tuple[str, ...]:
    """A key that all releases of one source share. A build with no release is its own source."""
    name = "" if build.version or build.measured else build.id
    return build.framework, build.library, build.evidence, name


def _in_order(inspected: Iterable[Inspection]) -> tuple[Inspection, ...]:
    """Each source's builds, newest first. Measurements come last, in a fixed order."""
    sources: dict[tuple[str, ...], dict[bytes, Inspection]] = {}
    for build in inspected:
        sources.setdefault(_source(build), {})[encode(build)] = build
    measured = sorted(source for source in sources if source[2] == "measured")
    ordered: list[Inspection] = []
    for source in (*(source for source in sources if source[2] != "measured"), *measured):
        builds = [build for _, build in sorted(sources[source].items())]
        ordered += sorted(builds, key=lambda build: release_key(build.version), reverse=True)
    return tuple(ordered)


class _Pool:
    def __init__(self, inspected: Sequence[Inspection], report: Report) -> None:
        self._report = report
        self._sources = {build.id: _source(build) for build in inspected}
        self._positions = {build.id: position for position, build in enumerate(inspected)}
        self._newest_first = cache(lambda ids: tuple(sorted(sorted(ids), key=self._position)))

    def operator(self, parts: list[Operator]) -> Operator:
        first = parts[0]
        if len(parts) == 1:
            if len({fact.builds for fact in first.schemas + first.implementations}) > 1:
                return first  # it was merged before, so keep its order of sources
            schemas = tuple(sorted(first.schemas, key=schema_order))
            kernels = tuple(sorted(first.implementations, key=kernel_order))
            return replace(first, schemas=schemas, implementations=kernels)
        order = self._order(part.schemas + part.implementations for part in parts)
        parts = sorted(parts, key=lambda part: order.get(_first_builds(part), (len(order), 0)))
        conflicts = [text for part in parts for text in part.conflicts]
        calls = [(n, call) for n, part in enumerate(parts) for call in part.observations]
        examples = [(n, example) for n, part in enumerate(parts) for example in part.examples]
        if calls and calls[0][0] != calls[-1][0]:
            observations = tuple(sorted(self._shared(calls), key=_observation_order))
        else:
            observations = tuple(call for _, call in calls)
        # A runtime's copy of a schema does not decide the tier.
        by_ownership = sorted(parts, key=lambda part: all(s.borrowed for s in part.schemas))
        return replace(
            first,
            tier=next((part.tier for part in by_ownership if part.tier), ""),
            schemas=self._schemas(parts, order, conflicts),
            implementations=self._kernels(parts, order),
            observations=observations,
            examples=self._shared(examples),
            aliases=tuple(dict.fromkeys(alias for part in parts for alias in part.aliases)),
            conflicts=tuple(dict.fromkeys(conflicts)),
        )

    def _order(self, lists: Iterable[Sequence[Schema | Implementation]]) -> _Order:
        """Sources rank by where they first appear, and one source's builds newest first."""
        ranks: dict[object, int] = {}
        order = {}
        for builds in dict.fromkeys(fact.builds for facts in lists for fact in facts):
            newest = builds[0] if builds else ""
            rank = ranks.setdefault(self._sources.get(newest), len(ranks))
            order[builds] = rank, self._position(newest)
        return order

    def _position(self, build_id: str) -> int:
        return self._positions.get(build_id, len(self._positions))

    def _schemas(
        self, parts: list[Operator], order: _Order, conflicts: list[str]
    ) -> tuple[Schema, ...]:
        """Join the schemas that have the same builds, and add disagreements to `conflicts`."""
        groups: dict[Builds, list[Schema]] = {}
        for schema in (schema for part in parts for schema in part.schemas):
            groups.setdefault(schema.builds, []).append(schema)
        found: list[tuple[int, Schema]] = []
        for number, group in enumerate(groups.values()):
            schemas, sentences = join_schemas(parts[0].qualified_name, group, self._report)
            found += ((number, schema) for schema in schemas)
            conflicts += sentences
        return self._shared(sorted(found, key=lambda f: (order[f[1].builds], schema_order(f[1]))))

    def _kernels(self, parts: list[Operator], order: _Order) -> tuple[Implementation, ...]:
        groups: dict[Builds, dict[int, list[Implementation]]] = {}
        for number, part in enumerate(parts):
            for kernel in part.implementations:
                groups.setdefault(kernel.builds, {}).setdefault(number, []).append(kernel)
        found = [(min(of), k) for of in groups.values() for k in join_kernels(list(of.values()))]
        return self._shared(sorted(found, key=lambda f: (order[f[1].builds], kernel_order(f[1]))))

    def _shared(self, facts: list[tuple[int, Reported]]) -> tuple[Reported, ...]:
        """Make equal facts of one source one fact. Each number says which catalogue gave it."""
        repeats: Counter[object] = Counter()  # one part may register two equal kernels
        shared: dict[object, tuple[Reported, set[str]]] = {}
        for part, fact in facts:
            content = encode(replace(fact, builds=(), **_PLACES.get(type(fact), {})))
            source = self._sources.get(fact.builds[0]) if fact.builds else None
            repeats[part, source, content] += 1
            key = source, content, repeats[part, source, content]
            shared.setdefault(key, (fact, set()))[1].update(fact.builds)
        return tuple(
            replace(fact, builds=self._newest_first(frozenset(ids)))
            for fact, ids in shared.values()
        )


def _first_builds(part: Operator) -> Builds:
    return next(map(attrgetter("builds"), part.schemas + part.implementations), ("",))


def _observation_order(call: Observation) -> tuple[object, ...]:
    types = list(map(type_order, call.types.values()))
    return call.device, call.overload, version_key(call.version), types, encode(call)


def _join_tiers(lists: Iterable[tuple[str, ...]]) -> tuple[str, ...]:
    """Join lists of tier labels, keeping each list's order."""
    joined: list[str] = []
    for labels in lists:
        for position, label in enumerate(labels):
            if label not in joined:
                later = (joined.index(known) for known in labels[position:] if known in joined)
                joined.insert(next(later, len(joined)), label)
    return tuple(joined)
