"""The front page and the tier pages."""

from collections.abc import Callable, Sequence
from urllib.parse import quote

from opatlas.catalog.entries import Entry
from opatlas.catalog.paths import FRONT_PAGE
from opatlas.catalog.reference import Reference
from opatlas.catalog.support.summary import Summary
from opatlas.model import Inspection, Operator
from opatlas.pages.blocks import (
    TITLE_ANCHOR,
    Badge,
    Block,
    Heading,
    Inline,
    Link,
    Page,
    Paragraph,
    Table,
    Widget,
    section,
    spaced,
    table,
)
from opatlas.pages.operator.interface import anchor
from opatlas.pages.operator.runs_on import devices_in_brief, possible_devices
from opatlas.pages.verdicts import once_per_summary
from opatlas.plumbing.errors import counted

_HEADER = ("Operator", "Summary", "Runs on")
_MOST_UNREAD = 3
_NO_DEVICE = Badge("not known", "unknown")


def front_page(
    reference: Reference, links: Sequence[Link] = (), tables: Callable[[str], Table] | None = None
) -> Page:
    """`links` lead to the catalogue's other pages. `tables` gives a tier's, if it is at hand."""
    title = reference.settings.title
    inspected = reference.catalog.inspected
    sources = ", ".join(dict.fromkeys(build.name for build in inspected))
    lead = f"{counted(len(reference.entries), 'operator')}{f' from {sources}' if sources else ''}."
    blocks: list[Block] = [Heading(1, title, TITLE_ANCHOR), Paragraph(lead)]
    if links:
        blocks.append(Paragraph(spaced(*links, separator=" · ")))
    blocks.append(Widget("filter"))
    for number, (label, entries) in enumerate(reference.by_tier.items()):
        rows = tables(label) if tables else operator_table(entries, reference)
        blocks += [Heading(2, label, anchor(f"tier-{number}-{label}")), rows]
    rows_of_sources = list(dict.fromkeys(_source(build, reference) for build in inspected))
    header = ("Source", "Known from", "Build", "Inspected in full", "Measured", "Not read")
    blocks += section("Sources", table(header, rows_of_sources, "sources"))
    return Page(FRONT_PAGE, title, tuple(blocks), lead)


def tier_page(label: str, path: str, rows: Table) -> Page:
    lead = f"{counted(len(rows.rows), 'operator')}."
    blocks = (Heading(1, label, TITLE_ANCHOR), Paragraph(lead), Widget("filter"), rows)
    return Page(path, label, blocks, lead)


def operator_table(entries: list[Entry], reference: Reference) -> Table:
    sentences = [reference.summaries[entry.operator.key] for entry in entries]
    several_domains = len({domain for domain, _ in reference.by_key}) > 1
    columns = 3 if reference.support.inspected.devices else 2
    rows: list[tuple[Inline, ...]] = []
    data = []
    for entry, sentence in zip(entries, sentences, strict=True):
        operator = entry.operator
        current = operator.current
        name = spaced(
            Link(operator.name, entry.page, code=True),
            Badge(operator.domain) if several_domains and operator.domain else "",
            Badge("deprecated", "bad") if current and all(s.deprecated for s in current) else "",
        )
        summary = reference.verdicts[operator.key]
        runs_on = devices_in_brief(summary, reference) or _NO_DEVICE
        rows.append((name, sentence, runs_on)[:columns])
        devices = _device_data(summary, reference)
        data.append({"tier": entry.tier, "devices": devices, **name_data(operator)})
    return Table(_HEADER[:columns], tuple(rows), "operators", tuple(data))


@once_per_summary
def _device_data(summary: Summary, reference: Reference) -> str:
    return "|".join(quote(name, " ") for name in possible_devices(summary, reference))


def name_data(operator: Operator) -> dict[str, str]:
    """What a filter needs to find a row by any spelling of its name."""
    aliases = {"aliases": " ".join(operator.aliases)} if operator.aliases else {}
    return {"domain": operator.domain, **aliases}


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
