"""The data of the Support page's filter. Equal profiles, cells and answers are written once."""

from collections.abc import Hashable
from typing import TypeVar

from opatlas.catalog.reference import Reference
from opatlas.catalog.support.turning_points import version_order
from opatlas.model import Release, Version, type_order
from opatlas.pages.blocks import Widget
from opatlas.pages.catalogue.profiles import Answer, Cell, Cells, Profile, Profiles
from opatlas.pages.verdicts import NOT_YET, version_word

T = TypeVar("T", bound=Hashable)
_MOST_OPSETS = 200
_NOT_YET = Answer(NOT_YET, "invalid", False, "It comes in a later version.")


class _Numbered(dict[T, int]):
    """Gives each value a number, and keeps the values in that order."""

    def __missing__(self, value: T) -> int:
        return self.setdefault(value, len(self))


class SupportData:
    def __init__(self, reference: Reference, devices: list[str]) -> None:
        self._reference, self._devices = reference, devices
        self.answers, self._cells = _Numbered[Answer](), _Numbered[Cell]()
        self._profiles = _Numbered[Profile]()
        self._domains = list(dict.fromkeys(domain for domain, _ in reference.by_key))
        releases = reference.history.releases(self._domains) if reference.has_history else []
        # Newest first. For each release, the rows whose profile differs from that in the next one.
        self._earlier: dict[Release, dict[int, int]] = {name: {} for name in reversed(releases)}
        self._rows = 0

    def add_row(self, profiles: Profiles) -> int:
        """Return the number of the profile that the row shows by default."""
        default = later = self._profiles[profiles.default]
        for release, changes in self._earlier.items():
            number = self._profiles[profiles.by_release.get(release, profiles.default)]
            if number != later:
                changes[self._rows] = later = number
        self._rows += 1
        return default

    def widget(self, untried: dict[str, list[int]]) -> Widget:
        """Call it after the last row. It fills `answers`."""
        versions = self._versions()
        places = {domain: {v: at for at, v in enumerate(of)} for domain, of in versions.items()}
        profiles = [
            [
                self._domains.index(profile.domain),
                self._numbers(profile.newest),
                [[places[profile.domain][v], self._numbers(row)] for v, row in profile.steps],
            ]
            for profile in self._profiles
        ]
        named = {kind for cell in self._cells for kind, _ in cell.listed}
        types = {kind: at for at, kind in enumerate(sorted(named, key=type_order))}
        answers = self.answers
        cells = [
            [answers[c.overall], answers[c.rest], {types[kind]: answers[a] for kind, a in c.listed}]
            for c in self._cells
        ]
        data: dict[str, object] = {
            "devices": self._devices,
            "untried": untried,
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
            "notYet": answers[_NOT_YET],
            "marks": [
                [a.mark.sign, a.mark.text, a.mark.tone, a.mark.detail, a.kind, a.runs, a.note]
                for a in answers
            ],
            "cells": cells,
            "profiles": profiles,
        }
        if self._earlier:
            data["releases"] = list(self._earlier.items())
        return Widget("support", data)

    def _numbers(self, cells: Cells) -> tuple[int, ...]:
        return tuple(map(self._cells.__getitem__, cells))

    def _versions(self) -> dict[str, list[Version]]:
        found: dict[str, set[Version]] = {domain: set() for domain in self._domains}
        for opset in (of for seen in self._reference.catalog.inspected for of in seen.opsets):
            found.get(opset.domain, set()).update(range(1, min(opset.newest, _MOST_OPSETS) + 1))
        for profile in self._profiles:
            found[profile.domain].update(version for version, _ in profile.steps)
        return {domain: sorted(of, key=version_order) for domain, of in found.items()}

    def _known_releases(self, domain: str) -> list[list[Release]]:
        """List, for each device, the releases that have facts about it in this domain."""
        known = self._reference.history.releases if self._earlier else None
        return [known([domain], device) for device in self._devices] if known else []
