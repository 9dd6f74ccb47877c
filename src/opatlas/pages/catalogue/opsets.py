"""Which operators, at which versions, make up each opset."""

from collections.abc import Iterator
from itertools import pairwise

from opatlas.catalog.paths import FRONT_PAGE, VERSIONS_FOLDER, slugs
from opatlas.catalog.reference import Reference
from opatlas.model import CONTRIB, Schema
from opatlas.pages.blocks import (
    Badge,
    Block,
    Heading,
    Inline,
    Link,
    Page,
    Paragraph,
    Span,
    joined,
    section,
    table,
)
from opatlas.pages.operator.history import changes_in_brief
from opatlas.pages.operator.interface import version_anchor

INDEX = f"{VERSIONS_FOLDER}/index.md"
PAGE_LIMIT = 100  # the most opset pages that one domain gets
# Each page repeats the unchanged operators, which would be quadratic without a budget of rows.
_SPARE_ROWS, _ROWS_PER_SCHEMA = 10_000, 4

Arrivals = dict[int, list[tuple[Link, Schema]]]


def opset_pages(reference: Reference) -> list[Page]:
    domains: dict[str, Arrivals] = {}
    has_history = "history" in (reference.settings.sections or ["history"])
    copied = {o.domain for seen in reference.catalog.inspected for o in seen.opsets if o.schemas}
    for entry in reference.entries:
        # What a runtime adds to a domain that it copied is no part of that domain's opsets.
        if entry.operator.domain in copied and entry.operator.tier == CONTRIB:
            continue
        newest = {schema.overload: schema for schema in entry.operator.schemas}
        for version, schema in {s.version: s for s in reversed(entry.operator.schemas)}.items():
            if isinstance(version, int):
                arrivals = domains.setdefault(entry.operator.domain, {})
                is_old = has_history and schema is not newest[schema.overload]
                anchor = version_anchor(schema) if is_old else ""
                link = Link(entry.operator.name, entry.page, anchor, code=True)
                arrivals.setdefault(version, []).append((link, schema))
    if not domains:
        return []
    intro = (
        "An opset holds the newest version of each operator that is not newer than the opset. "
        "One that is not listed changes no operator, and equals the one before it."
    )
    index: list[Block] = [Heading(1, "Opsets", "opsets"), Paragraph(intro)]
    pages: list[Page] = []
    names = slugs(filter(None, domains), ["opset"], dots=True)
    sizes = {domain: sum(map(len, arrivals.values())) for domain, arrivals in domains.items()}
    rows_per_schema = _ROWS_PER_SCHEMA + _SPARE_ROWS / sum(sizes.values())
    for number, domain in enumerate(sorted(domains)):
        budget = round(rows_per_schema * sizes[domain])
        opsets = list(_opsets(domain, domains[domain], names.get(domain, "opset"), budget))[::-1]
        if len(domains) > 1 or domain:
            index.append(Heading(2, domain or "Default domain", f"domain-{number + 1}"))
        header = ("Opset", "Operators", "New", "Changed")
        index += table(header, [row for _, row in opsets], "opsets")
        if unlisted := len(domains[domain]) - len(opsets):
            index.append(Paragraph(f"Older opsets have no page ({unlisted}); see each operator."))
        pages += [page for page, _ in opsets]
    return [Page(INDEX, "Opsets", tuple(index), "The operators of each opset."), *pages]


def _opsets(
    domain: str, arrivals: Arrivals, slug: str, budget: int
) -> Iterator[tuple[Page, tuple[Inline, ...]]]:
    """The page and the index row of each opset that the budget allows, oldest first."""
    versions = sorted(arrivals)
    listed = _affordable(arrivals, versions, budget)
    paths = {version: f"{VERSIONS_FOLDER}/{slug}-{version}.md" for version in sorted(listed)}
    earlier = {later: version for version, later in pairwise(paths)}
    later = dict(pairwise(paths))
    members: dict[str, tuple[Inline, ...]] = {}
    schemas: dict[str, Schema] = {}
    for version in versions:
        new: list[Span] = []
        changed: list[tuple[Inline, ...]] = []
        for link, schema in sorted(arrivals[version], key=lambda arrival: arrival[0].text):
            name = link.text
            if name not in schemas:
                new.append(link)
            elif version in listed:
                changed.append((link, changes_in_brief(schemas[name], schema)))
            schemas[name] = schema
            members[name] = (
                link,
                str(version),
                Badge("deprecated", "bad") if schema.deprecated else "",
            )
        if version not in listed:
            continue
        title = f"{domain} opset {version}" if domain else f"Opset {version}"
        path = paths[version]
        rows = [members[name] for name in sorted(members)]
        sides = {"Previous": earlier.get(version), "Next": later.get(version)}
        links = [
            Link(f"{side}: opset {to}", paths[to]) for side, to in sides.items() if to is not None
        ]
        links += Link("All opsets", INDEX), Link("All operators", FRONT_PAGE)
        has_news = new and version != versions[0]
        blocks = (
            Heading(1, title, "opset"),
            Paragraph(joined(links), "lead"),
            *section("New", [Paragraph(joined(new, ", "))] if has_news else []),
            *section("Changed", table(("Operator", "What changed"), changed, "changes")),
            *section("Operators", table(("Operator", "Version", "Status"), rows, "opset")),
            Paragraph(joined(links), "pager"),
        )
        summary = f"The operators of {title}, and the version of each."
        counts = (str(len(items)) for items in (rows, new, changed))
        yield Page(path, title, blocks, summary), (Link(str(version), path), *counts)


def _affordable(arrivals: Arrivals, versions: list[int], budget: int) -> set[int]:
    seen: set[str] = set()
    sizes = {}
    for version in versions:
        seen.update(link.text for link, _ in arrivals[version])
        sizes[version] = len(seen)
    listed = set()
    for version in versions[::-1][:PAGE_LIMIT]:
        if (budget := budget - sizes[version]) < 0:
            break
        listed.add(version)
    return listed
