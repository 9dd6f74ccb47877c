"""The "Related operators" section of an operator's page."""

from collections.abc import Iterable

from opatlas.catalog.reference import Entry, Reference
from opatlas.catalog.related import Neighbours, partners
from opatlas.pages.blocks import Block, Bullets, Heading, Inline, Link, Span
from opatlas.pages.summary import documented

_HEADING = Heading(2, "Related operators", "related-operators")


class _Index:
    def __init__(self, reference: Reference) -> None:
        self.entries = reference.entries
        keys = [entry.operator.key for entry in self.entries]
        self.positions = {key: position for position, key in enumerate(keys)}
        self.partners = partners(keys)
        schemas = (documented(entry.operator) for entry in self.entries)
        docs = [found[0].doc if found else "" for found in schemas]
        self.neighbours = Neighbours([name for _, name in keys], docs)

    def line(self, relation: str, positions: Iterable[int], domain: str) -> Inline:
        spans: list[Span] = [f"{relation}: "]
        for position in positions:
            entry = self.entries[position]
            operator = entry.operator
            name = operator.name if operator.domain == domain else operator.qualified_name
            spans += Link(name, entry.page, code=True), ", "
        return tuple(spans[:-1])


def related(entry: Entry, reference: Reference) -> list[Block]:
    index = reference.derived(_Index)
    position = index.positions[entry.operator.key]
    groups = index.partners.get(position, {})
    listed = [other for group in groups.values() for other in group]
    lines = [
        index.line(relation, group, entry.operator.domain)
        for relation, group in (*groups.items(), ("Similar", index.neighbours.of(position, listed)))
        if group
    ]
    return [_HEADING, Bullets(tuple(lines))] if lines else []
