"""What differs between two catalogues."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from opatlas.catalog.builds import choose
from opatlas.catalog.diff.change import Change
from opatlas.catalog.diff.drift import drift, is_support_table
from opatlas.catalog.diff.not_compared import Doubt, Doubts, Side
from opatlas.catalog.diff.operators import compare_operators
from opatlas.catalog.diff.sides import Sides
from opatlas.catalog.names import Key
from opatlas.model import EVIDENCE, SOURCE_TREE, Catalog, Evidence, Inspection, replace
from opatlas.plumbing.errors import counted, some

__all__ = ["SECTIONS", "Change", "Diff", "Sides", "compare", "compare_sides", "in_sections"]

SECTIONS = ("Breaking changes", "Added", "Changed", "Documentation")


class Uncompared(NamedTuple):
    """Differences that may not be real changes, because only one side was inspected for them."""

    device: str
    inspected_in: Side
    unread: str  # what the other side could not read, if that is the cause
    measured: bool  # the cause is that the other side did not make the same calls
    differences: list[Change]
    is_table: bool = False  # the side that looked is a support table

    @property
    def operators(self) -> list[str]:
        return list(dict.fromkeys(change.operator for change in self.differences))

    @property
    def sentence(self) -> str:
        listed, side = some(self.operators), self.inspected_in
        other = "new" if side == "old" else "old"
        if self.is_table:
            return f"On {self.device}, only the table has an answer for {listed}."
        if self.measured:
            return f"Only the {side} side measured some calls on {self.device}, of {listed}."
        if self.unread:
            return f"On the {other} side, {self.unread}. That may hide all or part of {listed}."
        return (
            f"{self.device} was not inspected on the {other} side. The {side} side "
            f"has kernels for {listed}."
        )


@dataclass(frozen=True)
class Diff:
    old: tuple[Inspection, ...]
    new: tuple[Inspection, ...]
    changes: list[Change]  # in the order of `sections`
    uncompared: list[Uncompared]

    @cached_property
    def sections(self) -> dict[str, list[Change]]:
        """The changes under their headings, the breaking ones first."""
        sections: dict[str, list[Change]] = {}
        for change in self.changes:
            sections.setdefault(SECTIONS[_section(change)], []).append(change)
        return sections

    @property
    def headline(self) -> str:
        sides = [dict.fromkeys(map(_release, side)) for side in (self.old, self.new)]
        # What both sides share, such as a backend beside two releases, is not named.
        old, new = (
            " and ".join([name for name in own if name not in other] or own)
            for own, other in (sides, sides[::-1])
        )
        between = f" from {old} to {new}" if old and new and old != new else ""
        if not self.changes:
            return f"No changes{between}."
        operators = len({(change.domain, change.name) for change in self.changes})
        breaking = sum(change.breaking for change in self.changes)
        return (
            f"{counted(len(self.changes), 'change')} in {counted(operators, 'operator')}{between}; "
            f"{breaking or 'none'} breaking."
        )


def compare(old: Catalog, new: Catalog) -> Diff:
    """Compare two catalogues, each as its newest builds report it."""
    old, new = choose(old), choose(new)
    if is_support_table(old) != is_support_table(new):
        return _with_table(old, new)
    return compare_sides(Sides(old, new))


def compare_sides(sides: Sides, only: Key | None = None) -> Diff:
    """Compare all operators, or just `only`. Its function bodies may still call the others."""
    old, new = sides.catalogs
    first_tiers = (*old.tiers, "")[0], (*new.tiers, "")[0]
    doubts = {"removed": Doubts(old, new, "old"), "added": Doubts(new, old, "new")}
    known_from = _evidence((*old.inspected, *new.inspected))
    changes: list[Change] = []
    uncompared: dict[Doubt, list[Change]] = {}
    for key in [only] if only else sides.keys:
        ours, theirs = sides.pair(key)
        for change in compare_operators(ours, theirs, first_tiers, sides.changed_verdicts(key)):
            side = doubts.get(change.kind)
            found = side.about(change) if side else set()
            for doubt in found:
                uncompared.setdefault(doubt, []).append(change)
            if not found:
                evidence = change.evidence or known_from.get(change.domain, "")
                changes.append(replace(change, evidence=evidence))
    gaps = [Uncompared(*doubt, uncompared[doubt]) for doubt in sorted(uncompared)]
    return Diff(old.inspected, new.inspected, in_sections(changes), gaps)


def in_sections(changes: Iterable[Change]) -> list[Change]:
    return sorted(changes, key=_section)


def _with_table(old: Catalog, new: Catalog) -> Diff:
    side: Side = "old" if is_support_table(old) else "new"
    changes: list[Change] = []
    unknown: dict[str, list[Change]] = {}
    for change, is_known in drift(old, new, True) if side == "old" else drift(new, old, False):
        (changes if is_known else unknown.setdefault(change.device, [])).append(change)
    gaps = [
        Uncompared(device, side, "", False, unknown[device], True) for device in sorted(unknown)
    ]
    return Diff(old.inspected, new.inspected, in_sections(changes), gaps)


def _evidence(inspected: tuple[Inspection, ...]) -> dict[str, Evidence]:
    """How each domain's operators are known: from the weakest source that may have listed them."""
    listing = (seen for seen in inspected if seen.evidence not in ("measured", ""))
    weakest_last = sorted(listing, key=lambda seen: EVIDENCE.index(seen.evidence))
    return {domain: seen.evidence for seen in weakest_last for domain in seen.domains}


def _section(change: Change) -> int:
    if change.breaking:
        return 0
    return 3 if change.area == "documentation" else 1 if change.kind == "added" else 2


def _release(seen: Inspection) -> str:
    if seen.build == SOURCE_TREE and not seen.version:  # the library's commit, not the framework's
        return f"revision {seen.revision[:12]}" if seen.revision else "a source tree"
    return seen.name if seen.version else f"{seen.name} {seen.revision[:12]}".strip()
