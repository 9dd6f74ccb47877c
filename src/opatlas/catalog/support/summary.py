"""The one summary of an operator's verdicts, which every page, list, command and export shows."""

from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from typing import TypeVar

from msgspec import Struct

from opatlas.catalog.support.axes import OTHER_TYPES, containers
from opatlas.catalog.support.cache_key import cache_key
from opatlas.catalog.support.coverage import Coverage
from opatlas.catalog.support.reasons import Reason, all_of
from opatlas.catalog.support.specification import overloads
from opatlas.catalog.support.support import Key, Support
from opatlas.catalog.support.target import Target
from opatlas.catalog.support.target_facts import default_version
from opatlas.catalog.support.verdict import Limit, Verdict
from opatlas.model import Operator, Version, version_key

T = TypeVar("T")
_MOST_KEPT = 3000  # the cache is limited, since a summary takes more memory than its operator


class OnDevice(Struct, frozen=True):
    """What one device does with an operator at one version."""

    overload: str  # the overload that the answer is for
    overall: Verdict  # when no type is given
    by_type: dict[str, Verdict]  # by data type; `OTHER_TYPES` stands for all that are not listed


class Stage(Struct):
    """A range of versions with the same answers. It ends where the next stage begins."""

    since: Version | None
    refusal: Reason | None = None  # why no device runs it, if the version alone decides that


class Summary:
    """An operator's verdicts by device and version. Operators with one `cache_key` share it."""

    def __init__(self, support: Support, operator: Operator) -> None:
        self._support, self.sample = support, operator
        self.devices = support.inspected.devices_of(operator)
        self.overloads = overloads(operator)
        self.ordinary = ordinary_overload(support, operator)
        self.covered: dict[tuple[str, Version | None, str], Coverage] = {}  # those asked for
        self.stages = self._stages()  # oldest first; one begins only where an answer changes

    @cached_property
    def current(self) -> Stage:
        """The newest stage that all devices have reached, or else that any has."""
        reached = [self.stage_of(device) for device in self.devices]
        shared = [stage for stage in self.stages if any(stage is other for other in reached)]
        return next((stage for stage in shared if not stage.refusal), (shared or self.stages)[-1])

    def peers(self, devices: list[str]) -> list[str]:
        """For each device, the first device that gets the same answers; usually that is itself.

        Devices without kernels or calls get the same answers if they have the same runtime.
        """
        first: dict[object, str] = {}
        runtime = self._support.inspected.runtime
        return [
            d if d in self.devices else first.setdefault(runtime(self.sample, d), d)
            for d in devices
        ]

    def running(self, device: str) -> list[tuple[Version | None, Version | None]]:
        """The ranges of versions that run on a device: each has a first version, and an end."""
        found: list[tuple[Version | None, Version | None]] = []
        for stage, end in zip(self.stages, self.ends, strict=True):
            if self.overall(device, stage).runs:
                is_joined = found and found[-1][1] == stage.since
                found.append((found.pop()[0] if is_joined else stage.since, end))
        return found

    @property
    def ends(self) -> list[Version | None]:
        """For each stage, the version at which the next begins."""
        return [*(stage.since for stage in self.stages[1:]), None]

    def overall(self, device: str, stage: Stage) -> Verdict:
        """`on(device, stage).overall`, without the work for each type."""
        names = self.overloads if self.ordinary is None else [self.ordinary]
        return self._best(device, stage, names)[1]

    def coverage(self, device: str, stage: Stage, overload: str) -> Coverage:
        """The verdicts for all types on a device, which need not be in `devices`."""
        if not (known := self.covered.get(asked := (device, stage.since, overload))):
            support, operator = self._support, self.sample
            place = device, support.turning_points.settled(operator, device, stage.since), overload
            known = self.covered.get(place) or support.cover(Target(support, operator, *place))
            self.covered[asked] = self.covered[place] = known
        return known

    def stage_of(self, device: str) -> Stage:
        if len(self.stages) == 1 and device in self.devices:
            return self.stages[0]
        runtime, _ = self._support.inspected.runtime(self.sample, device)
        ceiling = runtime.ceiling if runtime else None
        newest = default_version(self.sample, ceiling, self.overloads[0])
        if device not in self.devices:
            return Stage(newest)
        if newest is None:  # only the operators in its body have versions
            return self.stages[-1]
        return self.stage_at(newest)

    def stage_at(self, version: Version | None) -> Stage:
        """The stage that holds a version; the first one for a version before them all."""
        key = version_key(version)
        begun = (stage for stage in reversed(self.stages) if version_key(stage.since) <= key)
        return next(begun, self.stages[0])

    def on(self, device: str, stage: Stage, overload: str | None = None) -> OnDevice:
        """Without `overload`, the overload of an ordinary call answers, or else the best."""
        chosen = self.ordinary if overload is None else overload
        names = self.overloads if chosen is None else [chosen]
        name, overall = self._best(device, stage, names)
        tables = [self.coverage(device, stage, name).by_data_type() for name in names]
        tables = [of | {kind: of[held] for kind, held in containers(of).items()} for of in tables]
        by_type = tables[0]
        if len(tables) > 1:
            kinds = dict.fromkeys(kind for table in tables for kind in table)
            by_type = {
                kind: best_overload((0, of.get(kind) or of[OTHER_TYPES]) for of in tables)[1]
                for kind in kinds
            }
        return OnDevice(name, overall, by_type)

    def _best(self, device: str, stage: Stage, names: list[str]) -> tuple[str, Verdict]:
        if len(names) == 1:
            return names[0], self.coverage(device, stage, names[0]).untyped
        return best_overload((name, self.coverage(device, stage, name).untyped) for name in names)

    def _parts(self, stage: Stage) -> Iterator[Coverage]:
        return (self.coverage(d, stage, name) for d in self.devices for name in self.overloads)

    def _refusal(self, stage: Stage) -> Reason | None:
        causes = []
        for part in self._parts(stage):
            if not part.target.refusal:
                return None
            causes.append(part.target.refusal.cause)
        return all_of(causes) if causes else None

    def _stages(self) -> list[Stage]:
        stages: list[Stage] = []
        previous = None
        versions: list[Version | None] = [*self._support.turning_points.of(self.sample)]
        for version in versions or [None]:
            stage = Stage(version)
            stage.refusal = self._refusal(stage)
            answers = stage.refusal or (len(versions) > 1 and [p.gist for p in self._parts(stage)])
            if answers != previous:
                stages.append(stage)
            previous = answers
        return stages


class SupportSummaries(dict[tuple[str, str], Summary]):
    """Each operator's summary by its key, worked out when it is first asked for."""

    def __init__(self, support: Support, merged: Mapping[Key, Operator] | None = None) -> None:
        """With `merged`, an operator that has changed between releases shares no summary."""
        self.support, self._merged = support, merged
        self._alike: dict[object, Summary] = {}
        self._room = _MOST_KEPT

    def __missing__(self, key: tuple[str, str]) -> Summary:
        if len(self._alike) >= self._room:
            self._room = _MOST_KEPT // 6  # in a catalogue this large, few are used again
            self.clear()
            self._alike.clear()
        operator = self.support.operators[key]
        has_changed = self._merged and _count(self._merged[key]) != _count(operator)
        kind = key if has_changed else cache_key(self.support, operator) or key
        if kind not in self._alike:
            self._alike[kind] = Summary(self.support, operator)
        self[key] = self._alike[kind]
        return self[key]


def _count(operator: Operator) -> int:
    return len(operator.schemas) + len(operator.implementations) + len(operator.observations)


def ordinary_overload(support: Support, operator: Operator) -> str | None:
    name = support.inspected.rules(operator.domain).ordinary_overload(operator)
    name = "" if name is None and operator.observations and not operator.schemas else name
    return name if name in overloads(operator) else None


def best_overload(answers: Iterable[tuple[T, Verdict]]) -> tuple[T, Verdict]:
    """An overload that needs a special engine is chosen only if no other may run."""

    def key(answer: tuple[T, Verdict]) -> tuple[object, ...]:
        verdict = answer[1]
        is_last = verdict.is_refusal or verdict.has(Limit.NOT_INSPECTED, Limit.ENGINE_ONLY)
        return is_last, verdict.rank

    return min(answers, key=key)
