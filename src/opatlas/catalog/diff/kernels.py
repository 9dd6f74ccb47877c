"""What a device runs now and did not before, and the reverse.

Coverage is compared, not registrations: splitting a range or a list of types loses nothing.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from opatlas.catalog.diff.change import Change, Combination, Kind, Value
from opatlas.catalog.diff.combinations import Box, TooIntricate, subtract
from opatlas.dtypes import type_order
from opatlas.model import Implementation, Operator, Version, replace, version_key

OTHERS = "others"  # the values that no kernel names, where no schema lists what is allowed
_WORK_LIMIT = 200_000  # versions times kernels

Kernels = Sequence[Implementation]
Point = Version | None


class _Side(NamedTuple):
    operator: Operator
    overload: str
    kernels: Kernels

    @property
    def declared(self) -> dict[str, set[str]]:
        """The types that any version allows for each type parameter."""
        declared: dict[str, set[str]] = {}
        for schema in self.operator.schemas:
            for item in schema.type_constraints if schema.overload == self.overload else ():
                declared.setdefault(item.name, set()).update(item.types or [OTHERS])
        return declared

    @property
    def versions(self) -> list[Version]:
        schemas = (s for s in self.operator.schemas if s.overload == self.overload)
        return [schema.version for schema in schemas if schema.version is not None]

    def at(self, point: Point) -> list[Implementation]:
        if point is None:
            return list(self.kernels)
        since = [v for v in self.versions if version_key(v) <= version_key(point)]
        return [k for k in self.kernels if _serves(k, since[-1] if since else point)]


def _serves(kernel: Implementation, since: Version) -> bool:
    if not kernel.versions:
        return True
    first, last = kernel.versions
    if last is None:
        return first == since
    return version_key(first) <= version_key(since) <= version_key(last)


def compare_kernels(old: Operator, new: Operator) -> Iterator[Change]:
    if old.implementations == new.implementations:
        return
    before, after = _grouped(old), _grouped(new)
    for group in sorted(before | after):
        device, engine, overload, composite = group
        ours, theirs = before.get(group, []), after.get(group, [])
        if _registrations(ours) == _registrations(theirs):
            continue
        noun = "composite kernel" if composite else "kernel"
        sides = _Side(old, overload, ours), _Side(new, overload, theirs)
        try:
            changes = list(_coverage(*sides, noun))
        except TooIntricate:
            wording = f"The {noun}s changed in too many ways to list, and may cover less."
            changes = [Change("changed", "kernel", wording, breaking=True)]
        if ours and theirs:
            changes += _conditions(ours, theirs)
        place = next((kernel.location for kernel in theirs if kernel.location), None)
        for change in changes or [_reregistered(ours, theirs, noun)]:
            yield replace(change, device=device, engine=engine, overload=overload, location=place)


def _grouped(operator: Operator) -> dict[tuple[str, str, str, bool], list[Implementation]]:
    groups: dict[tuple[str, str, str, bool], list[Implementation]] = {}
    for kernel in operator.implementations:
        group = kernel.device, kernel.engine, kernel.overload, kernel.composite
        groups.setdefault(group, []).append(kernel)
    return groups


def _registrations(kernels: Kernels) -> set[object]:
    """Whatever their order, and wherever they stand in the code."""
    return {
        (
            replace(kernel, location=None, types=None, constraints=None),
            frozenset((name, frozenset(values)) for name, values in _limits(kernel).items()),
        )
        for kernel in kernels
    }


def _limits(kernel: Implementation) -> Combination:
    return {name: values for name, values in (kernel.types | kernel.constraints).items() if values}


def _coverage(old: _Side, new: _Side, noun: str) -> Iterator[Change]:
    axes = _axes(old, new)
    points = _points(old, new)
    if len(points) * (len(old.kernels) + len(new.kernels) + len(points)) > _WORK_LIMIT:
        raise TooIntricate
    directions: tuple[tuple[Kind, _Side, _Side], ...] = (("removed", old, new), ("added", new, old))
    for kind, ours, theirs in directions:
        found: dict[tuple[bool, tuple[Box, ...]], list[Point]] = {}
        for point in points:
            if kind == "removed" and _only_in(point, new, old):
                continue
            others = [] if _only_in(point, ours, theirs) and kind == "added" else theirs.at(point)
            if boxes := subtract(_boxes(ours.at(point), axes), _boxes(others, axes)):
                found.setdefault((not others, tuple(boxes)), []).append(point)
        for (whole, differing), where in found.items():
            types = tuple(_combination(box, axes, ours.kernels) for box in differing)
            versions = tuple(point for point in where if point is not None)
            yield replace(_worded(kind, noun, whole, types), versions=versions)


def _only_in(point: Point, ours: _Side, theirs: _Side) -> bool:
    """Whether it is a version of the operator that the other side never heard of."""
    newest = max(map(version_key, theirs.versions), default=None)
    return newest is not None and point in ours.versions and version_key(point) > newest


def _points(old: _Side, new: _Side) -> list[Point]:
    """The versions at which coverage can change."""
    ranges = [kernel.versions for kernel in (*old.kernels, *new.kernels) if kernel.versions]
    if not ranges:
        return [None]
    points = {*old.versions, *new.versions}
    if not points:
        points = {first for first, _ in ranges}
        points.update(last + 1 if isinstance(last, int) else last for _, last in ranges if last)
    return sorted(points, key=lambda point: (version_key(point), str(point)))


def _axes(old: _Side, new: _Side) -> dict[str, frozenset[str]]:
    """Every value of each parameter that can be compared: not one that a side knows nothing of."""
    declared = old.declared, new.declared
    axes: dict[str, set[str]] = {}
    for kernel in (*new.kernels, *old.kernels):
        for name, values in _limits(kernel).items():
            axes.setdefault(name, set()).update(values)
    for side, parameters in zip((old, new), declared, strict=True):
        stated = {name for kernel in side.kernels for name in _limits(kernel)}
        typed = {name for kernel in (*new.kernels, *old.kernels) for name in kernel.types}
        is_free = all(kernel.types_known for kernel in side.kernels)
        for name in typed - stated if side.kernels else ():
            if not (is_free and (name in parameters or not side.operator.schemas)):
                axes.pop(name, None)
    return {
        name: frozenset(values.union(*(side.get(name, ()) for side in declared)))
        | frozenset(() if name in declared[0] or name in declared[1] else [OTHERS])
        for name, values in axes.items()
    }


def _boxes(kernels: Kernels, axes: dict[str, frozenset[str]]) -> list[Box]:
    return [
        tuple(frozenset(limits.get(name, every)) for name, every in axes.items())
        for limits in map(_limits, kernels)
    ]


def _combination(box: Box, axes: dict[str, frozenset[str]], kernels: Kernels) -> Combination:
    """Without the parameters that are free."""
    stated = {name for kernel in kernels for name in _limits(kernel)}
    return {
        name: tuple(sorted(values, key=lambda value: (value == OTHERS, type_order(value))))
        for (name, every), values in zip(axes.items(), box, strict=True)
        if values != every or (name in stated and OTHERS not in values)
    }


def _worded(kind: Kind, noun: str, whole: bool, types: tuple[Combination, ...]) -> Change:
    types = tuple(filter(None, types))
    listed = "; ".join(" with ".join(["{} = {}"] * len(combination)) for combination in types)
    values: list[Value] = [part for each in types for pair in each.items() for part in pair]
    if kind == "added":
        wording = "Now also runs " if not whole else f"New {noun} for " if types else f"New {noun}"
    elif whole:
        wording = f"The {noun} was removed{'; it ran ' if types else ''}"
    else:
        wording = "No longer runs "
    return Change(
        kind, "kernel", f"{wording}{listed}.", tuple(values), kind == "removed", types=types
    )


def _conditions(old: Kernels, new: Kernels) -> Iterator[Change]:
    before, after = (sorted({kernel.condition for kernel in side}) for side in (old, new))
    if before != after:
        shown = (tuple(condition or "none" for condition in side) for side in (before, after))
        narrowed = "" not in after and not set(before) <= set(after)
        wording = "The build condition changed from {} to {}."
        yield Change("changed", "kernel", wording, tuple(shown), narrowed)


def _reregistered(old: Kernels, new: Kernels, noun: str) -> Change:
    """A difference that gains and loses nothing that is known."""
    if not (old and new):
        wording = f"The {noun} was {'removed' if old else 'added'}, for no known version."
        return Change("removed" if old else "added", "kernel", wording)
    symbols = [{kernel.symbol or "none" for kernel in side} for side in (old, new)]
    parameters = [{name for kernel in side for name in kernel.types} for side in (old, new)]
    for what, (before, after) in (("stated type parameters", parameters), ("symbol", symbols)):
        if before != after:
            shown = tuple(tuple(sorted(side)) or ("none",) for side in (before, after))
            return Change("changed", "kernel", f"The {what} changed from {{}} to {{}}.", shown)
    return Change("changed", "kernel", "Registered differently, with the same coverage.")
