"""Which devices were seen in full for an operator, and by which runtime."""

from collections.abc import Iterable
from functools import cache, cached_property
from itertools import chain
from operator import attrgetter
from typing import Any

from opatlas.catalog.support.runtime import PLAIN_RULES, Runtime, RuntimeRules
from opatlas.model import (
    ANY_DEVICE,
    CONVERTER,
    ELEMENT_TYPES,
    EVIDENCE,
    Catalog,
    Evidence,
    Inspection,
    Operator,
    Unread,
    release_key,
    replace,
)


class Inspected:
    def __init__(self, catalog: Catalog) -> None:
        self.catalog = catalog
        self._runtimes: dict[str, list[Runtime]] = {}
        self._owners: dict[object, tuple[Runtime | None, bool]] = {}
        self._only = {id(seen): set(seen.only) for seen in catalog.inspected if seen.only}
        self.setups = cache(self._setups)
        self._current = cache(self._current_builds)
        self._converters = {seen.id for seen in catalog.inspected if seen.framework == CONVERTER}
        self._partial = [seen for seen in catalog.inspected if seen.unread]

    @cached_property
    def devices(self) -> list[str]:
        named = {device for seen in self.catalog.inspected for device in seen.known_devices}
        for operator in self.catalog.operators:
            named.update(_named_by(operator))
        return sorted(named - {""})

    @cached_property
    def engines(self) -> list[str]:
        kernels = (k for operator in self.catalog.operators for k in operator.implementations)
        return sorted({kernel.engine for kernel in kernels if kernel.device})

    @cached_property
    def types(self) -> set[str]:
        """The element types, and all others that the catalogue names."""
        known = set(ELEMENT_TYPES)
        for op in self.catalog.operators:
            known.update(*(c.types for schema in op.schemas for c in schema.type_constraints))
            known.update(*(of for kernel in op.implementations for of in kernel.types.values()))
            known.update(*(call.types.values() for call in op.observations))
        return known

    def devices_of(self, operator: Operator) -> list[str]:
        """The devices for which an operator has a better answer than "not inspected"."""
        if any(ANY_DEVICE in kernel.traits for kernel in operator.implementations):
            return self.devices
        listed = (run.build.devices for run in self._listing(operator))
        return sorted(_named_by(operator).union(*listed) - {""})

    def runtimes(self, domain: str) -> list[Runtime]:
        """The builds that cover a domain. Those that cover only some operators come last."""
        if domain not in self._runtimes:
            seen = (s for s in self.catalog.inspected if s.covers(domain))
            ordered = sorted(seen, key=lambda seen: bool(seen.only))
            self._runtimes[domain] = [Runtime(seen, domain) for seen in ordered]
        return self._runtimes[domain]

    def runtime(self, operator: Operator, device: str) -> tuple[Runtime | None, bool]:
        """The runtime that has a device, and whether it lists all of that device's kernels."""
        listing = self._listing(operator)
        key = device, *listing
        if key not in self._owners:
            self._owners[key] = _owner(listing, device)
        return self._owners[key]

    def is_converter(self, operator: Operator, device: str) -> bool:
        """Whether what is known of a device comes from a converter's list of operators."""
        if not self._converters:
            return False
        runtime, is_full = self.runtime(operator, device)
        if runtime and is_full:
            return runtime.build.framework == CONVERTER
        builds = [set(k.builds) for k in operator.implementations if k.device == device]
        return bool(builds) and all(own & self._converters for own in builds)

    def ceiling(self, domain: str, device: str) -> int | None:
        """The newest opset that a device's runtime loads, if it is known to have a limit."""
        runtime, _ = self.runtime(Operator("", domain), device)
        return runtime.ceiling if runtime else None

    def rules(self, domain: str) -> RuntimeRules:
        """The rules of a domain's framework. One that has kernels is preferred."""
        known = (run.rules for run in self.runtimes(domain) if run.rules is not PLAIN_RULES)
        return max(known, key=lambda rules: bool(rules.devices), default=PLAIN_RULES)

    def evidence(self, domain: str) -> Evidence:
        """How a domain's schemas are known."""
        listed = (run.build.evidence for run in self.runtimes(domain))
        return next((evidence for evidence in listed if evidence != "measured"), "declared")

    def known_from(self, build: Inspection) -> Evidence:
        """The evidence to show for a build. For a table of results, its rows decide that."""
        stated: set[Evidence] = set()
        for operator in self.catalog.operators if build.measured else ():
            stated.update(c.evidence for c in operator.observations if build.id in c.builds)
            if "" in stated:
                return build.evidence
        return min(stated, key=EVIDENCE.index, default=build.evidence)

    def behind(self, operator: Operator, device: str, evidence: Evidence) -> Inspection | None:
        """The build that an answer with this evidence comes from."""
        kind = "source" if evidence == "hinted" else evidence
        builds = [run.build for run in self.runtimes(operator.domain) if run.build.evidence == kind]
        own = (build for build in builds if device in build.known_devices)
        return next(own, builds[0] if builds else None)

    def _setups(self, domain: str, device: str) -> dict[str, set[str]]:
        """The ids of the builds that measured a device, by their hardware and options."""
        found: dict[str, set[str]] = {}
        for build in (run.build for run in self.runtimes(domain)):
            if device in build.measured and build.setup:
                setup = f"{build.library}, {build.setup}" if build.is_backend else build.setup
                found.setdefault(setup, set()).add(build.id)
        return dict(sorted(found.items()))

    def lacking(
        self, operator: Operator, runtime: Runtime | None, device: str
    ) -> Inspection | None:
        """The device's build, if it lacks an operator that other releases of it have."""
        # A library's release lacks the operator on every device, also on those that it never lists.
        runtime = runtime or next(
            (r for r in self.runtimes(operator.domain) if r.build.library), None
        )
        if not (runtime and runtime.build.version and operator.schemas):
            return None
        current = self._current(runtime)
        facts: Iterable[Any] = chain(
            operator.schemas, operator.implementations, operator.observations
        )
        is_gone = all(fact.builds and current.isdisjoint(fact.builds) for fact in facts)
        is_unread = is_gone and any(gap.may_concern(operator, "") for gap in runtime.build.unread)
        if not is_gone or is_unread:
            return None
        # A build without the device also lacks the operators that exist only for that device.
        build = runtime.build
        is_unseen = build.devices and device not in build.known_devices
        return None if is_unseen and not build.library and device in self.devices else build

    def _current_builds(self, runtime: Runtime) -> set[str]:
        """The ids of all builds but the earlier releases of a runtime."""
        own, builds = runtime.build, self.catalog.inspected
        releases = (build for build in builds if build.lineage == own.lineage and build.version)
        earlier = {b.id for b in releases if release_key(b.version) < release_key(own.version)}
        return {build.id for build in builds} - earlier

    def unread(self, operator: Operator, device: str, full: Inspection) -> Unread | None:
        """The unread code, if any, that may hold a kernel although `full` lists the device."""
        for seen in self._partial:
            is_one_tree = seen.evidence == full.evidence and seen.repository == full.repository
            if CONVERTER in (seen.framework, full.framework):  # a converter's list is separate
                is_one_tree = False
            # What a scan could not read takes nothing away from a live registry's list.
            is_weak = full.evidence != "registered"
            is_relevant = is_weak and (is_one_tree or operator.domain in seen.domains)
            for gap in seen.unread if is_relevant or seen is full else ():
                if gap.may_concern(operator, device):
                    return gap
        return None

    def said_of(self, operator: Operator) -> object:
        """The parts of the inspections that name this operator, for its cache key."""
        spellings = {operator.name, operator.qualified_name}
        gaps = (gap for seen in self._partial for gap in seen.unread)
        named = [at for at, gap in enumerate(gaps) if not spellings.isdisjoint(gap.names)]
        return named, list(map(id, self._listing(operator))), [s.builds for s in operator.schemas]

    def basis(self, operator: Operator) -> list[Inspection]:
        """The inspections that an operator's verdicts rest on, without other operators' names."""

        def own(run: Runtime) -> Inspection:
            if not (run.build.only or run.build.opsets):
                return run.build
            copies = {operator.name: run.opset.schemas.get(operator.name, ())}
            opsets = (replace(run.opset, schemas=copies),) if run.build.opsets else ()
            return replace(run.build, only=(), opsets=opsets)

        partial = (replace(seen, only=(), opsets=()) for seen in self._partial)
        return [*map(own, self._listing(operator)), *partial]

    def _listing(self, operator: Operator) -> list[Runtime]:
        runtimes = self.runtimes(operator.domain)
        if not self._only:
            return runtimes
        own = operator.overloads
        return [run for run in runtimes if own <= self._only.get(id(run.build), own)]


def _owner(listing: list[Runtime], device: str) -> tuple[Runtime | None, bool]:
    if backend := next((r for r in listing if _is_backend_for(r.build, device)), None):
        return backend, False
    listing = [run for run in listing if not run.build.is_backend]
    if full := next((run for run in listing if device in run.build.devices), None):
        return full, True
    measuring = {run.build.framework for run in listing if device in run.build.measured}
    owners = (r for r in listing if r.build.framework in measuring or device in r.rules.devices)
    return max(owners, key=lambda run: run.ceiling is not None, default=None), False


def _is_backend_for(build: Inspection, device: str) -> bool:
    return build.is_backend and device in build.measured


def _named_by(operator: Operator) -> set[str]:
    return set(map(attrgetter("device"), operator.implementations + operator.observations))
