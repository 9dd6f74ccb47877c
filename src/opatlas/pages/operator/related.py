"""The "Related operators" section of an operator's page."""

from opatlas.catalog.entries import Entry
from opatlas.catalog.reference import Reference
from opatlas.pages.blocks import Block, Bullets, Heading, Link, Span

_HEADING = Heading(2, "Related operators", "related-operators")


def related(entry: Entry, reference: Reference) -> list[Block]:
    groups = reference.relations.of(entry.operator.key)
    domain = entry.operator.domain
    lines = tuple(
        (f"{relation}: ", *operator_links([reference.by_key[key] for key in keys], domain))
        for relation, keys in groups.items()
    )
    return [_HEADING, Bullets(lines)] if lines else []


def operator_links(entries: list[Entry], domain: str) -> list[Span]:
    """For a page about `domain`, so only other domains are named."""
    spans: list[Span] = []
    for entry in entries:
        operator = entry.operator
        name = operator.name if operator.domain == domain else operator.qualified_name
        spans += Link(name, entry.page, code=True), ", "
    return spans[:-1]
