"""Pairing the operators of two catalogues, and finding those whose verdicts may differ."""

from collections.abc import Sequence
from functools import cache

from opatlas.catalog.diff.change import Change
from opatlas.catalog.diff.verdicts import compare_verdicts
from opatlas.catalog.names import Key
from opatlas.catalog.support import Support
from opatlas.model import Catalog, Operator, version_key
from opatlas.model.builds import without_builds


class Sides:
    def __init__(self, old: Catalog, new: Catalog, supports: Sequence[Support] = ()) -> None:
        """Pass `supports` for the verdicts if `old` and `new` are parts of larger catalogues."""
        self.catalogs = old, new
        self._old, self._new = supports or map(Support, self.catalogs)
        self._operators = [{op.key: op for op in side.operators} for side in self.catalogs]
        self.keys = sorted(self._operators[0] | self._operators[1])
        self.pair = cache(self._pair)
        self.skipped: set[str] = set()  # devices whose verdicts are not compared

    def _pair(self, key: Key) -> tuple[Operator | None, Operator | None]:
        """The old and the new operator, which are equal if only their builds differ."""
        was, now = (side.get(key) for side in self._operators)
        if was and now and was != now:
            return without_builds(was), without_builds(now)
        return was, now

    def changed_verdicts(self, key: Key) -> list[Change]:
        was, now = (side.get(key) for side in self._operators)
        if was and now:
            called = (*self._old.called_by(was), *self._new.called_by(now))
            if not any(map(self._may_differ, (key, *(operator.key for operator in called)))):
                return []
        elif any(op and (op.schemas or op.implementations) for op in (was, now)):
            return []  # the whole operator was added or removed
        blank = Operator(key[1], key[0])
        old, new = (self._old, was or blank), (self._new, now or blank)
        return list(compare_verdicts(old, new, self.skipped))

    def _may_differ(self, key: Key) -> bool:
        was, now = self.pair(key)
        if not (was and now) or was != now:
            return True
        for device in self._old.inspected.devices_of(was):
            old, _ = self._old.inspected.runtime(was, device)
            new, _ = self._new.inspected.runtime(now, device)
            if not (old and new):
                continue
            copies = [run.opset.schemas.get(was.name) for run in (old, new)]
            if old.rules is not new.rules or copies[0] != copies[1]:
                return True
            # A runtime that loads newer opsets changes only the operators that they changed.
            newest = max((version_key(schema.version) for schema in now.schemas), default=())
            if old.ceiling != new.ceiling and not newest <= (old.ceiling or 0,) < (
                new.ceiling or 0,
            ):
                return True
        return False
