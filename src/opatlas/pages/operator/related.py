"""The "Related operators" section of an operator's page, and the links at its end."""

from opatlas.catalog.entries import Entry
from opatlas.catalog.paths import FRONT_PAGE
from opatlas.catalog.reference import Reference
from opatlas.pages.blocks import Block, Bullets, Heading, Link, Paragraph, Span, joined

_HEADING = Heading(2, "Related operators", "related-operators")


def related(entry: Entry, reference: Reference) -> list[Block]:
    groups = reference.relations.of(entry.operator.key)
    domain = entry.operator.domain
    lines = tuple(
        (f"{relation}: ", *operator_links([reference.by_key[key] for key in keys], domain))
        for relation, keys in groups.items()
    )
    return [_HEADING, Bullets(lines)] if lines else []


def pager(entry: Entry, reference: Reference) -> list[Block]:
    spans: list[Span] = []
    for side, key in reference.relations.beside(entry.operator.key).items():
        spans += f"{side}: ", *operator_links([reference.by_key[key]], entry.operator.domain), " · "
    return [Paragraph((*spans, Link("All operators", FRONT_PAGE)), "pager")] if spans else []


def operator_links(entries: list[Entry], domain: str) -> tuple[Span, ...]:
    """Link to operators. A name includes its domain only if that is not the page's `domain`."""
    operators = (entry.operator for entry in entries)
    names = (op.name if op.domain == domain else op.qualified_name for op in operators)
    return joined((Link(n, e.page, code=True) for n, e in zip(names, entries, strict=True)), ", ")
