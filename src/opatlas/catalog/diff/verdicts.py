"""What runs now and did not before, and the reverse: the difference of two sides' verdicts."""

from collections.abc import Container, Iterator
from itertools import product

from opatlas.catalog.diff.cells import Cell, Overlay, TooManyCells
from opatlas.catalog.diff.change import Change, Combination, spelled
from opatlas.catalog.diff.transitions import (
    RUNNING,
    State,
    Transition,
    has_stopped_running,
    transitions,
)
from opatlas.catalog.support import Support
from opatlas.catalog.support.axes import OTHER_TYPES
from opatlas.catalog.support.coverage import Box, Coverage, joined
from opatlas.catalog.support.reasons import Why
from opatlas.catalog.support.specification import overloads
from opatlas.catalog.support.target import Target
from opatlas.catalog.support.turning_points import version_order
from opatlas.model import EVIDENCE, Evidence, Operator, Version, replace, version_key

Side = tuple[Support, Operator]


def compare_verdicts(old: Side, new: Side, skipped: Container[str]) -> Iterator[Change]:
    sides = old, new
    kernels = [kernel for _, operator in sides for kernel in operator.implementations]
    places = {(device, "") for support, op in sides for device in support.inspected.devices_of(op)}
    for support, operator in sides:
        for kernel in operator.implementations:
            target = kernel.device and kernel.engine and Target(support, operator, kernel.device)
            places.add((kernel.device, target.candidates.special_engine(kernel) if target else ""))
    names = dict.fromkeys(name for _, operator in sides for name in overloads(operator))
    for (device, engine), overload in product(sorted(places), names):
        if device in skipped:
            continue
        points = {point for of, op in sides for point in of.turning_points.of(op, device)}
        versions: list[Version | None] = [*sorted(points, key=version_order)]
        place = next((k.location for k in kernels[::-1] if k.device == device and k.location), None)
        for change in _through_versions(old, new, device, overload, engine, versions or [None]):
            yield replace(change, device=device, engine=engine, overload=overload, location=place)


def _through_versions(
    old: Side, new: Side, device: str, overload: str, engine: str, versions: list[Version | None]
) -> list[Change]:
    """A change is listed for the version where it begins, and for each later schema."""
    described = {schema.version for _, operator in (old, new) for schema in operator.schemas}
    found: dict[object, Change] = {}
    changes: list[Change] = []
    for version in versions:
        before, after = (Target(*side, device, version, overload, engine) for side in (old, new))
        previous, changes = changes, []
        if _is_comparable(before, after):
            was, now = old[0].cover(before), new[0].cover(after)
            changes += _at_version(before, after, was, now) if was is not now else ()
        for change in changes:
            if version is None or version in described or change not in previous:
                key = change.kind, change.wording, change.values, change.breaking
                listed = found.get(key, change).versions + (() if version is None else (version,))
                found[key] = replace(change, versions=listed)
    return list(found.values())


def _at_version(old: Target, new: Target, before: Coverage, after: Coverage) -> Iterator[Change]:
    overlay = Overlay(before, after)
    try:
        cells = list(overlay.cells(compares_calls=_has_table(old) and _has_table(new)))
    except TooManyCells:
        if old.operator.implementations != new.operator.implementations:
            wording = "The kernels changed in too many ways to list, and may cover less."
            yield Change("changed", "kernel", wording, breaking=True)
        return
    for kind in sorted({cell.measured_once for cell in cells if cell.measured_once}):
        yield Change(kind, "measurement", "Measured on one side only.")
    if is_new := _is_new_version(old, new):
        cells = [cell._replace(before=old.no_kernel(Why.STATED(""))) for cell in cells]
    groups: dict[tuple[Transition, Evidence], list[Box]] = {}
    for cell in cells:
        for step in transitions(cell.before, cell.after, old.engine):
            if _is_own(step, old, new) and not _is_only_better_known(step, cell, old, new):
                groups.setdefault((step, _evidence(cell)), []).append(cell.box)
    had = _has_kernel(old) and not is_new
    stated = old.kernels.listed.keys() | new.kernels.listed.keys()
    for (step, evidence), boxes in groups.items():
        is_all_named = evidence == "measured"
        types = (_named(overlay, box, stated, is_all_named) for box in joined(boxes))
        yield _worded(step, evidence, tuple(filter(None, types)), had, _has_kernel(new))


def _is_comparable(old: Target, new: Target) -> bool:
    """False for a removed overload or a newly loadable opset: comparing schemas reports those."""
    if not new.specified or (_is_described(old) and not _is_described(new)):
        return False
    if new.runtime and new.runtime.refusal(new.version) and not _has_ceiling(old):
        return False  # the old side does not say which opsets it loads
    is_too_new = old.runtime and old.runtime.refusal(old.version)
    return not is_too_new or new.specified.version == new.version


def _has_ceiling(target: Target) -> bool:
    return bool(target.runtime and target.runtime.ceiling)


def _is_new_version(old: Target, new: Target) -> bool:
    """Whether the version's schema is new, and the old side does not say which opsets it loads."""
    was, now = (side.specified.version if side.specified else None for side in (old, new))
    return was is not None and version_key(was) < version_key(now) and not _has_ceiling(old)


def _is_described(target: Target) -> bool:
    return any(schema.overload == target.overload for schema in target.operator.schemas)


def _has_table(target: Target) -> bool:
    """Whether a side has a table of results for the device, which lists every call that runs."""
    builds = (run.build for run in target.support.inspected.runtimes(target.operator.domain))
    return any(target.device in build.measured and not build.hardware for build in builds)


def _is_own(step: Transition, old: Target, new: Target) -> bool:
    """False if a device's change only repeats that a composite kernel was added or removed."""
    is_shared = State.COMPOSITE in (step.before, step.after) and step.kind != "changed"
    has_changed = old.candidates.is_composite != new.candidates.is_composite
    return not (old.device and is_shared and has_changed)


def _is_only_better_known(step: Transition, cell: Cell, old: Target, new: Target) -> bool:
    """A call shows that an operator runs, but only a list of kernels shows a cast or a function."""
    unlisted = [v for v, of in ((cell.before, old), (cell.after, new)) if not of.is_seen_in_full]
    is_call_alone = any(v.evidence == "measured" and v.status == "native" for v in unlisted)
    return is_call_alone and not step.needs and {step.before, step.after} <= RUNNING


def _evidence(cell: Cell) -> Evidence:
    """A change is no better known than the weaker of its verdicts."""
    if has_stopped_running(cell.before, cell.after):
        return "measured"
    known = filter(None, (cell.before.evidence, cell.after.evidence))
    return max(known, key=EVIDENCE.index, default="")


def _named(overlay: Overlay, box: Box, stated: set[str], is_all_named: bool) -> Combination:
    """The types to name in a change. Skip parameters with one type, or with no restriction."""
    named = {}
    for position, ((name, every), types) in enumerate(zip(overlay.axes.items(), box, strict=True)):
        is_stated = (is_all_named or name in stated) and (len(every) > 1 or not position)
        if len(types) < len(every) or (is_stated and OTHER_TYPES not in types):
            named[name] = types
    return named


def _worded(
    step: Transition, evidence: Evidence, types: tuple[Combination, ...], had: bool, has: bool
) -> Change:
    """`had` and `has` say whether the old and the new side have any kernel there."""
    listed, values = spelled(types)
    was, now = step.before.value[1], step.after.value[0]
    is_cast = step.after is State.CAST
    noun = "composite kernel" if State.COMPOSITE in (step.before, step.after) else "kernel"
    wording = f"{listed or 'It'} {now}; before, it {was}."
    if step.needs:
        wording, values = f"{listed or 'It'} now needs {{}}.", (*values, (step.needs,))
    elif evidence != "measured" and step.kind == "removed" and had and not has:
        wording = f"The {noun} was removed{'; it ran ' if types else ''}{listed}."
    elif evidence != "measured" and step.kind == "removed":
        wording = f"No longer runs {listed}." if types else "It no longer runs."
    elif evidence != "measured" and step.kind == "added" and has and not (had or is_cast):
        wording = f"New {noun}{' for ' if types else ''}{listed}."
    elif evidence != "measured" and step.kind == "added" and step.after is State.NATIVE:
        wording = f"Now also runs {listed}." if types else "It now runs."
    change = Change(
        step.kind, "kernel", wording, values, step.breaking, types=types, evidence=evidence
    )
    return replace(change, kind="changed", area="measurement") if evidence == "measured" else change


def _has_kernel(target: Target) -> bool:
    kernels = target.kernels.kernels if target.device else target.candidates.deviceless
    return bool(kernels or (not target.device and target.generic.kernels))
