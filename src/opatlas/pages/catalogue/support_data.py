"""Every answer that the Support page's filter can show. Operators share equal answers."""

from collections.abc import Hashable
from functools import cache
from typing import Literal, NamedTuple, TypeVar

from opatlas.catalog.names import Key
from opatlas.catalog.reference import Reference
from opatlas.catalog.support.axes import OTHER_TYPES
from opatlas.catalog.support.reasons import Why
from opatlas.catalog.support.summary import OnDevice, Stage, Summary
from opatlas.catalog.support.verdict import Brief, Limit, Status, Verdict
from opatlas.catalog.timeline import Moment
from opatlas.model import Release, Version, type_order, version_key
from opatlas.pages.blocks import Mark, Widget
from opatlas.pages.verdicts import NOT_YET, known_from, mark, version_word

T = TypeVar("T", bound=Hashable)
_MOST_OPSETS = 200
_TOO_NEW = Verdict("no-kernel", Why.STATED("this release does not load the version"))
_MEANINGS: dict[Status, str] = {
    "native": "The device computes it itself.",
    "cast": "The device computes it in another type.",
    "function": "It is made of other operators, which run.",
    "fallback": "It runs, but on another device.",
    "unknown": "The sources do not tell. This is not a no.",
    "no-kernel": "The device has no kernel for it, or refuses the call.",
    "invalid": "Its definition does not allow this, on any device.",
}
_LIMITS = {
    Limit.CONDITIONAL: "It depends on an attribute or on the build.",
    Limit.PARTIAL: "Some calls run, and others do not.",
}

Kind = Brief | Literal["converts", "earlier", "invalid"]


class Answer(NamedTuple):
    mark: Mark
    kind: Kind
    runs: bool  # on the device itself, with no special engine
    note: str = ""


_NOT_YET = Answer(NOT_YET, "invalid", False, "It comes in a later version.")


class Cell(NamedTuple):
    """One device's answers, by their numbers."""

    overall: int  # the answer when no type is chosen
    rest: int  # the answer for any type that is not listed
    listed: tuple[tuple[str, int], ...]


Steps = tuple[tuple[Version | None, tuple[int, ...]], ...]
Profile = tuple[str, tuple[int, ...], Steps]
"""A domain, each device's newest cell, and the cells from each version on."""


class _Numbered(dict[T, int]):
    """Gives each value a number, and keeps the values in that order."""

    def __init__(self) -> None:
        self.listed: list[T] = []

    def __missing__(self, value: T) -> int:
        self.listed.append(value)
        return self.setdefault(value, len(self))


class SupportData:
    def __init__(self, reference: Reference, devices: list[str]) -> None:
        self._reference, self._devices = reference, devices
        self.answers, self._cells = _Numbered[Answer](), _Numbered[Cell]()
        self._profiles = _Numbered[Profile]()
        self._by_gist: dict[object, int] = {}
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

    def profile(self, summary: Summary) -> int:
        peers = summary.peers(self._devices)
        now = {peer: summary.on(peer, summary.stage_of(peer)) for peer in dict.fromkeys(peers)}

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
        return self._profile(domain, newest, steps)

    def newest(self, profile: int) -> list[Cell]:
        """Return a profile's cell for each device, at the newest version."""
        return [self._cells.listed[number] for number in self._profiles.listed[profile][1]]

    def _profile(self, domain: str, newest: tuple[int, ...], steps: Steps) -> int:
        if steps[1:]:
            starts = tuple([since for since, _ in steps])
            word = version_word(self._reference, domain)
            columns = zip(newest, zip(*[cells for _, cells in steps], strict=True), strict=True)
            newest = tuple([self._with_earlier(*column, starts, word) for column in columns])
        return self._profiles[domain, newest, steps]

    def _with_earlier(
        self, newest: int, steps: tuple[int, ...], starts: tuple[Version | None, ...], word: str
    ) -> int:
        """A bare "no" for the newest version would hide that the versions in common use do run."""
        if (key := (newest, steps, starts, word)) in self._known:
            return self._known[key]
        answers = self.answers.listed
        now, *tables = (
            {"": cell.overall, OTHER_TYPES: cell.rest, **dict(cell.listed)}
            for cell in map(self._cells.listed.__getitem__, (newest, *steps))
        )
        shown = dict(now)
        for table, end in zip(tables, starts[1:], strict=False):
            for kind in table | now:
                then = answers[table.get(kind, table[OTHER_TYPES])]
                if then.runs and answers[now.get(kind, now[OTHER_TYPES])].kind in ("no", "invalid"):
                    shown[kind] = self.answers[_until(end, word, then)]
                else:
                    shown.setdefault(kind, now[OTHER_TYPES])
        return self._known.setdefault(key, self._number_cell(shown.pop(""), shown))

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
        self._known[known] = self._profile(domain, cells(None), steps)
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
                    "releases": self._known_releases(name),
                }
                for name, of in versions.items()
            ],
            "notYet": self.answers[_NOT_YET],
            "marks": [[m.sign, m.text, m.tone, m.detail, *rest] for m, *rest in self.answers],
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

    def _known_releases(self, domain: str) -> list[list[Release]]:
        """List, for each device, the releases that have facts about it in this domain."""
        known = self._reference.history.releases if self._releases else None
        return [known([domain], device) for device in self._devices] if known else []

    def _cell(self, on: OnDevice) -> int:
        marks = {kind: self._answer(verdict) for kind, verdict in on.by_type.items()}
        return self._number_cell(self._answer(on.overall), marks)

    def _number_cell(self, overall: int, by_type: dict[str, int]) -> int:
        rest = by_type.pop(OTHER_TYPES)
        return self._cells[Cell(overall, rest, tuple([p for p in by_type.items() if p[1] != rest]))]

    def _answer(self, verdict: Verdict) -> int:
        if (number := self._by_gist.get(verdict.gist)) is None:
            kind: Kind = "invalid" if verdict.status == "invalid" else verdict.brief
            words = [words for limit, words in _LIMITS.items() if verdict.has(limit)]
            if verdict.has(Limit.NOT_RUN):
                kind = "converts" if kind == "yes" else kind
            else:
                words.insert(0, _MEANINGS[verdict.status])
            note = " ".join((*words, known_from(verdict))).strip()
            answer = Answer(mark(verdict), kind, verdict.runs_ordinarily, note)
            number = self._by_gist[verdict.gist] = self.answers[answer]
        return number


@cache
def _until(end: Version | None, word: str, then: Answer) -> Answer:
    """Answer that it runs only before version `end`. A warning of a wrong result is kept."""
    sign, words = f"<{end}", f"before {word} {end}"
    if isinstance(end, int):
        sign, words = f"≤{end - 1}", f"up to {word} {end - 1}"
    detail = "" if then.kind == "yes" else then.mark.text
    note = f"It runs {words}, and not at the newest {word} that the device loads."
    return Answer(Mark(sign, "only", "partial", detail), "earlier", True, note)
