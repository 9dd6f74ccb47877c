"""Pairing the old and the new verdicts by groups of types, since combinations are too many."""

from collections.abc import Iterator
from functools import reduce
from itertools import product
from math import prod
from operator import and_
from typing import NamedTuple

from opatlas.catalog.diff.change import Kind
from opatlas.catalog.diff.transitions import has_stopped_running
from opatlas.catalog.support.axes import OTHER_TYPES
from opatlas.catalog.support.coverage import COMBINATION_LIMIT, Box, Coverage
from opatlas.catalog.support.reasons import Why
from opatlas.catalog.support.verdict import Verdict


class TooManyCells(Exception):
    pass


class Cell(NamedTuple):
    """Combinations of types that get one verdict on the old side, and one on the new."""

    box: Box
    before: Verdict
    after: Verdict
    # "removed" if only the old side made the call, "added" if only the new one did. Both verdicts
    # are then those of the registrations.
    measured_once: Kind | None


class Overlay:
    def __init__(self, old: Coverage, new: Coverage) -> None:
        self._sides = old, new
        renamed = _renamed(old, new)
        self._old_names = {after: before for before, after in renamed.items()}
        old_axes = {renamed.get(name, name): types for name, types in old.axes.items()}
        # A side that runs nothing says no for all types, although it may not name any.
        names = [name for name in new.axes if name in old_axes or not _may_run(old)]
        names += [name for name in old_axes if name not in new.axes and not _may_run(new)]
        self.axes = {
            name: tuple(dict.fromkeys((*new.axes.get(name, ()), *old_axes.get(name, ()))))
            for name in names
        }

    def cells(self, compares_calls: bool) -> Iterator[Cell]:
        """Unless `compares_calls` is set, ignore a measurement that only one side has."""
        old, new = self._sides
        classes = []
        for name, types in self.axes.items():
            before, after = _regions(old, self._old_names.get(name, name)), _regions(new, name)
            groups: dict[tuple[int, int], list[str]] = {}
            for kind in types:
                groups.setdefault((_mask(before, kind), _mask(after, kind)), []).append(kind)
            classes.append(groups.items())
        if prod(map(len, classes)) > COMBINATION_LIMIT or not (old.is_whole and new.is_whole):
            raise TooManyCells
        for cell in product(*classes):
            masks = [reduce(and_, (masks[side] for masks, _ in cell), -1) for side in (0, 1)]
            was, now = _verdict(old, masks[0]), _verdict(new, masks[1])
            once: Kind | None = None
            is_one_sided = (was.evidence == "measured") != (now.evidence == "measured")
            # A kernel that refuses the call is no gain, and its removal is no loss.
            is_settled = (was.is_refusal and now.is_refusal) or has_stopped_running(was, now)
            if is_one_sided and not (compares_calls or is_settled):
                once = "removed" if was.evidence == "measured" else "added"
                was, now = _verdict(old, masks[0], False), _verdict(new, masks[1], False)
            yield Cell(tuple(tuple(types) for _, types in cell), was, now, once)


def _may_run(coverage: Coverage) -> bool:
    target = coverage.target
    has_kernels = target.kernels.kernels or target.generic.kernels or target.candidates.deviceless
    return not target.refusal and bool(has_kernels or target.measured or coverage.best.runs)


def _renamed(old: Coverage, new: Coverage) -> dict[str, str]:
    """The new name of each type parameter that an input at the same position had before."""
    was, now = old.target.schema, new.target.schema
    pairs = zip(was.inputs, now.inputs, strict=False) if was and now else ()
    gone, come = old.axes.keys() - new.axes, new.axes.keys() - old.axes
    return {a.type: b.type for a, b in pairs if a.type in gone and b.type in come}


def _regions(coverage: Coverage, name: str) -> dict[str, int] | None:
    """For each type of a parameter, the regions that have it, as the bits of a number."""
    if name not in coverage.axes:
        return None
    position, masks = list(coverage.axes).index(name), dict[str, int]()
    for number, region in enumerate(coverage.regions):
        for kind in region.box[position]:
            masks[kind] = masks.get(kind, 0) | 1 << number
    return masks


def _mask(masks: dict[str, int] | None, kind: str) -> int:
    return -1 if masks is None else masks.get(kind, masks.get(OTHER_TYPES, 0))


def _verdict(coverage: Coverage, mask: int, is_measured: bool = True) -> Verdict:
    """The verdict of the best region in a mask."""
    if not mask:
        return coverage.target.invalid(Why.STATED("the schema does not allow it"))
    region = coverage.regions[(mask & -mask).bit_length() - 1]
    if is_measured:
        return region.verdict if coverage.axes else coverage.untyped
    sample = {name: types[0] for name, types in zip(coverage.axes, region.box, strict=True)}
    return coverage.target.unmeasured_verdict(sample)
