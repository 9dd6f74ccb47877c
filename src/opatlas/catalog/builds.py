"""Choosing which of a merged catalogue's builds an answer is taken from."""

from collections.abc import Collection, Iterable, Sequence
from functools import cache, cached_property

from opatlas.catalog.fill_gaps import join_kernels, join_schemas, kernel_order, schema_order
from opatlas.model import (
    SOURCE_TREE,
    Builds,
    Catalog,
    Implementation,
    Inspection,
    Operator,
    Release,
    release_key,
    replace,
)
from opatlas.model.builds import FACT_FIELDS, Reported
from opatlas.plumbing.errors import Report


def choose(merged: Catalog, release: Release = "", report: Report | None = None) -> Catalog:
    """The facts of the builds that answer, with one schema for each version and overload.

    The operators that only other releases have are left out.
    """
    choice = Choice(merged, release, report=report)
    choice.note_lost_measurements()
    operators = tuple(choice.operator(op) for op in merged.operators if choice.keeps(op))
    return Catalog(operators, choice.inspected, merged.tiers)


class Choice:
    """Selects facts by build. By default, each device gets the newest release that knows it.

    With `release`, the software that has this release gets only that release's facts. With `setup`,
    a device that was measured on that `Inspection.setup` gets only the calls made there.
    """

    def __init__(
        self, merged: Catalog, release: Release = "", setup: str = "", report: Report | None = None
    ) -> None:
        self._merged, self._release, self._setup = merged, release, setup
        self._report = report or Report()
        self._builds = {build.id: build for build in merged.inspected}
        dated = [build for build in merged.inspected if build.version]
        # A specification may have a release of the same name as the runtime that was meant.
        named = [build for build in dated if build.version == release]
        self._pinned = {b.lineage for b in [b for b in named if b.known_devices] or named}
        pinned = (build for build in dated if build.lineage in self._pinned)
        self._other_releases = {build.id for build in pinned if build.version != release}
        self._narrowed = {d for b in merged.inspected if b.setup == setup != "" for d in b.measured}
        releases = {(build.lineage, build.version) for build in dated}
        self.has_history = len(releases) > len({build.lineage for build in dated})
        self._answers, self._any_answers = cache(self._answers_for), cache(self._any_answers_for)
        self._newest = cache(self._newest_of)

    @cached_property
    def inspected(self) -> tuple[Inspection, ...]:
        return tuple(filter(None, map(self._inspection, self._merged.inspected)))

    @cached_property
    def catalog(self) -> Catalog:
        """Unlike the result of `choose`, it keeps removed operators, which still get a page."""
        self.note_lost_measurements()
        operators = tuple(map(self.operator, self._merged.operators))
        return Catalog(operators, self.inspected, self._merged.tiers)

    def has(self, lists: Collection[Builds]) -> bool:
        """False if all these builds belong to other releases than the requested one."""
        return not (lists and all(map(self._is_of_others, lists)))

    def keeps(self, merged: Operator) -> bool:
        """False if an operator is only in releases that do not answer, as a removed one is."""
        lists = builds_of(merged)
        if self._pinned or not (lists and all(lists) and self._builds):
            return self.has(lists)
        # In a catalogue that was chosen before, facts may name builds that it no longer has.
        known = (name for builds in lists for name in builds if name in self._builds)
        if any(self._answers(name, merged.domain, "") for name in known):
            return True
        chosen = self._chosen_facts(merged)
        return bool(chosen.implementations or chosen.observations)

    def operator(self, merged: Operator) -> Operator:
        operator = self._chosen_facts(merged) if self.has_history or self._narrowed else merged
        if len({fact.builds for fact in operator.schemas + operator.implementations}) < 2:
            return operator
        schemas, conflicts = join_schemas(operator.qualified_name, operator.schemas, self._report)
        return replace(
            operator,
            schemas=tuple(sorted(schemas, key=schema_order)),
            implementations=self._joined_kernels(operator.implementations),
            conflicts=tuple(dict.fromkeys((*operator.conflicts, *conflicts))),
        )

    def passed_over(self, merged: Operator) -> Operator:
        """An operator with only the facts that are not chosen."""
        chosen = self._chosen_facts(merged)
        kept = {id(fact) for field in FACT_FIELDS for fact in getattr(chosen, field)}
        facts = {f: tuple(x for x in getattr(merged, f) if id(x) not in kept) for f in FACT_FIELDS}
        return replace(merged, **facts)

    def _chosen_facts(self, operator: Operator) -> Operator:
        answers, domain = self._any_answers, operator.domain
        kernels, calls = operator.implementations, operator.observations
        return replace(
            operator,
            schemas=self._of_newest(operator.schemas),
            examples=self._of_newest(operator.examples),
            implementations=tuple([k for k in kernels if answers(k.builds, domain, k.device)]),
            observations=tuple([c for c in calls if answers(c.builds, domain, c.device)]),
        )

    def _of_newest(self, facts: Sequence[Reported]) -> tuple[Reported, ...]:
        """Keep the facts of the requested release, or else of the newest that has any."""
        chosen = self._newest(frozenset(fact.builds for fact in facts))
        return tuple([fact for fact in facts if fact.builds in chosen])

    def _newest_of(self, lists: frozenset[Builds]) -> set[Builds]:
        known = [self._builds[name] for name in set().union(*lists) if name in self._builds]
        known.sort(key=lambda build: release_key(build.version))
        wanted = {build.lineage: build.version for build in known}
        if not all(map(self._is_of_others, lists)):
            wanted |= dict.fromkeys(self._pinned, self._release)
        others = {b.id for b in known if b.version and b.version != wanted[b.lineage]}
        return {builds for builds in lists if not (builds and others.issuperset(builds))}

    def _is_of_others(self, builds: Builds) -> bool:
        return bool(builds) and self._other_releases.issuperset(builds)

    def _any_answers_for(self, builds: Builds, domain: str, device: str) -> bool:
        return not builds or any(self._answers(name, domain, device) for name in builds)

    def _answers_for(self, build_id: str, domain: str, device: str) -> bool:
        """Whether a build's kernels and calls on a device count."""
        if not (build := self._builds.get(build_id)):
            return True
        if device in self._narrowed and device in build.measured and build.setup != self._setup:
            return False
        if not build.version:
            return True
        if build.lineage in self._pinned:
            return build.version == self._release
        return not any(self._replaces(new, build, device) for new in self._newer(build, domain))

    def _newer(self, build: Inspection, domain: str) -> Iterable[Inspection]:
        age = release_key(build.version)
        for other in self._merged.inspected:
            is_later = other.lineage == build.lineage and release_key(other.version) > age
            if is_later and (other.library or other.covers(domain)):
                yield other

    def _replaces(self, new: Inspection, old: Inspection, device: str) -> bool:
        """Whether a newer build knows a device at least as well as an older one does."""
        if device in new.known_devices:
            return True
        if new.library or new.build == old.build == SOURCE_TREE:  # a tree has all devices
            return True
        if new.evidence == "measured" or device in old.known_devices:
            return False
        return not device or (new.id, device) in self._partly_seen

    @cached_property
    def _partly_seen(self) -> set[tuple[str, str]]:
        """The pairs of a build's id and a device for which there is at least one kernel."""
        kernels = (k for operator in self._merged.operators for k in operator.implementations)
        places = {(kernel.builds, kernel.device) for kernel in kernels}
        return {(name, device) for builds, device in places for name in builds}

    def _inspection(self, build: Inspection) -> Inspection | None:
        """The build without the devices that a preferred build knows; None if nothing is left."""
        if not (self.has_history or self._narrowed):
            return build
        if build.id in self._other_releases:
            return None

        def answers(device: str) -> bool:
            return any(self._answers(build.id, domain, device) for domain in build.domains or [""])

        devices = tuple(filter(answers, build.devices))
        measured = tuple(filter(answers, build.measured))
        if build.evidence == "measured" and not measured:
            return None
        partly = (device for name, device in self._partly_seen if name == build.id)
        if devices or measured or answers("") or any(map(answers, partly)):
            return replace(build, devices=devices, measured=measured)
        return None

    def note_lost_measurements(self) -> None:
        still = {device for build in self.inspected for device in build.measured}
        lost = {device for build in self._merged.inspected for device in build.measured} - still
        if lost and not self._pinned:
            self._report.note(
                f"Only an earlier release was measured on {', '.join(sorted(lost))}, "
                "so the newest is answered without measurements there."
            )

    def _joined_kernels(self, kernels: Sequence[Implementation]) -> tuple[Implementation, ...]:
        """Count a kernel once if several sources report it."""
        parts: dict[object, list[Implementation]] = {}
        for kernel in kernels:
            build = self._builds.get(kernel.builds[0]) if kernel.builds else None
            source = build and (build.lineage, build.evidence, bool(build.version) or build.id)
            parts.setdefault(source, []).append(kernel)
        joined = join_kernels(list(parts.values())) if parts else ()
        return tuple(sorted(joined, key=kernel_order))


def builds_of(operator: Operator) -> set[Builds]:
    facts = operator.schemas + operator.implementations + operator.observations
    return {fact.builds for fact in facts}
