"""What differs between two catalogues."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Literal, NamedTuple

from opatlas.catalog.diff.change import Change
from opatlas.catalog.diff.operators import compare_operators
from opatlas.model import SOURCE_TREE, Catalog, Inspection, Operator

__all__ = ["Change", "Diff", "Uncompared", "compare"]

Side = Literal["old", "new"]
Unseen = dict[Side, set[tuple[str, str]]]
_SECTIONS = ("Breaking changes", "Added", "Changed", "Documentation")
_EXAMPLES = 5


class Uncompared(NamedTuple):
    """A device that only one side inspected, so that its differences may not be changes."""

    device: str
    inspected_in: Side
    differences: list[Change]

    @property
    def operators(self) -> list[str]:
        return list(dict.fromkeys(change.operator for change in self.differences))

    @property
    def sentence(self) -> str:
        names = self.operators
        more = f" and {len(names) - _EXAMPLES} more" if len(names) > _EXAMPLES else ""
        other = "new" if self.inspected_in == "old" else "old"
        return (
            f"{self.device} was not inspected on the {other} side. The {self.inspected_in} side "
            f"has kernels for {', '.join(names[:_EXAMPLES])}{more}."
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
            sections.setdefault(_SECTIONS[_section(change)], []).append(change)
        return sections

    @property
    def headline(self) -> str:
        old, new = _releases(self.old), _releases(self.new)
        between = f" from {old} to {new}" if old and new and old != new else ""
        if not self.changes:
            return f"No changes{between}."
        operators = len({(change.domain, change.name) for change in self.changes})
        breaking = sum(change.breaking for change in self.changes)
        return (
            f"{_count(len(self.changes), 'change')} in {_count(operators, 'operator')}{between}; "
            f"{breaking or 'none'} breaking."
        )


def compare(
    old: Catalog, new: Catalog, wanted: Callable[[Operator], bool] = lambda operator: True
) -> Diff:
    before = {op.key: op for op in old.operators if wanted(op)}
    after = {op.key: op for op in new.operators if wanted(op)}
    first_tiers = (*old.tiers, "")[0], (*new.tiers, "")[0]
    unseen: Unseen = {"old": _unseen(old, new), "new": _unseen(new, old)}
    changes: list[Change] = []
    uncompared: dict[tuple[str, Side], list[Change]] = {}
    for key in sorted(before | after):
        ours, theirs = before.get(key), after.get(key)
        for change in compare_operators(ours, theirs, first_tiers):
            if doubts := _doubts(change, ours or theirs, unseen):
                for doubt in doubts:
                    uncompared.setdefault(doubt, []).append(change)
            else:
                changes.append(change)
    changes.sort(key=_section)
    gaps = [Uncompared(*doubt, uncompared[doubt]) for doubt in sorted(uncompared)]
    return Diff(old.inspected, new.inspected, changes, gaps)


def _unseen(ours: Catalog, theirs: Catalog) -> set[tuple[str, str]]:
    """Each `(domain, device)` that `ours` saw and `theirs` did not."""

    def in_full(catalog: Catalog) -> set[tuple[str, str]]:
        return {pair for seen in catalog.inspected for pair in product(seen.domains, seen.devices)}

    def listed(catalog: Catalog) -> set[tuple[str, str]]:
        return {(op.domain, k.device) for op in catalog.operators for k in op.implementations}

    # By naming the devices that it inspected, a side says that it did not inspect the others.
    stated = {domain for domain, _ in in_full(theirs)}
    absent = {pair for pair in listed(ours) - listed(theirs) if pair[0] in stated and pair[1]}
    domains = stated.union(operator.domain for operator in theirs.operators)
    domains -= _from_trees(ours) & _from_trees(theirs)
    return {pair for pair in (in_full(ours) | absent) - in_full(theirs) if pair[0] in domains}


def _from_trees(catalog: Catalog) -> set[str]:
    """Domains read from source alone. A build may lack a device, but a tree shows all it has."""
    trees = {d for seen in catalog.inspected if seen.build == SOURCE_TREE for d in seen.domains}
    builds = (seen for seen in catalog.inspected if seen.devices and seen.build != SOURCE_TREE)
    return trees.difference(*(seen.domains for seen in builds))


def _doubts(change: Change, operator: Operator | None, unseen: Unseen) -> set[tuple[str, Side]]:
    """The devices whose absence from one side's inspection would explain a change."""
    if not operator or change.kind == "changed":
        return set()
    side: Side = "old" if change.kind == "removed" else "new"
    if change.area == "operator":  # a build without a device also lacks the operators for it alone
        devices = {kernel.device for kernel in operator.implementations}
    else:
        devices = {change.device}
    explained = all((change.domain, device) in unseen[side] for device in devices)
    return {(device, side) for device in devices} if explained else set()


def _section(change: Change) -> int:
    if change.breaking:
        return 0
    return 3 if change.area == "documentation" else 1 if change.kind == "added" else 2


def _releases(inspected: tuple[Inspection, ...]) -> str:
    names = (f"{seen.framework} {seen.version or seen.revision[:12]}".strip() for seen in inspected)
    return " and ".join(dict.fromkeys(names))


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"
