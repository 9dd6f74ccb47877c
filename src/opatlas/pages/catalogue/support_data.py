"""Every answer that the Support page's filter can show. Operators share equal answers."""

from collections.abc import Hashable
from typing import TypeVar

from opatlas.catalog.names import Key
from opatlas.catalog.reference import Reference
from opatlas.catalog.support.axes import OTHER_TYPES
from opatlas.catalog.support.reasons import Why
from opatlas.catalog.support.summary import OnDevice, Stage, Summary
from opatlas.catalog.support.verdict import Verdict
from opatlas.catalog.timeline import Moment
from opatlas.model import Version, type_order, version_key
from opatlas.pages.blocks import Mark, Widget
from opatlas.pages.verdicts import NOT_YET, mark, version_word

T = TypeVar("T", bound=Hashable)
_MOST_OPSETS = 200
_TOO_NEW = Verdict("no-kernel", Why.STATED("this release does not load the version"))

Cell = tuple[int, int, tuple[tuple[str, int], ...]]
"""One device's marks: with no type chosen, for any type that is not listed, and by type."""
Profile = tuple[str, tuple[int, ...], tuple[tuple[Version | None, tuple[int, ...]], ...]]
"""A domain, each device's newest cell, and the cells from each version on."""


class SupportData:
    def __init__(self, reference: Reference, devices: list[str]) -> None:
        self._reference, self._devices = reference, devices
        self._marks: dict[tuple[Mark, bool], int] = {}
        self._by_gist: dict[object, int] = {}
        self._cells: dict[Cell, int] = {}
        self._profiles: dict[Profile, int] = {}
        domains = {domain for domain, _ in reference.by_key}
        # Newest first. For each release, the rows whose profile differs from that in the next one.
        self._releases = reference.history.releases(domains)[::-1] if reference.has_history else []
        self._earlier: list[dict[int, int]] = [{} for _ in self._releases]
        self._known: dict[object, int] = {}
        self._rows = 0
        self._versions: dict[str, set[Version]] = {domain: set() for domain, _ in reference.by_key}
        for seen in reference.catalog.inspected:
            for opset in seen.opsets:
                known = range(1, min(opset.newest, _MOST_OPSETS) + 1)
                self._versions.get(opset.domain, set()).update(known)

    def profile(self, summary: Summary, peers: list[str], now: dict[str, OnDevice]) -> int:
        """`now` has the newest answers of the `peers`, which stand for the devices."""

        def cells(answers: dict[str, OnDevice]) -> tuple[int, ...]:
            numbers = {peer: self._cell(on) for peer, on in answers.items()}
            return tuple(map(numbers.__getitem__, peers))

        domain, newest = summary.sample.domain, cells(now)
        self._versions[domain].update(s.since for s in summary.stages if s.since is not None)
        steps = tuple(
            (stage.since, cells({peer: summary.on(peer, stage) for peer in now}))
            for stage in summary.stages
            if stage.since is not None
        )
        return _number(self._profiles, (domain, newest, steps))

    def earlier(self, key: Key, newest: int) -> None:
        """Record the next row's profile in each release. `newest` is the one shown by default."""
        timeline = self._reference.timelines.of(key)
        by_release = {moment.release: moment for moment in timeline}
        later = newest
        for changes, release in zip(self._earlier, self._releases, strict=True):
            moment = by_release.get(release)
            profile = self._profile_at(moment, key[0]) if moment else newest
            if profile != later:
                changes[self._rows] = later = profile
        self._rows += 1

    def _profile_at(self, moment: Moment, domain: str) -> int:
        summary = moment.summary
        if (known := (summary, *moment.ceilings.items())) in self._known:
            return self._known[known]

        def cells(version: Version | None) -> tuple[int, ...]:
            return tuple([cell(device, moment.stage(device, version)) for device in self._devices])

        def cell(device: str, stage: Stage | None) -> int:
            if (place := (summary, device, stage and (stage.since,))) not in self._known:
                too_new = OnDevice("", _TOO_NEW, {OTHER_TYPES: _TOO_NEW})
                self._known[place] = self._cell(summary.on(device, stage) if stage else too_new)
            return self._known[place]

        starts = {stage.since for stage in summary.stages} - {None}
        first = version_key(summary.stages[0].since)
        starts.update(n + 1 for n in moment.ceilings.values() if starts and (n + 1,) > first)
        self._versions[domain].update(start for start in starts if start is not None)
        steps = tuple((start, cells(start)) for start in sorted(starts, key=version_key))
        self._known[known] = _number(self._profiles, (domain, cells(None), steps))
        return self._known[known]

    def widget(self) -> Widget:
        named = {kind for _, _, listed in self._cells for kind, _ in listed}
        types = {kind: at for at, kind in enumerate(sorted(named, key=type_order))}
        versions = {
            domain: sorted(of, key=lambda version: (version_key(version), str(version)))
            for domain, of in self._versions.items()
        }
        domains = {domain: at for at, domain in enumerate(versions)}
        places = {domain: {v: at for at, v in enumerate(of)} for domain, of in versions.items()}
        data: dict[str, object] = {
            "devices": self._devices,
            "types": list(types),
            "domains": [
                {
                    "name": name,
                    "word": version_word(self._reference, name),
                    "versions": [*map(str, of)],
                }
                for name, of in versions.items()
            ],
            "notYet": _number(self._marks, (NOT_YET, False)),
            "marks": [[m.sign, m.text, m.tone, m.detail, runs] for m, runs in self._marks],
            "cells": [
                [overall, rest, {types[kind]: number for kind, number in listed}]
                for overall, rest, listed in self._cells
            ],
            "profiles": [
                [
                    domains[domain],
                    newest,
                    [[places[domain][v], row] for v, row in steps if v is not None],
                ]
                for domain, newest, steps in self._profiles
            ],
        }
        if self._releases:
            data["releases"] = list(zip(self._releases, self._earlier, strict=True))
        return Widget("support", data)

    def _cell(self, on: OnDevice) -> int:
        marks = {kind: self._mark(verdict) for kind, verdict in on.by_type.items()}
        rest = marks.pop(OTHER_TYPES)
        listed = tuple(item for item in marks.items() if item[1] != rest)
        return _number(self._cells, (self._mark(on.overall), rest, listed))

    def _mark(self, verdict: Verdict) -> int:
        if (number := self._by_gist.get(verdict.gist)) is None:
            number = _number(self._marks, (mark(verdict), verdict.runs_ordinarily))
            self._by_gist[verdict.gist] = number
        return number


def _number(known: dict[T, int], value: T) -> int:
    return known.setdefault(value, len(known))
