"""One operator's verdicts and changes through the releases.

Most releases leave an operator as it was, so its verdicts are worked out once for each run of them.
"""

from collections import defaultdict
from functools import cache, partial
from itertools import groupby, pairwise
from typing import NamedTuple

from msgspec.msgpack import encode

from opatlas.catalog.diff import Change, Sides, compare_sides
from opatlas.catalog.history import History
from opatlas.catalog.names import Key
from opatlas.catalog.support import Support
from opatlas.catalog.support.coverage import Coverage
from opatlas.catalog.support.shared_coverage import SharedCoverage
from opatlas.catalog.support.summary import Stage, Summary, SupportSummaries
from opatlas.catalog.support.target import Target
from opatlas.catalog.support.target_facts import default_version
from opatlas.model import Builds, Catalog, Release, Version, replace, version_key


class Moment(NamedTuple):
    """An operator in one release."""

    release: Release
    summary: Summary  # shared by all releases that have the same facts of the operator
    ceilings: dict[str, int]  # by device: the newest opset that this release loads

    def stage(self, device: str, version: Version | None) -> Stage | None:
        """The answers at a version (by default the newest); None if the release cannot load it."""
        ceiling = self.ceilings.get(device)
        if version is None and not ceiling:
            return self.summary.stage_of(device)
        if version is None:
            version = default_version(self.summary.sample, ceiling, self.summary.overloads[0])
        if ceiling and version_key(version) > (ceiling,):
            return None
        stage = self.summary.stage_at(version)
        return None if version_key(stage.since) > version_key(version) else stage


class Timelines:
    def __init__(self, history: History, newest: SupportSummaries) -> None:
        self.history, self._newest = history, newest
        self.of, self.changes = cache(self._moments), cache(self._changes)
        self._runs, self._ceilings = cache(self._runs_of), cache(self._ceilings_of)
        self._shared = SharedCoverage()
        self._contents, self._backends = cache(self._contents_of), cache(self._backends_of)
        self._summaries = cache(self._summaries_of)

    def _moments(self, key: Key) -> list[Moment]:
        """The operator in each release, oldest first. Empty unless there are several."""
        for coverage in self._newest[key].covered.values():
            self._shared.offer(coverage)
        return [
            Moment(release, self._summaries(run[-1])[key], self._ceilings(release, key[0]))
            for run in self._runs(key)
            for release in run
        ]

    def _changes(self, key: Key) -> dict[Release, list[Change]]:
        """What each release changed for a caller. Docs are left out: many builds strip them."""
        found, builds = {}, self.history.builds(key[0])
        for (*_, before), (release, *_) in pairwise(self._runs(key)):
            changes = self._between(key, before, release)
            # If the release before lacks a device, compare with the last release that has it.
            for device in sorted({d for build in builds[release] for d in build.known_devices}):
                knowing = self.history.builds(key[0], device)
                last = dict(pairwise(reversed(knowing))).get(release, before)
                if last != before:
                    changes += [c for c in self._between(key, last, release) if c.device == device]
            if changes:
                found[release] = changes
        return found

    def _between(self, key: Key, old: Release, new: Release) -> list[Change]:
        was, now = self._excerpt(key, old), self._excerpt(key, new)
        if all(operator.key != key for operator in was.operators + now.operators):
            return []
        sides = Sides(was, now, (self._support(old), self._support(new)))
        sides.skipped = self._backends(old) & self._backends(new)
        diff = compare_sides(sides, only=key)
        return [change for change in diff.changes if change.area != "documentation"]

    def _excerpt(self, key: Key, release: Release) -> Catalog:
        """One release's catalogue, with only an operator and those that it calls."""
        merged, support = self.history.merged, self.history.at(release)
        keys = key, *(called.key for called in merged.called_by(merged.operators[key]))
        choice = self.history.choice(release)
        operators = (support.operators[k] for k in keys if choice.has(self._contents(k)))
        return Catalog(tuple(operators), choice.inspected, merged.catalog.tiers)

    def _runs_of(self, key: Key) -> list[list[Release]]:
        """The releases, in runs that have the same facts of an operator and of those it calls."""
        merged, releases = self.history.merged, self.history.builds(key[0])
        operator = merged.operators[key]
        involved = operator, *merged.called_by(operator)
        contents = [self._contents(each.key) for each in involved]

        def state(release: Release) -> object:
            builds = releases[release]
            ids = {build.id for build in builds}
            opsets = [opset for build in builds for opset in build.opsets]
            return (
                [
                    {n for of, ns in own.items() if not ids.isdisjoint(of) for n in ns}
                    for own in contents
                ],
                [
                    o.schemas.get(op.name)
                    for o in opsets
                    for op in involved
                    if o.domain == op.domain
                ],
                [(b.devices, b.measured, operator.qualified_name in b.only) for b in builds],
                [gap for b in builds for gap in b.unread if not gap.names or key[1] in gap.names],
            )

        return [list(run) for _, run in groupby(self.history.releases([key[0]]), state)]

    def _contents_of(self, key: Key) -> dict[Builds, set[object]]:
        """What an operator's facts say to a caller, by the builds that report them."""
        operator = self.history.merged.operators[key]
        found: dict[Builds, set[object]] = defaultdict(set)
        for schema in operator.schemas:
            found[schema.builds].add(encode(replace(schema.without_docs(), builds=())))
        for kernel in operator.implementations:
            found[kernel.builds].add((self._shared.fact(kernel), kernel.versions, kernel.symbol))
        for call in operator.observations:
            found[call.builds].add((self._shared.fact(call), call.version))
        return found

    def _support(self, release: Release) -> Support:
        support = self.history.at(release)
        support.cover = partial(self._cover, self._backends(release))
        return support

    def _backends_of(self, release: Release) -> set[str]:
        """The backends that a release leaves as they are by default: they are other software."""
        own, newest = self.history.choice(release).inspected, self._newest.support.catalog.inspected
        backends = {device for build in own if build.is_backend for device in build.measured}
        differing = (build for build in (*own, *newest) if (build in own) != (build in newest))
        return backends - {device for build in differing for device in build.known_devices}

    def _cover(self, backends: set[str], target: Target) -> Coverage:
        if target.device in backends and target.support is not self._newest.support:
            newest, fact = self._newest[target.operator.key], self._shared.fact
            if [*map(fact, target.operator.schemas)] == [*map(fact, newest.sample.schemas)]:
                return newest.coverage(target.device, Stage(target.version), target.overload)
        return self._shared.cover(target)

    def _summaries_of(self, release: Release) -> SupportSummaries:
        support = self._support(release)
        is_default = support.catalog.inspected == self._newest.support.catalog.inspected
        return self._newest if is_default else SupportSummaries(support)

    def _ceilings_of(self, release: Release, domain: str) -> dict[str, int]:
        inspected = self.history.at(release).inspected
        ceilings = {device: inspected.ceiling(domain, device) for device in inspected.devices}
        return {device: ceiling for device, ceiling in ceilings.items() if ceiling}
