"""Why something may be missing from one side although it exists: that side did not look."""

import posixpath
from itertools import product
from typing import Literal, NamedTuple

from opatlas.catalog.diff.change import Change
from opatlas.model import SOURCE_TREE, Catalog, Operator, Unread
from opatlas.model.places import places
from opatlas.model.private import declares

Side = Literal["old", "new"]


class Doubt(NamedTuple):
    device: str
    inspected_in: Side
    unread: str = ""
    measured: bool = False


class Doubts:
    """Finds why `theirs` may lack something that `ours` has. `side` says which side `ours` is."""

    def __init__(self, ours: Catalog, theirs: Catalog, side: Side) -> None:
        self._side = side
        self._ours = {operator.key: operator for operator in ours.operators}
        self._theirs = {operator.key: operator for operator in theirs.operators}
        self._unseen = unseen(ours, theirs)
        self._domains = {domain for seen in theirs.inspected for domain in seen.domains}
        self._shared = {gap for seen in ours.inspected for gap in seen.unread}
        self._unread = [(gap, seen.domains) for seen in theirs.inspected for gap in seen.unread]

    def about(self, change: Change) -> set[Doubt]:
        if change.area == "measurement":
            return {Doubt(change.device, self._side, measured=True)}
        if not (operator := self._ours.get((change.domain, change.name))):
            return set()
        if change.area == "operator":  # a build without a device also lacks the operators for it
            devices = {kernel.device for kernel in operator.implementations}
        else:
            devices = {change.device}
        if devices and all((change.domain, device) in self._unseen for device in devices):
            return {Doubt(device, self._side) for device in devices}
        if change.area == "interface" and self._has_schema(change):
            return set()  # both sides read it, and it differs
        for gap, domains in self._unread:
            if gap.digests and declares(gap, operator):
                return {Doubt("", self._side, gap.reason)}
            # A file that neither side read explains no difference, unless the operator is in it.
            if gap in self._shared and not _is_in_file(operator, gap):
                continue
            # An unread file may also explain a whole missing domain, if it was that domain's only
            # file.
            in_reach = change.domain in domains or change.domain not in self._domains
            if in_reach and _may_hold(gap, operator, devices):
                return {Doubt("", self._side, gap.reason)}
        return set()

    def _has_schema(self, change: Change) -> bool:
        key = next(iter(change.versions), None), change.overload
        return any(schema.key == key for schema in self._theirs[change.domain, change.name].schemas)


def _is_in_file(operator: Operator, gap: Unread) -> bool:
    name = posixpath.basename(gap.file)
    return any(posixpath.basename(place.path) == name for place in places(operator))


def _may_hold(gap: Unread, operator: Operator, devices: set[str]) -> bool:
    return all(gap.may_concern(operator, device) for device in devices or [""])


def unseen(ours: Catalog, theirs: Catalog) -> set[tuple[str, str]]:
    """Each `(domain, device)` that was inspected for `ours` and not for `theirs`."""

    def listed(catalog: Catalog) -> set[tuple[str, str]]:
        return {(op.domain, k.device) for op in catalog.operators for k in op.implementations}

    # By naming the devices that it inspected, a side says that it did not inspect the others.
    stated = {domain for domain, _ in in_full(theirs)}
    absent = {pair for pair in listed(ours) - listed(theirs) if pair[0] in stated and pair[1]}
    domains = stated.union(operator.domain for operator in theirs.operators)
    missed = {pair for pair in (in_full(ours) | absent) - in_full(theirs) if pair[0] in domains}
    # A build for one more device may have a domain of its own for it.
    for seen in ours.inspected:
        if seen.build != SOURCE_TREE:
            devices = {device for domain, device in missed if domain in seen.domains}
            missed.update(product(set(seen.domains) - domains, devices))
    trees = from_trees(ours) & from_trees(theirs)
    return {pair for pair in missed if pair[0] not in trees}


def in_full(catalog: Catalog) -> set[tuple[str, str]]:
    return {pair for seen in catalog.inspected for pair in product(seen.domains, seen.devices)}


def from_trees(catalog: Catalog) -> set[str]:
    """Domains read from source alone. A build may lack a device, but a tree shows all it has."""
    trees = {d for seen in catalog.inspected if seen.build == SOURCE_TREE for d in seen.domains}
    builds = (seen for seen in catalog.inspected if seen.devices and seen.build != SOURCE_TREE)
    return trees.difference(*(seen.domains for seen in builds))
