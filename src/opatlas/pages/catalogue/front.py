"""The front page and the tier pages."""

from collections.abc import Callable, Sequence

from opatlas.catalog.paths import FRONT_PAGE
from opatlas.catalog.reference import Reference
from opatlas.model import Inspection
from opatlas.pages.blocks import (
    TITLE_ANCHOR,
    Block,
    Heading,
    Inline,
    Link,
    Page,
    Paragraph,
    Table,
    Widget,
    joined,
    section,
    table,
)
from opatlas.pages.catalogue.operator_list import legend, operator_table
from opatlas.pages.operator.interface import anchor
from opatlas.plumbing.errors import counted

_MOST_UNREAD = 3


def front_page(
    reference: Reference, links: Sequence[Link] = (), tables: Callable[[str], Table] | None = None
) -> Page:
    """`links` lead to the catalogue's other pages. `tables` returns a tier's table, for reuse."""
    title = reference.settings.title
    inspected = reference.catalog.inspected
    sources = ", ".join(dict.fromkeys(build.name for build in inspected))
    lead = f"{counted(len(reference.entries), 'operator')}{f' from {sources}' if sources else ''}."
    lists = {
        label: tables(label) if tables else operator_table(entries, reference)
        for label, entries in reference.by_tier.items()
    }
    blocks: list[Block] = [
        Heading(1, title, TITLE_ANCHOR),
        Paragraph((lead, " ", *joined(links)) if links else lead, "lead"),
        Widget("filter"),
        *legend(*lists.values()),
    ]
    for number, (label, rows) in enumerate(lists.items()):
        blocks += [Heading(2, label, anchor(f"tier-{number}-{label}")), rows]
    rows_of_sources = list(dict.fromkeys(_source(build, reference) for build in inspected))
    header = ("Source", "Known from", "Build", "Inspected in full", "Measured", "Not read")
    blocks += section("Sources", table(header, rows_of_sources, "sources"))
    return Page(FRONT_PAGE, title, tuple(blocks), lead)


def tier_page(label: str, path: str, rows: Table) -> Page:
    lead = f"{counted(len(rows.rows), 'operator')}."
    top = Heading(1, label, TITLE_ANCHOR), Paragraph(lead, "lead"), Widget("filter")
    return Page(path, label, (*top, *legend(rows), rows), lead)


def _source(seen: Inspection, reference: Reference) -> tuple[Inline, ...]:
    revision = f"revision {seen.revision[:12]}" if seen.revision and not seen.version else ""
    scope = ", for its own operators" if seen.only and seen.devices else ""
    setup = f" on {seen.setup}" if seen.setup else ""
    unread = [gap.reason for gap in seen.unread if not gap.digests]
    evidence = reference.support.inspected.known_from(seen)
    measured = seen.measured if evidence == seen.evidence else ()
    return (
        seen.name,
        evidence,
        ", ".join(filter(None, (seen.build, revision))),
        ", ".join(seen.devices) + scope,
        "; ".join(filter(None, (", ".join(measured) + setup, seen.narrowing))),
        "; ".join(unread[:_MOST_UNREAD]) + ("; and more" if len(unread) > _MOST_UNREAD else ""),
    )
