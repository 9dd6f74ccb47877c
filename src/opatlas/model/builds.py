"""Tying each fact to the builds that reported it."""

import hashlib
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from typing import TypeVar

from msgspec.msgpack import encode
from msgspec.structs import replace

from opatlas.model.facts import (
    Builds,
    Catalog,
    Example,
    Implementation,
    Inspection,
    Observation,
    Operator,
    Release,
    Schema,
    release_key,
)

Reported = TypeVar("Reported", Schema, Implementation, Observation, Example)
FACT_FIELDS = ("schemas", "implementations", "observations", "examples")  # these have `builds`


def with_builds(catalog: Catalog) -> Catalog:
    """Give new inspections an id, and point the facts that name no build to them."""
    if all(build.id for build in catalog.inspected):
        return catalog
    new = [replace(build, id=_id(build)) for build in catalog.inspected if not build.id]
    named = iter(new)
    inspected = tuple(build if build.id else next(named) for build in catalog.inspected)
    owners = cache(lambda domain: _Owners([build for build in new if build.covers(domain)]))
    operators = tuple(owners(op.domain).attribute(op) for op in catalog.operators)
    return Catalog(operators, inspected, catalog.tiers)


def bare_domains(catalog: Catalog) -> tuple[str, ...]:
    """Those with facts that name no build, as from a manifest without `inspected`."""
    lists = ((op.domain, getattr(op, field)) for op in catalog.operators for field in FACT_FIELDS)
    return tuple(sorted({domain for domain, facts in lists if not all(f.builds for f in facts)}))


def with_declared_build(catalog: Catalog, name: str) -> Catalog:
    """Give a build to the facts that name none."""
    build = Inspection(name, domains=bare_domains(catalog), evidence="declared")
    inspected = (*catalog.inspected, build) if build.domains else catalog.inspected
    return with_builds(replace(catalog, inspected=inspected))


def as_release(
    catalog: Catalog, library: str, version: Release, only: Sequence[Inspection] | None = None
) -> Catalog:
    """Make all of a catalogue, or `only` some of its builds, a release of a library."""
    if only is None:
        catalog = with_declared_build(catalog, library)
    inspected, ids = [], {}
    for build in catalog.inspected:
        is_own = only is None or build in only
        new = replace(build, library=library, version=version) if is_own else build
        ids[build.id] = _id(new) if is_own else build.id
        inspected.append(replace(new, id=ids[build.id]))
    operators = (_with_ids(operator, ids, with_bare=True) for operator in catalog.operators)
    return Catalog(tuple(operators), tuple(inspected), catalog.tiers)


def part_of(catalog: Catalog, builds: Sequence[Inspection], with_bare: bool) -> Catalog:
    """What some of a catalogue's builds report, with or without the facts that name no build."""
    ids = {build.id: build.id for build in builds}
    operators = (_with_ids(operator, ids, with_bare) for operator in catalog.operators)
    reported = (op for op in operators if any(getattr(op, field) for field in FACT_FIELDS))
    return Catalog(tuple(reported), tuple(builds), catalog.tiers)


def _with_ids(operator: Operator, ids: dict[str, str], with_bare: bool) -> Operator:
    """Rename the builds of each fact. A fact is dropped if `ids` has none of its builds."""
    renamed = cache(lambda builds: tuple(ids[name] for name in builds if name in ids))
    facts = {
        field: tuple(
            replace(fact, builds=renamed(fact.builds))
            for fact in getattr(operator, field)
            if renamed(fact.builds) or (with_bare and not fact.builds)
        )
        for field in FACT_FIELDS
    }
    return replace(operator, **facts)


def without_builds(operator: Operator) -> Operator:
    """Clear each fact's builds, so that what two builds report can be compared."""
    facts = {
        field: tuple(replace(fact, builds=()) for fact in getattr(operator, field))
        for field in FACT_FIELDS
    }
    return replace(operator, **facts)


def _id(build: Inspection) -> str:
    """A hash that ignores the commit and the paths, so that snapshots stay repeatable."""
    software = (build.framework, build.library), build.version, build.build, build.evidence
    place = build.devices, build.measured, build.setup
    return hashlib.sha256(encode((software, place))).hexdigest()[:10]


class _Owners:
    """Finds the builds of one domain's facts. Most sources have one build, which gets them all.

    A manifest, or a snapshot in an older format, may list several without saying which is whose.
    """

    def __init__(self, builds: Sequence[Inspection]) -> None:
        self._all = builds
        self._listing = _preferred(builds, lambda build: build.evidence != "measured")
        self._newest = _newest(self._listing)
        self._of_kernel, self._of_call = cache(self._kernel_owners), cache(self._call_owners)

    def attribute(self, operator: Operator) -> Operator:
        kernels, calls = operator.implementations, operator.observations
        return replace(
            operator,
            schemas=_tied(operator.schemas, self._schema_owners),
            implementations=_tied(kernels, lambda k: self._of_kernel(k.device, k.evidence)),
            observations=_tied(calls, lambda call: self._of_call(call.device)),
            examples=_tied(operator.examples, lambda example: self._newest),
        )

    def _schema_owners(self, schema: Schema) -> Builds:
        if len(self._listing) < 2:
            return self._newest
        if schema.borrowed:
            return _newest(_preferred(self._listing, lambda build: bool(build.devices)))
        url = (schema.location and schema.location.url) or ""
        linked = _preferred(self._listing, lambda build: url.startswith(f"{build.repository}/"))
        return _newest(linked)

    def _kernel_owners(self, device: str, evidence: str) -> Builds:
        alike = _preferred(self._listing, lambda build: build.evidence == evidence)
        return _newest(_preferred(alike, lambda build: device in build.devices))

    def _call_owners(self, device: str) -> Builds:
        return _newest(_preferred(self._all, lambda build: device in build.measured))


def _tied(facts: Iterable[Reported], owners: Callable[[Reported], Builds]) -> tuple[Reported, ...]:
    return tuple([fact if fact.builds else replace(fact, builds=owners(fact)) for fact in facts])


def _preferred(
    builds: Sequence[Inspection], is_fitting: Callable[[Inspection], bool]
) -> Sequence[Inspection]:
    return list(filter(is_fitting, builds)) or builds


def _newest(builds: Sequence[Inspection]) -> Builds:
    """The ids of each lineage's newest release."""
    by_age = sorted(builds, key=lambda build: release_key(build.version))
    newest = {build.lineage: build.version for build in by_age}
    return tuple(dict.fromkeys(b.id for b in builds if b.version == newest[b.lineage]))
