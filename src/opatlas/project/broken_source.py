"""Keeping the operators of a source file that is broken while it is being edited."""

import re
from collections import Counter

from opatlas.catalog.names import Key
from opatlas.model import Catalog, Operator, replace


class LastGood:
    """Follows the successive readings of the same sources.

    A file that no longer parses only gives a warning. Its pages should stay until it is repaired.
    """

    def __init__(self) -> None:
        self.new_warnings: list[str] = []  # the warnings that the first reading did not give
        self._first: set[str] | None = None
        self._previous: set[str] = set()
        self._shown: tuple[Operator, ...] = ()
        self._kept: dict[Key, set[str]] = {}  # the warnings that appeared when an operator was lost

    def restored(self, now: Catalog, warnings: list[str]) -> Catalog:
        """Put back the earlier form of each operator that lost facts when a warning appeared."""
        problems = set(map(_without_line, warnings))
        self._first = problems if self._first is None else self._first & problems
        self.new_warnings = [each for each in warnings if _without_line(each) not in self._first]
        is_incomplete = any(not gap.private for build in now.inspected for gap in build.unread)
        appeared = problems - self._previous
        lost = _facts(self._shown) - _facts(now.operators) if is_incomplete else ()
        causes = {key: appeared | self._kept.get(key, set()) & problems for key in lost}
        self._kept = {key: cause for key, cause in causes.items() if cause}
        if self._kept:
            fresh = (part for part in now.operators if part.key not in self._kept)
            earlier = (part for part in self._shown if part.key in self._kept)
            now = replace(now, operators=(*fresh, *earlier))
        self._previous, self._shown = problems, now.operators
        return now


def _without_line(warning: str) -> str:
    """An edit further up in the file moves a warning, and does not make it new."""
    return re.sub(r":\d+", "", warning)


def _facts(parts: tuple[Operator, ...]) -> Counter[Key]:
    counts: Counter[Key] = Counter()
    for part in parts:
        counts[part.key] += 1 + len(part.schemas) + len(part.implementations)
    return counts
