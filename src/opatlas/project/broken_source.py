"""Telling a source file that is being edited from operators that are really gone."""

from collections import Counter

from opatlas.catalog.names import Key
from opatlas.model import Catalog, Unread


def lost_to_a_fault(good: Catalog, now: Catalog) -> bool:
    """Whether facts are missing, while something that could be read no longer can."""
    return bool(_unread(now) - _unread(good) and _facts(good) - _facts(now))


def _facts(catalog: Catalog) -> Counter[Key]:
    counts: Counter[Key] = Counter()
    for part in catalog.operators:
        counts[part.key] += 1 + len(part.schemas) + len(part.implementations)
    return counts


def _unread(catalog: Catalog) -> set[Unread]:
    """A private file is left out on purpose, so it is not a fault."""
    return {gap for seen in catalog.inspected for gap in seen.unread if not gap.private}
