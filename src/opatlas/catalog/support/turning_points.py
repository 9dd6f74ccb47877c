"""The versions at which an operator's verdicts may change. In between, one verdict serves all."""

from bisect import bisect_right
from collections.abc import Callable, Iterable

from opatlas.catalog.support.inspected import Inspected
from opatlas.model import Operator, Version, version_key


class TurningPoints:
    def __init__(
        self, inspected: Inspected, called_by: Callable[[Operator], list[Operator]]
    ) -> None:
        self._inspected, self._called_by = inspected, called_by
        self._all: dict[object, list[Version]] = {}
        self._own: dict[object, set[Version]] = {}

    def of(self, operator: Operator, device: str | None = None) -> list[Version]:
        """Oldest first. Without a device, those of all devices."""
        if (key := (operator.key, device)) not in self._all:
            involved = operator, *self._called_by(operator)
            points = set().union(*[self._of_facts(each, device) for each in involved])
            self._all[key] = sorted(_since_first(points, operator), key=version_order)
        return self._all[key]

    def settled(self, operator: Operator, device: str, version: Version | None) -> Version | None:
        """The oldest opset from which the verdicts on a device are those of `version`."""
        if not isinstance(version, int):
            return version
        points = self.of(operator, device)
        if str in map(type, points):  # a range that ends at "1.5" has no known next version
            return version
        at = bisect_right(points, version)
        return points[at - 1] if at else version

    def _of_facts(self, operator: Operator, device: str | None) -> set[Version]:
        if (key := (operator.key, device)) in self._own:
            return self._own[key]
        points = {schema.version for schema in operator.schemas}
        for kernel in operator.implementations:
            if kernel.versions and (device is None or kernel.device in ("", device)):
                first, last = kernel.versions
                points.update((first, last + 1 if isinstance(last, int) else None))
        for body in (body for schema in operator.schemas for body in schema.expansions):
            points.update((body.since, body.until + 1 if body.until else None))
        points.update(c.version for c in operator.observations if device in (None, c.device))
        for each in self._inspected.devices_of(operator) if device is None else [device]:
            if ceiling := self._inspected.ceiling(operator.domain, each):
                is_begun = any(p is not None and version_key(p) <= (ceiling,) for p in points)
                points.update([ceiling + 1] if is_begun else [ceiling, ceiling + 1])
        return self._own.setdefault(key, _since_first(points, operator))


def version_order(version: Version | None) -> tuple[tuple[int, ...], str]:
    return version_key(version), str(version)


def _since_first(points: Iterable[Version | None], operator: Operator) -> set[Version]:
    start = version_key(operator.schemas[0].version) if operator.schemas else ()
    return {point for point in points if point is not None and version_key(point) >= start}
