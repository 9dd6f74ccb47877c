"""Working on operators in several processes, so that each verdict is worked out only once."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from opatlas.catalog.entries import Entry
from opatlas.catalog.names import Key
from opatlas.catalog.reference import Reference
from opatlas.pages.catalogue.changes import changes_of
from opatlas.pages.catalogue.operator_list import marks_of
from opatlas.pages.catalogue.profiles import profiles_of
from opatlas.plumbing.parallel import parallel_map

R = TypeVar("R")


def map_and_gather(
    work: Callable[[list[Entry]], R],
    groups: Sequence[list[Entry]],
    reference: Reference,
    despite_threads: bool = False,
) -> list[R]:
    """Like `parallel_map`. Each process also returns what the catalogue's pages say of a group."""
    indexes: list[dict[Key, Any]] = [reference.summaries, reference.index(marks_of)]
    indexes.append(reference.index(profiles_of))
    if reference.has_history:
        indexes.append(reference.index(changes_of))

    def both(group: list[Entry]) -> tuple[R, list[dict[Key, Any]]]:
        keys = [entry.operator.key for entry in group]
        return work(group), [{key: index[key] for key in keys} for index in indexes]

    size = sum(map(len, groups)) // max(len(groups), 1)
    done = parallel_map(both, groups, despite_threads, size)
    for _, parts in done:
        for index, part in zip(indexes, parts, strict=True):
            index.update(part)
    return [result for result, _ in done]
